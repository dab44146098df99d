import { EventEmitter, once } from "node:events";
import type { Ledger } from "./ledger.ts";

export interface Clock {
  nowMs(): number;
  sleep(ms: number): Promise<unknown>;
}

/** How long algod holds a `wait-for-block-after`. */
const LONG_POLL_MS = 60_000;

/** Ties the ledger's rounds to a clock. It sets no timer: the rounds that have passed are made when a request comes. */
export class Rounds {
  readonly #ledger: Ledger;
  readonly #clock: Clock;
  /** This is infinite in dev mode, where time makes no rounds. */
  readonly #roundMs: number;
  /** Where the count started, and each time that it was pushed ahead of the clock. Latest first. */
  readonly #anchors: [Anchor, ...Anchor[]];
  readonly #jumps = new EventEmitter().setMaxListeners(0);

  constructor(ledger: Ledger, clock: Clock, roundMs: number) {
    this.#ledger = ledger;
    this.#clock = clock;
    this.#roundMs = roundMs;
    this.#anchors = [{ round: ledger.round, timeMs: clock.nowMs() }];
  }

  /** Brings the ledger up to the clock, and returns its last round. */
  current(): number {
    const [{ round, timeMs }] = this.#anchors;
    this.#ledger.advanceTo(round + Math.floor((this.#clock.nowMs() - timeMs) / this.#roundMs));
    return this.#ledger.round;
  }

  /** Lets `move` make rounds at once. The next one comes a whole round later. */
  jump(move: (lastRound: number) => void): void {
    move(this.current());
    this.#anchors.unshift({ round: this.#ledger.round, timeMs: this.#clock.nowMs() });
    this.#jumps.emit("jump");
  }

  /** When a round committed, or will. */
  timeOfMs(round: number): number {
    const index = this.#anchors.findIndex((anchor) => anchor.round <= round);
    const anchor = this.#anchors.at(index) ?? this.#anchors[0];
    const paced =
      round === anchor.round ? anchor.timeMs : anchor.timeMs + (round - anchor.round) * this.#roundMs;
    return Math.max(0, Math.min(paced, this.#anchors[index - 1]?.timeMs ?? paced));
  }

  sinceLastMs(): number {
    return this.#clock.nowMs() - this.timeOfMs(this.current());
  }

  async waitPast(round: number): Promise<void> {
    const deadlineMs = this.#clock.nowMs() + LONG_POLL_MS;
    while (this.current() <= round && this.#clock.nowMs() < deadlineMs) {
      const waitMs = Math.min(this.timeOfMs(round + 1), deadlineMs) - this.#clock.nowMs();
      const woken = new AbortController();
      await Promise.race([
        this.#clock.sleep(Math.max(1, Math.ceil(waitMs))),
        once(this.#jumps, "jump", woken),
      ]);
      woken.abort();
    }
  }
}

interface Anchor {
  round: number;
  timeMs: number;
}
