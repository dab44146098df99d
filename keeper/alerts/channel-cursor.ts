import { exponentialBackoff, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import type { Answer } from "./post.ts";

/** Bounds the rows that one message reads. */
export const MAX_BATCH = 500;
const REFUSALS_BEFORE_WITHHOLDING = 3;
const MAX_RETRY_MS = 5 * MINUTE_MS;
/**
 * Each message in a run waits a second longer than the last, up to this. Steady traffic so becomes two
 * digests a minute, which a person can follow and the Free plan's rows can pay for.
 */
const MAX_HUSH_MS = 30 * SECOND_MS;
const RUN_ENDS_AFTER_MS = 2 * MAX_HUSH_MS;

/** One channel's place in the outbox, and how its next message goes. */
export interface ChannelCursor {
  /** It has accepted every alert up to this number. */
  through: number;
  nextAtMs: number;
  failures: number;
  reason?: string;
  /** The most alerts in the next message. */
  batch: number;
  /** Whether the next message leaves out its text. */
  withhold: boolean;
  /** Messages accepted without a pause between them, and when the last was sent. */
  run: number;
  sentAtMs: number;
}

export const START: ChannelCursor = {
  through: 0,
  nextAtMs: 0,
  failures: 0,
  batch: MAX_BATCH,
  withhold: false,
  run: 0,
  sentAtMs: 0,
};

export interface Attempt {
  sentAtMs: number;
  answeredAtMs: number;
  answer: Answer;
  count: number;
  /** The number of its newest alert. */
  through: number;
  /** Whether it left alerts waiting. */
  backlog: boolean;
}

/** Where a channel stands after an attempt. */
export function advance(cursor: ChannelCursor, attempt: Attempt, gapMs: number): ChannelCursor {
  const { answer, sentAtMs, answeredAtMs, count, through, backlog } = attempt;
  const soonestMs = answeredAtMs + Math.max(gapMs, answer.waitMs);

  if (answer.outcome === "accepted") {
    const run = sentAtMs - cursor.sentAtMs < RUN_ENDS_AFTER_MS ? cursor.run + 1 : 0;
    const hushMs = backlog ? 0 : Math.min(run * SECOND_MS, MAX_HUSH_MS);
    const batch = backlog ? Math.min(2 * cursor.batch, MAX_BATCH) : MAX_BATCH;
    return { ...START, through, batch, run, sentAtMs, nextAtMs: Math.max(soonestMs, sentAtMs + hushMs) };
  }

  const failed = { ...cursor, failures: cursor.failures + 1, reason: answer.reason, withhold: false };
  // A stranger could word a revert so that a filter refuses it, and so block every alert behind it.
  // Halving finds that alert, and then it goes without its text.
  if (answer.outcome === "refused" && !cursor.withhold) {
    const withhold = count === 1 && failed.failures >= REFUSALS_BEFORE_WITHHOLDING;
    return { ...failed, batch: Math.ceil(count / 2), withhold, nextAtMs: soonestMs };
  }
  const backoffMs = exponentialBackoff(SECOND_MS, failed.failures, MAX_RETRY_MS);
  return { ...failed, nextAtMs: Math.max(soonestMs, answeredAtMs + backoffMs) };
}
