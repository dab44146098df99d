import type { Flight } from "../ports/sender.ts";
import { MINUTE_MS, SECOND_MS } from "../time.ts";
import type { Status } from "./status.ts";

/** An alarm can be a few seconds late. A keeper whose pass is later than this was not running. */
const DOWN_AFTER_MS = 10 * SECOND_MS;
/** If a flight is unmined for this long, the sender is full because of the chain, and not because of the load. */
const SLOW_AFTER_MS = MINUTE_MS;

export const PAUSED = "the network was paused";
export const OVERLOADED = "more work was due than max_in_flight carries";

interface Circumstances {
  status: Status;
  flights: Flight[];
  nowMs: number;
  chainMadeNoBlock: boolean;
}

/** Why the keeper as a whole served no job from `sinceMs` on. This becomes the cause of a missed run. */
export function whyStalled(
  sinceMs: number,
  { status, flights, nowMs, chainMadeNoBlock }: Circumstances,
): string | undefined {
  const { paused, jobsPausedFor, stall, fullAtMs = 0 } = status;
  if (paused || jobsPausedFor) return PAUSED;
  if (stall && stall.untilMs >= sinceMs) return stall.reason;
  if (chainMadeNoBlock) return "the chain made no block in time";
  if (flights.some(({ mined, signedAtMs }) => !mined && nowMs - signedAtMs > SLOW_AFTER_MS)) {
    return "an earlier transaction had not been mined";
  }
  return fullAtMs >= sinceMs ? OVERLOADED : undefined;
}

/** Remembers a late start, because the runs that it cost may be found only by a later pass. */
export function noteDowntime(status: Status, nowMs: number): void {
  if (status.wakeAtMs > 0 && nowMs - status.wakeAtMs > DOWN_AFTER_MS) {
    status.stall = { reason: "the keeper was not running", untilMs: nowMs };
  }
}
