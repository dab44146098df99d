import { algodApi } from "../../../devnet/algod/api/app.ts";
import { Refusal } from "../../../devnet/algod/errors.ts";
import { Ledger } from "../../../devnet/algod/ledger.ts";
import { genesisNamed } from "../../../devnet/algod/protocol.ts";
import { type Clock, Rounds } from "../../../devnet/algod/rounds.ts";
import type { State } from "../../../devnet/algod/state.ts";
import type { Time } from "../time.ts";

export const ROUND_MS = 2_800;
export const FIRST_ROUND = 5_000;

/** The stand-in for algod, with a record of all that it was given, from which a node that lags is made. */
export class AlgorandChain {
  readonly settings = { devMode: false, landsEarly: false, olderNode: false, feePerByte: 0 };
  readonly node;
  readonly #time: Time;
  readonly #startMs: number;
  readonly #inputs: { atMs: number; round: number; apply(ledger: Ledger): void }[] = [];

  constructor(time: Time) {
    this.#time = time;
    this.#startMs = time.nowMs();
    const ledger = new Ledger(genesisNamed("dockernet-v1"), FIRST_ROUND);
    const accept = ledger.accept.bind(ledger);
    ledger.accept = (group) => {
      accept(group);
      this.#record((replica) => replica.accept(group));
    };
    const proposeAll = ledger.proposeAll.bind(ledger);
    ledger.proposeAll = () => {
      proposeAll();
      this.#record((replica) => replica.proposeAll());
    };
    this.node = this.#nodeOn(ledger, time);
  }

  get ledger(): Ledger {
    this.node.rounds.current();
    return this.node.ledger;
  }

  edit(change: (state: State) => void) {
    this.ledger.edit(change);
    this.#record((replica) => replica.edit(change));
  }

  /** Whether the pool took it. It skips the check of signatures. */
  offer(group): boolean {
    try {
      this.ledger.accept(group);
      return true;
    } catch (error) {
      if (error instanceof Refusal) return false;
      throw error;
    }
  }

  /** A node that is always this far behind, or that has stopped there. */
  staleNode(lagMs: number, isFrozen: boolean) {
    const untilMs = isFrozen ? this.#time.nowMs() : Number.POSITIVE_INFINITY;
    const ledger = new Ledger(this.ledger.genesis, FIRST_ROUND);
    let [replayed, hasStarted] = [0, false];
    const nowMs = () => {
      if (!hasStarted) return this.#startMs;
      const pastMs = Math.max(this.#startMs, Math.min(this.#time.nowMs(), untilMs) - lagMs);
      for (; this.#inputs[replayed]?.atMs <= pastMs; replayed++) {
        ledger.advanceTo(this.#inputs[replayed].round);
        this.#inputs[replayed].apply(ledger);
      }
      return pastMs;
    };
    // A long poll wakes for its next block, which a node that has stopped never has.
    const sleep = (ms) => (this.#time.nowMs() > untilMs ? new Promise(() => {}) : this.#time.sleep(ms));
    const node = this.#nodeOn(ledger, { nowMs, sleep });
    hasStarted = true;
    return node;
  }

  #nodeOn(ledger: Ledger, clock: Clock) {
    const rounds = new Rounds(ledger, clock, ROUND_MS);
    return { ledger, rounds, api: algodApi({ ledger, rounds, settings: this.settings }) };
  }

  #record(apply: (ledger: Ledger) => void) {
    this.#inputs.push({ atMs: this.#time.nowMs(), round: this.node.ledger.round, apply });
  }
}
