import { SECOND_MS } from "../time.ts";
import type { Status } from "./status.ts";

/** An alarm can be a few seconds late. A pass that is later than this was not running. */
const DOWN_AFTER_MS = 10 * SECOND_MS;

export const PAUSED = "the network was paused";

/** Why the keeper as a whole served no job from `sinceMs` on. This becomes the cause of a missed run. */
export function whyStalled(
  status: Status,
  sinceMs: number,
  { nowMs, chainMadeNoBlock }: { nowMs: number; chainMadeNoBlock: boolean },
): string | undefined {
  const { paused, jobsPausedFor, stall, fullAtMs = 0 } = status;
  if (paused || jobsPausedFor) return PAUSED;
  if (stall && stall.untilMs >= sinceMs) return stall.reason;
  if (chainMadeNoBlock) return "the chain made no block in time";
  if (fullAtMs < sinceMs) return undefined;
  status.overloadedAtMs = nowMs;
  return "more work was due than max_in_flight carries";
}

/** Remembers a late start, because the runs that it cost may be found only by a later pass. */
export function noteDowntime(status: Status, nowMs: number): void {
  if (status.wakeAtMs > 0 && nowMs - status.wakeAtMs > DOWN_AFTER_MS) {
    status.stall = { reason: "the keeper was not running", untilMs: nowMs };
  }
}
