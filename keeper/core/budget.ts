import { SECOND_MS } from "./time.ts";

/** How long a pass may hold the network's state before another may take it. */
export const LEASE_MS = 90 * SECOND_MS;
/** A pass starts no request after this long, so that its slowest request still ends well inside the lease. */
export const PASS_DEADLINE_MS = 60 * SECOND_MS;

/**
 * How much of a pass's remaining requests each use must leave for the steps that follow it: a share of them, or a
 * fixed number. A use that is not listed, such as sending, may take all that is left.
 */
const KEPT = {
  /** Most of the budget is for the work that was waited for. */
  "waiting for a block": { share: 0.8 },
  /** A flight that has not landed may have to be sent again. */
  "EVM receipts": { share: 0.4 },
  "Algorand lookups": { share: 0.5 },
  /** A true condition must still be simulated and sent: in shared batches on EVM, in two requests on Algorand. */
  "EVM checks": { share: 0.4 },
  "Algorand checks": { share: 2 / 3 },
  /** What a scan or a read of events has found is served before it goes on. */
  scan: { share: 0.5 },
  events: { share: 0.5 },
  /** For batches that end part full, and for a look at a doubtful target. */
  "EVM simulation": { requests: 4 },
  /** Who ran a task is only a courtesy in an alert. */
  "details of rivals' runs": { requests: 10 },
} as const;

export type BudgetUse = keyof typeof KEPT;

export function requestsKept(use: BudgetUse, requestsLeft: number): number {
  const kept = KEPT[use];
  return "share" in kept ? Math.floor(requestsLeft * kept.share) : kept.requests;
}
