import { encodeAddress } from "algosdk";
import type { AlgorandEventFilter } from "../../../config/types.ts";
import type { EventGap, Run } from "../../../core/ports/jobs.ts";
import { type Block, withInners } from "../node/block.ts";

export interface Findings {
  runs: Run[];
  gaps: EventGap[];
}

/** The runs that a block's events open. A run's key is the round and the log's position among the block's logs. */
export function eventsIn(
  { round, timeMs, transactions }: Block,
  subscribers: { job: string; filter: AlgorandEventFilter }[],
): Findings {
  const runs: Run[] = [];
  const malformed = new Map<string, string>();
  let position = 0;
  for (const outer of transactions) {
    let txId: string | undefined;
    for (const { appId, sender, logs } of withInners(outer)) {
      const listening = subscribers.filter(
        ({ filter }) => filter.apps.includes(appId) && round >= (filter.fromRound ?? 0),
      );
      for (const data of logs) {
        const key = `${round}:${position++}`;
        for (const { job, filter } of listening) {
          const event = filter.match(data);
          if (event === "malformed")
            malformed.set(
              job,
              `round ${round} has a log that starts like ${filter.type.signature} and does not decode as it`,
            );
          if (typeof event !== "object") continue;
          txId ??= outer.txId();
          // The copy lets go of the block's bytes.
          const log = { app: appId, round, txId, sender: encodeAddress(sender), data: Uint8Array.from(data) };
          runs.push({ job, key, dueMs: timeMs, trigger: { kind: "event", height: round, event, log } });
        }
      }
    }
  }
  return { runs, gaps: [...malformed].map(([job, reason]) => ({ job, outcome: "dropped", reason })) };
}
