import { counted } from "../../../clients/words.ts";
import type { FeeRunway } from "../../../keeper/chains/evm/registry/fee-runway.ts";
import { formatDuration } from "../../../keeper/core/duration.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { formatInstant } from "../../support/instant.ts";

export const GWEI = { symbol: "gwei", decimals: 9 };

/** The last second that `Date` writes with a four-digit year. An owner can set caps far beyond it. */
const LAST_DATE_SECS = 253_402_300_799n;

export function secondsInWords(seconds: bigint): string {
  return formatDuration(Number(seconds) * SECOND_MS);
}

/** `2027-01-31T09:00:00Z (in 3h 5m)`, by the chain's clock. */
export function timeInWords(timeSecs: bigint, nowSecs: bigint): string {
  const aheadSecs = timeSecs - nowSecs;
  const distance = aheadSecs >= 0n ? `in ${secondsInWords(aheadSecs)}` : `${secondsInWords(-aheadSecs)} ago`;
  return timeSecs > LAST_DATE_SECS
    ? distance
    : `${formatInstant(Number(timeSecs) * SECOND_MS)} (${distance})`;
}

export function runwayInWords({ cycles, runsOut }: FeeRunway): string {
  return `${counted(cycles, "cycle")}${runsOut ? "" : ", which lasts until every task has expired"}`;
}

/** The runway as `--json` gives it. */
export function runwayCycles(runway: FeeRunway | undefined): number | null {
  return runway ? Number(runway.cycles) : null;
}
