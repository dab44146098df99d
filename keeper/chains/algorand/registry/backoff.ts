import { exponentialBackoff } from "../../../core/time.ts";

/** About an hour. */
export const MAX_BACKOFF_ROUNDS = 1_286;
const MAX_INTERVALS = 8;

/** A target may refuse only briefly, perhaps to let the fee escalate, so it is asked again soon. */
export function roundsAfterRefusal(failures: number, intervalRounds: number, maxRounds: number): number {
  return exponentialBackoff(1, failures, Math.min(maxRounds, intervalRounds));
}

/** Any other fault of an upkeep's needs its creator to act, so the wait is counted in intervals. */
export function roundsAfterFailure(failures: number, intervalRounds: number): number {
  return Math.min(exponentialBackoff(1, failures, MAX_INTERVALS) * intervalRounds, MAX_BACKOFF_ROUNDS);
}

/** Which program failed and where, for telling one refusal from another. A `pc` is never interpreted. */
export function siteOf(reason: string): string | null {
  return /app=\d+, pc=\d+/.exec(reason)?.[0] ?? null;
}
