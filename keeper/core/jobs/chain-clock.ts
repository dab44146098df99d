import type { ChainContext } from "../ports/context.ts";
import type { Simulator } from "../ports/simulator.ts";
import { type Clock, type Moment, SECOND_MS } from "../time.ts";

/** A chain whose head is older than this is idle, and its next block will be stamped by the wall clock. */
export const IDLE_AFTER_MS = 30 * SECOND_MS;

/** The time as jobs see it: never ahead of the wall clock, nor of a chain that is making blocks. */
export class ChainClock {
  readonly #simulator: Simulator;
  readonly #wall: Clock;
  readonly #last: { height: number; stampMs: number };

  constructor(simulator: Simulator, context: ChainContext) {
    this.#simulator = simulator;
    this.#wall = context.clock;
    this.#last = context.memo("chain clock", () => ({ height: 0, stampMs: 0 }));
  }

  /** Also says how many blocks have come since the last reading. */
  async read(): Promise<{ nowMs: number; newBlocks: number }> {
    const { height } = await this.#simulator.head();
    const stampMs = await this.#simulator.chainTimeMs();
    const newBlocks = height - this.#last.height;
    Object.assign(this.#last, { height, stampMs });
    const wallMs = this.#wall.nowMs();
    return { nowMs: wallMs - stampMs > IDLE_AFTER_MS ? wallMs : Math.min(stampMs, wallMs), newBlocks };
  }

  /** The moments at which a reading might show `timeMs`. Any one of them is worth a look. */
  chancesOf(timeMs: number): Moment[] {
    const { height, stampMs } = this.#last;
    if (timeMs > this.#wall.nowMs() || timeMs <= stampMs) return [{ timeMs }];
    return [{ height: height + 1 }, { timeMs: Math.max(timeMs, stampMs + IDLE_AFTER_MS + 1) }];
  }
}
