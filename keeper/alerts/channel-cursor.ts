import { DAY_MS, exponentialBackoff, HOUR_MS, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import type { Answer } from "./post.ts";

/** Bounds the rows that one message reads. */
export const MAX_BATCH = 500;
const REFUSALS_BEFORE_WITHHOLDING = 3;
const MAX_RETRY_MS = 5 * MINUTE_MS;
/** Discord restricts a client that keeps posting to a deleted webhook, so these retries are far apart. */
const FIRST_GONE_RETRY_MS = 5 * MINUTE_MS;
const MAX_GONE_RETRY_MS = DAY_MS;
/** A channel that has failed for this long keeps only its newest alerts. A shorter outage loses none. */
const DEAD_AFTER_MS = HOUR_MS;
export const KEPT_FOR_DEAD_CHANNEL = 1_000;
/** Dropping costs a written row, so alerts are dropped at least this many at a time. */
const MIN_DROPPED_AT_ONCE = 100;
/**
 * Each message in an unbroken run waits a second longer than the last, up to this limit. That turns steady
 * traffic into two digests a minute, which a person can follow and the Free plan's rows can pay for.
 */
const MAX_SPACING_MS = 30 * SECOND_MS;
const RUN_ENDS_AFTER_MS = 2 * MAX_SPACING_MS;

/** One channel's position in the outbox, and how its next message is to be sent. */
export interface ChannelCursor {
  /** Every alert up to this number has been accepted by the channel, or dropped. */
  through: number;
  nextAtMs: number;
  failures: number;
  failingSinceMs?: number;
  reason?: string;
  /** Answers in a row which said that the URL does not exist, or that its token is revoked. */
  goneAnswers?: number;
  /** A fingerprint of the URL that failed, so that a corrected URL is tried at once. */
  failedUrl?: string;
  /** How many alerts were dropped since the channel last accepted a message. */
  dropped?: number;
  /** The next message holds at most this many alerts. */
  batch: number;
  /** Whether the next message leaves out its text. */
  withhold: boolean;
  /** How many messages were accepted without a pause between them. */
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
  /** The number of the newest alert in the message. */
  through: number;
  /** Whether more alerts were waiting than the message held. */
  backlog: boolean;
  urlFingerprint: string;
}

/** Returns a channel's cursor after an attempt to send it a message. */
export function advance(cursor: ChannelCursor, attempt: Attempt, gapMs: number): ChannelCursor {
  const { answer, sentAtMs, answeredAtMs, count, through, backlog } = attempt;
  const soonestMs = answeredAtMs + Math.max(gapMs, answer.waitMs);

  if (answer.outcome === "accepted") {
    const run = sentAtMs - cursor.sentAtMs < RUN_ENDS_AFTER_MS ? cursor.run + 1 : 0;
    const spacingMs = backlog ? 0 : Math.min(run * SECOND_MS, MAX_SPACING_MS);
    const batch = backlog ? Math.min(2 * cursor.batch, MAX_BATCH) : MAX_BATCH;
    return { ...START, through, batch, run, sentAtMs, nextAtMs: Math.max(soonestMs, sentAtMs + spacingMs) };
  }

  const failed = {
    ...cursor,
    failures: cursor.failures + 1,
    failingSinceMs: cursor.failingSinceMs ?? sentAtMs,
    reason: answer.reason,
    goneAnswers: answer.outcome === "gone" ? (cursor.goneAnswers ?? 0) + 1 : 0,
    failedUrl: attempt.urlFingerprint,
    withhold: false,
  };
  // A stranger could word a revert so that a filter refuses it, which would block every later alert.
  // Halving the message finds that alert, which is then sent without its text.
  if (answer.outcome === "refused" && !cursor.withhold) {
    const withhold = count === 1 && failed.failures >= REFUSALS_BEFORE_WITHHOLDING;
    return { ...failed, batch: Math.ceil(count / 2), withhold, nextAtMs: soonestMs };
  }
  const backoffMs = failed.goneAnswers
    ? exponentialBackoff(FIRST_GONE_RETRY_MS, failed.goneAnswers, MAX_GONE_RETRY_MS)
    : exponentialBackoff(SECOND_MS, failed.failures, MAX_RETRY_MS);
  return { ...failed, nextAtMs: Math.max(soonestMs, answeredAtMs + backoffMs) };
}

/** Forgets the failures of an earlier URL, so that a channel whose URL has changed is tried at once. */
export function forUrl(cursor: ChannelCursor, urlFingerprint: string): ChannelCursor {
  const { through, dropped, failedUrl = urlFingerprint } = cursor;
  return failedUrl === urlFingerprint ? cursor : { ...START, through, dropped };
}

export function isDead({ failingSinceMs }: ChannelCursor, nowMs: number): boolean {
  return failingSinceMs !== undefined && nowMs - failingSinceMs >= DEAD_AFTER_MS;
}

/** Moves a dead channel's cursor past its oldest alerts. Returns undefined while few enough are waiting. */
export function dropOldest(
  cursor: ChannelCursor,
  waiting: number,
  newest: number,
): ChannelCursor | undefined {
  const excess = waiting - KEPT_FOR_DEAD_CHANNEL;
  if (excess < MIN_DROPPED_AT_ONCE) return undefined;
  return { ...cursor, through: newest - KEPT_FOR_DEAD_CHANNEL, dropped: (cursor.dropped ?? 0) + excess };
}
