import type { ChainClock } from "../ports/chain-clock.ts";
import type { ChainContext } from "../ports/context.ts";
import { type Clock, type Moment, SECOND_MS } from "../time.ts";

/** A chain whose head is older than this is idle, and its next block will be stamped by the wall clock. */
export const IDLE_AFTER_MS = 30 * SECOND_MS;

export interface LastReading {
  height: number;
  stampMs: number;
}

/** A point on the chain. It has no height when it was worked out without asking a node. */
export interface Now {
  timeMs: number;
  height?: number;
  /** The head's own timestamp, which on an idle chain is earlier than `timeMs`. */
  stampMs?: number;
  /** The next block cannot be stamped before this, so a tick up to this time may be sent already. */
  nextStampMs?: number;
}

/** The time as jobs see it. It is never ahead of the wall clock, nor of a chain that is making blocks. */
export class ChainTime {
  /** How long before its time a tick may be sent. */
  readonly leadMs: number;
  readonly #chain: ChainClock;
  readonly #wall: Clock;
  readonly #last: LastReading;
  readonly #before: LastReading;
  #now?: Now;

  constructor({ clock, sender }: { clock: ChainClock; sender?: unknown }, context: ChainContext) {
    this.#chain = clock;
    // A watcher sends nothing, so it has nothing to gain from being early.
    this.leadMs = sender && !clock.isOnDemand?.() ? (clock.leastGapMs ?? 0) : 0;
    this.#wall = context.clock;
    this.#last = context.state("chain time", () => ({ height: 0, stampMs: 0 }));
    this.#before = { ...this.#last };
  }

  async read(): Promise<Now> {
    const { height } = await this.#chain.head();
    const stampMs = await this.#chain.timeMs();
    Object.assign(this.#last, { height, stampMs });
    const wallMs = this.#wall.nowMs();
    const isIdle = wallMs - stampMs > IDLE_AFTER_MS || this.#chain.isOnDemand?.();
    const timeMs = isIdle ? wallMs : Math.min(stampMs, wallMs);
    this.#now = { timeMs, height, stampMs, nextStampMs: isIdle ? undefined : timeMs + this.leadMs };
    return this.#now;
  }

  /** Whether this pass has read the time, and found it still short of `dueMs` by no more than the lead. */
  isEarly(dueMs: number): boolean {
    return this.#now !== undefined && dueMs > this.#now.timeMs && dueMs <= (this.#now.nextStampMs ?? 0);
  }

  /** The earliest time that `read` could give now. */
  earliest(): Now {
    return { timeMs: this.#wall.nowMs() - IDLE_AFTER_MS };
  }

  /** Whether the chain made no block from this time on, other than the one that this pass has found. */
  madeNoBlockSince(timeMs: number): boolean {
    const height = this.#chain.lastHead()?.height ?? 0;
    return this.#before.stampMs < timeMs && height - this.#before.height <= 1;
  }

  /** When to take the first look for a head that is stamped `timeMs` or later. */
  firstLookMs(timeMs: number): number {
    return this.#chain.isOnDemand?.() ? timeMs : (this.#chain.stampExpectedAtMs?.(timeMs) ?? timeMs);
  }

  /** The moments at which a reading might first come within `leadMs` of `dueMs`. Each of them is worth a look. */
  chancesOf(dueMs: number, leadMs = 0): Moment[] {
    const { height, stampMs } = this.#last;
    const timeMs = this.firstLookMs(dueMs - leadMs);
    const isSeen = dueMs - leadMs <= stampMs && this.#wall.nowMs() - stampMs <= IDLE_AFTER_MS;
    if (timeMs > this.#wall.nowMs() || isSeen || this.#chain.isOnDemand?.()) return [{ timeMs }];
    // The head is now lower than it was at the reading, so the block after that reading may never come.
    if ((this.#chain.lastHead()?.height ?? height) < height) return [{ timeMs }];
    return [{ height: height + 1 }, { timeMs: Math.max(dueMs, stampMs + IDLE_AFTER_MS + 1) }];
  }
}
