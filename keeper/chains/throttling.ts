// What it means when a node asks the keeper to slow down, on any chain.
import { BudgetSpent, NodeFault } from "../core/errors.ts";
import type { ChainContext } from "../core/ports/context.ts";
import { SECOND_MS } from "../core/time.ts";

/** Most providers count by the second. The extra tenth allows for a request that arrives early. */
export const RATE_WINDOW_MS = 1.1 * SECOND_MS;
/** A pass that waits is billed and holds up commands, so a longer wait is left to a later pass. */
export const MAX_WAIT_IN_PASS_MS = 10 * SECOND_MS;

/** The node turned the request away, and may well take the same request a little later. */
export class Throttled extends NodeFault {
  /** The wait that the node asked for, or 0. */
  readonly retryAfterMs: number;
  /** How long to wait before the first retry, if the node does not say. */
  readonly firstWaitMs: number;

  constructor(message: string, retryAfterMs: number, firstWaitMs = RATE_WINDOW_MS) {
    super(message);
    this.retryAfterMs = retryAfterMs;
    this.firstWaitMs = firstWaitMs;
  }
}

/** Reads `Retry-After`, which holds either seconds or a date by the server's own clock. It is 0 if absent. */
export function retryAfterMsOf(headers: Headers): number {
  const text = headers.get("retry-after") ?? "";
  const waitMs = Number(text) * SECOND_MS || Date.parse(text) - Date.parse(headers.get("date") ?? "");
  return text && waitMs > 0 ? waitMs : 0;
}

/** Sleeps until this time. Throws `BudgetSpent` if the pass would be over by then. */
export async function waitUntil({ clock, budget }: ChainContext, timeMs: number): Promise<void> {
  const waitMs = timeMs - clock.nowMs();
  if (waitMs <= 0) return;
  if (waitMs >= budget.timeLeftMs()) throw new BudgetSpent("this pass has no time to wait for the node");
  await clock.sleep(waitMs);
}
