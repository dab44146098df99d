import type { Head } from "../../../core/ports/chain-clock.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import { type Clock, MINUTE_MS } from "../../../core/time.ts";

/** The first guess, which lies between TestNet's pace and MainNet's. */
const USUAL_ROUND_MS = 2_750;
/** A chain that seems slower is idle or halted, and may pick up at any moment. */
const SLOWEST_ROUND_MS = 3_000;
const FASTEST_ROUND_MS = 20;
const MEASURED_OVER_MS = 10 * MINUTE_MS;
/** The wait for a distant round starts this share of the distance early, in case the pace has quickened. */
const PACE_MARGIN = 0.05;
const ALARM_MARGIN_MS = 200;
const RECEIPT_BINDS_MS = 5 * MINUTE_MS;

export interface StoredRounds {
  roundMs: number;
  last?: Head;
  /** The sighting that the pace is measured from. */
  base?: Head;
  advancedAtMs: number;
  lastReceipt?: Head;
  /** Whether the chain with this genesis makes a block only when it is sent a group. */
  devMode?: { genesisHash: string; isOn: boolean };
}

/** Where the chain is and how fast it moves, learnt from replies that were wanted anyway. */
export class Rounds {
  readonly #clock: Clock;
  readonly #stored: StoredRounds;
  #seenThisPass = false;

  constructor(context: ChainContext) {
    this.#clock = context.clock;
    this.#stored = context.state("algorand rounds", () => ({ roundMs: USUAL_ROUND_MS, advancedAtMs: 0 }));
  }

  get last(): Head | undefined {
    return this.#stored.last;
  }

  get height(): number {
    return this.last?.height ?? 0;
  }

  get isFresh(): boolean {
    return this.#seenThisPass;
  }

  get roundMs(): number {
    return this.#stored.roundMs;
  }

  get isDevMode(): boolean {
    return this.#stored.devMode?.isOn ?? false;
  }

  get devMode(): StoredRounds["devMode"] {
    return this.#stored.devMode;
  }

  set devMode(devMode: StoredRounds["devMode"]) {
    this.#stored.devMode = devMode;
  }

  /** How long the head has stood still. */
  get stillMs(): number {
    return this.#clock.nowMs() - this.#stored.advancedAtMs;
  }

  /** A condition may not be read before this round. The rule lapses, in case the node that reported it lied. */
  get lastReceiptRound(): number {
    const { lastReceipt } = this.#stored;
    return lastReceipt && this.#clock.nowMs() - lastReceipt.seenAtMs < RECEIPT_BINDS_MS
      ? lastReceipt.height
      : 0;
  }

  seeReceipt(height: number): void {
    this.#stored.lastReceipt = {
      height: Math.max(height, this.lastReceiptRound),
      seenAtMs: this.#clock.nowMs(),
    };
  }

  /** Each pass believes its own first sighting, even a lower one, so that one absurd height does no lasting harm. */
  see(height: number): void {
    const stored = this.#stored;
    if (this.#seenThisPass && height < this.height) return;
    this.#seenThisPass = true;
    const head = { height, seenAtMs: this.#clock.nowMs() };
    if (height !== stored.last?.height) stored.advancedAtMs = head.seenAtMs;
    if (!stored.base || height < this.height) stored.base = head;
    else if (head.seenAtMs - stored.base.seenAtMs > MEASURED_OVER_MS) stored.base = stored.last;
    for (const since of [stored.base, stored.last]) if (since) this.#fitPace(since, head);
    stored.last = head;
  }

  expectedAtMs(height: number): number {
    if (!this.last) return this.#clock.nowMs();
    return Math.round(this.last.seenAtMs + (height - this.last.height) * this.roundMs);
  }

  /** The wait starts a round early, since the last head's round may have been about to end when it was seen. */
  waitFromMs(height: number): number {
    const earlyRounds = 1 + (height - this.height) * PACE_MARGIN;
    return this.last ? this.expectedAtMs(height) - earlyRounds * this.roundMs - ALARM_MARGIN_MS : 0;
  }

  /** A sighting can fall anywhere in its round, so two of them only bound the pace. It is moved just inside the bounds. */
  #fitPace(since: Head, now: Head): void {
    const rounds = now.height - since.height;
    const elapsedMs = now.seenAtMs - since.seenAtMs;
    if (rounds < 0) return;
    const slowestMs = rounds > 1 ? Math.min(elapsedMs / (rounds - 1), SLOWEST_ROUND_MS) : SLOWEST_ROUND_MS;
    const fitted = Math.min(Math.max(this.roundMs, elapsedMs / (rounds + 1)), slowestMs);
    this.#stored.roundMs = Math.max(fitted, FASTEST_ROUND_MS);
  }
}
