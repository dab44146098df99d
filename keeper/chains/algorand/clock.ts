import type { ChainClock, Head } from "../../core/ports/chain-clock.ts";
import type { Clock } from "../../core/time.ts";
import type { Algod } from "./node/algod.ts";

export class AlgorandClock implements ChainClock {
  readonly #algod: Algod;
  readonly #wall: Clock;
  readonly #waitsForEveryRound: boolean;
  #stamp?: { height: number; timeMs: number };

  constructor(algod: Algod, wall: Clock, { waitsForEveryRound }: { waitsForEveryRound: boolean }) {
    this.#waitsForEveryRound = waitsForEveryRound;
    this.#algod = algod;
    this.#wall = wall;
  }

  lastHead(): Head | undefined {
    return this.#algod.rounds.last;
  }

  async head(): Promise<Head> {
    const { rounds } = this.#algod;
    if (!rounds.isFresh) await this.#algod.params();
    return rounds.last ?? { height: 0, seenAtMs: 0 };
  }

  async timeMs(): Promise<number> {
    const { height } = await this.head();
    await this.#algod.learnDevMode();
    if (this.#stamp?.height !== height)
      this.#stamp = { height, timeMs: await this.#algod.blockTimeMs(height) };
    return this.#stamp.timeMs;
  }

  isOnDemand(): boolean {
    return this.#algod.rounds.isDevMode;
  }

  expectedAtMs(height: number): number {
    return this.#algod.rounds.expectedAtMs(height);
  }

  waitFromMs(height: number): number {
    return this.#algod.rounds.waitFromMs(height);
  }

  /**
   * The params are read meanwhile, so that only a simulation stands between the block and the send. A keeper that
   * waits for every round sends in few of them, so it saves that request.
   */
  async waitFor(height: number, byMs: number): Promise<void> {
    const timeoutMs = Math.max(1, byMs - this.#wall.nowMs());
    const waits = await Promise.allSettled([
      this.#algod.waitPast(height - 1, timeoutMs),
      this.#waitsForEveryRound || this.#algod.params(),
    ]);
    for (const wait of waits) if (wait.status === "rejected") throw wait.reason;
    // A wait that timed out has shown no head, and a node that has stopped must not go unnoticed.
    await this.head();
  }
}
