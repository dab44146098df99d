import type { ChainContext } from "../../../core/ports/context.ts";
import { RATE_WINDOW_MS, waitUntil } from "../../throttling.ts";
import type { Limits } from "./limits.ts";

/** After a second in which the whole allowance was served, the next second is allowed this much more. */
const GROWTH = 1.25;

/** Spreads one pass's calls to one node over seconds, once the node has shown that it counts them. */
export class Pace {
  readonly #context: ChainContext;
  readonly #limits: Limits;
  #callsPerWindow = Number.POSITIVE_INFINITY;
  #callsLeft = Number.POSITIVE_INFINITY;
  #windowEndMs = 0;
  #servedInWindow = 0;
  /** Whether this window began with a wait. Only such a window shows the node's whole allowance. */
  #isRested = false;
  #wasThrottled = false;

  constructor(context: ChainContext, limits: Limits) {
    this.#context = context;
    this.#limits = limits;
  }

  /** Waits until a call may be sent, and returns how many of the wanted calls may go now. */
  async take(wanted: number): Promise<number> {
    const { clock } = this.#context;
    if (this.#callsLeft === 0 || clock.nowMs() >= this.#windowEndMs) {
      this.#isRested = this.#callsLeft === 0;
      await waitUntil(this.#context, this.#windowEndMs);
      if (this.#isRested && !this.#wasThrottled)
        this.#callsPerWindow = Math.ceil(this.#callsPerWindow * GROWTH);
      this.#callsLeft = this.#callsPerWindow;
      this.#windowEndMs = clock.nowMs() + RATE_WINDOW_MS;
      this.#servedInWindow = 0;
      this.#wasThrottled = false;
    }
    const calls = Math.min(wanted, this.#callsLeft);
    this.#callsLeft -= calls;
    return calls;
  }

  noteServed(calls: number): void {
    this.#servedInWindow += calls;
  }

  /** Sends no more until the node's count has started again. */
  noteThrottled(retryAfterMs: number): void {
    if (this.#isRested && this.#servedInWindow > 0) {
      this.#callsPerWindow = this.#servedInWindow;
      this.#limits.learnRate(this.#servedInWindow);
    }
    this.#callsLeft = 0;
    this.#wasThrottled = true;
    this.#windowEndMs = this.#context.clock.nowMs() + Math.max(RATE_WINDOW_MS, retryAfterMs);
  }
}
