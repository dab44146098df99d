// What to do after a run has failed. These functions decide, and change nothing.
import { backsOff, type Failure } from "../ports/work.ts";
import { DAY_MS, exponentialBackoff, HOUR_MS, MINUTE_MS, SECOND_MS } from "../time.ts";

/** A call that passes simulation and then reverts is paid for each time, so one run gets only this many. */
export const MAX_PAID_TRIES = 3;
/** A queued run has no later tick to replace it. With the waits below, these tries take about 17 minutes. */
const MAX_QUEUED_FAILURES = 10;
/** Code decided its calls from the state of that moment, and its next run will decide again. */
const MAX_CODE_FAILURES = 3;
/** Anyone can emit one event whose call reverts, so a queue backs off only after several runs have done so. */
const PAID_FAILURES_BEFORE_QUEUE_BACKOFF = 3 * MAX_PAID_TRIES;

const FIRST_RETRY_MS = 2 * SECOND_MS;
const MAX_TICK_RETRY_MS = MINUTE_MS;
const MAX_QUEUED_RETRY_MS = 10 * MINUTE_MS;
/** The wait after trouble on the keeper's own side. */
const HOLD_MS = 4 * SECOND_MS;
/** How far the chain's clock is expected to trail the wall clock, at most. */
const CHAIN_LAG_MS = MINUTE_MS;

/** The counts include the failure that is being decided on. */
export interface FailedRun {
  failure: Failure;
  isQueued: boolean;
  isFromCode: boolean;
  /** Whether one of the run's calls has landed. */
  isPartlyDone: boolean;
  dueMs: number;
  expiresMs: number;
  /** When the job's next tick comes, if it has a schedule. */
  nextTickMs?: number;
  run: { failures: number; paidFailures: number; holds: number };
  job: { failures: number; paidFailures: number };
}

export interface Retry {
  /** Whether the run is given up. */
  isFinal: boolean;
  /** When to try this run again. */
  runAtMs: number;
  /** When the job may next be tried at all. */
  jobAtMs: number;
}

export function planRetry(failed: FailedRun, nowMs: number): Retry {
  const backoffUntilMs = failed.failure.kind === "reverted" ? paidBackoffUntilMs(failed, nowMs) : undefined;
  const isFinal = isGivenUp(failed) || (backoffUntilMs !== undefined && !failed.isQueued);
  if (!failed.isQueued) {
    const atMs = backoffUntilMs ?? (isFinal ? nowMs : tickRetryMs(failed, nowMs));
    return { isFinal, runAtMs: atMs, jobAtMs: atMs };
  }
  // Each queued run waits by itself, so that a failing one holds up no other.
  const isOwn = backsOff(failed.failure);
  const waitMs = isOwn
    ? exponentialBackoff(FIRST_RETRY_MS, failed.run.failures, MAX_QUEUED_RETRY_MS)
    : exponentialBackoff(HOLD_MS, failed.run.holds, MINUTE_MS);
  return { isFinal, runAtMs: nowMs + waitMs, jobAtMs: backoffUntilMs ?? nowMs + (isOwn ? 0 : SECOND_MS) };
}

function isGivenUp({ failure, isQueued, isFromCode, isPartlyDone, run }: FailedRun): boolean {
  // The run's once-only key is taken on chain, or no node can say whether it ran. A second try could double it.
  if (failure.cause === "race") return true;
  if (!backsOff(failure)) return false;
  // Code runs once for each run, and a run that is partly done is never decided again.
  if (failure.kind === "check_failed" && (isFromCode || isPartlyDone)) return true;
  if (isFromCode && run.failures >= MAX_CODE_FAILURES) return true;
  return run.paidFailures >= MAX_PAID_TRIES || (isQueued && run.failures >= MAX_QUEUED_FAILURES);
}

/** A schedule waits one period, then two, then four, until a run succeeds or an operator retries. */
function paidBackoffUntilMs(
  { isQueued, job, dueMs, nextTickMs }: FailedRun,
  nowMs: number,
): number | undefined {
  const beyond = job.paidFailures - (isQueued ? PAID_FAILURES_BEFORE_QUEUE_BACKOFF : MAX_PAID_TRIES);
  if (beyond < 0) return undefined;
  if (isQueued) return nowMs + exponentialBackoff(MINUTE_MS, beyond + 1, HOUR_MS);
  const periodMs = (nextTickMs ?? dueMs) - dueMs;
  const waitMs = (firstMs: number) => exponentialBackoff(firstMs, beyond + 1, DAY_MS);
  return Math.max(dueMs + waitMs(periodMs), nowMs + waitMs(MINUTE_MS));
}

/** The wait ends by the next tick, which a failure must not delay, and by the run's expiry, which is recorded. */
function tickRetryMs({ failure, job, expiresMs, nextTickMs }: FailedRun, nowMs: number): number {
  const limits = [expiresMs + 1, nextTickMs ?? Number.POSITIVE_INFINITY];
  // If the wall clock has just passed a limit, the chain's clock will pass it soon, so the wait is short.
  if (limits.some((limitMs) => limitMs <= nowMs && nowMs - limitMs < CHAIN_LAG_MS)) return nowMs + SECOND_MS;
  const waitMs = backsOff(failure)
    ? exponentialBackoff(FIRST_RETRY_MS, job.failures, MAX_TICK_RETRY_MS)
    : HOLD_MS;
  return Math.min(nowMs + waitMs, ...limits.filter((limitMs) => limitMs > nowMs));
}
