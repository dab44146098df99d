import type { Hex } from "viem";
import type { LogTrigger } from "../../../config/types.ts";
import type { LogFilter } from "./log-reader.ts";

/** geth refuses a filter with more addresses than this, or more topics at one position. */
const MAX_ALTERNATIVES = 1_000;

/** One filter that matches every log that any of the triggers wants. It may match others too. */
export function filterFor(triggers: LogTrigger[]): LogFilter {
  // A filter with more positions than a log has topics does not match that log.
  const positions = Math.min(...triggers.map(({ topics }) => topics.length));
  const topics = Array.from(
    { length: positions },
    (_, position) => union(triggers.map(({ topics }) => topics[position])) ?? null,
  );
  return {
    address: union(triggers.map(({ addresses }) => addresses)),
    topics: topics.slice(0, topics.findLastIndex(Boolean) + 1),
  };
}

/** Returns undefined, which stands for any value, if one of the lists does or if there are too many values. */
function union(lists: (Hex[] | null | undefined)[]): Hex[] | undefined {
  const values = [...new Set(lists.flatMap((list) => list ?? []))];
  return lists.every(Boolean) && values.length <= MAX_ALTERNATIVES ? values : undefined;
}
