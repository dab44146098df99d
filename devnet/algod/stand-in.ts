import { Buffer } from "node:buffer";
import { setTimeout as sleepMs } from "node:timers/promises";
import { type Listening, serveOnLoopback } from "../serve.ts";
import { algodApi } from "./api/app.ts";
import type { Settings } from "./api/node.ts";
import type { Applied } from "./applied.ts";
import { type Execution, executionsAmong, type Landed, type Nested } from "./executions.ts";
import { Ledger } from "./ledger.ts";
import { genesisNamed } from "./protocol.ts";
import { type Clock, Rounds } from "./rounds.ts";
import { type Seed, seedUpkeeps } from "./seed.ts";
import type { State } from "./state.ts";

export interface StandInOptions extends Partial<Settings> {
  clock?: Clock;
  roundMs?: number;
  firstRound?: number;
  genesisId?: string;
}

// An abandoned long poll must not keep the process alive.
const WALL_CLOCK: Clock = { nowMs: Date.now, sleep: (ms) => sleepMs(ms, undefined, { ref: false }) };

/** Answers as algod would, for the contracts in contracts/algorand. It is a model: no TEAL runs. */
export class StandIn {
  readonly settings: Settings;
  /** Use it as `fetch`, or as a fetch handler. It needs no socket. */
  readonly fetch: (input: string | URL | Request, init?: RequestInit) => Promise<Response>;
  readonly #ledger: Ledger;
  readonly #rounds: Rounds;

  constructor(options: StandInOptions) {
    const { clock = WALL_CLOCK, roundMs = 2_800, firstRound = 1_000, genesisId = "dockernet-v1" } = options;
    const { devMode = false, olderNode = false, feePerByte = 0, blocksKept = Infinity, token } = options;
    this.settings = {
      devMode,
      landsEarly: options.landsEarly ?? false,
      olderNode,
      feePerByte,
      blocksKept,
      token,
    };
    this.#ledger = new Ledger(genesisNamed(genesisId), firstRound);
    this.#rounds = new Rounds(this.#ledger, clock, devMode ? Number.POSITIVE_INFINITY : roundMs);
    const api = algodApi({ ledger: this.#ledger, rounds: this.#rounds, settings: this.settings });
    this.fetch = async (input, init) =>
      api.fetch(input instanceof Request && !init ? input : new Request(input, init));
  }

  get round(): number {
    return this.#rounds.current();
  }

  /** When a round committed, or will. */
  timeOfRoundMs(round: number): number {
    return this.#rounds.timeOfMs(round);
  }

  /** Makes rounds at once, without moving the clock. */
  advance(rounds = 1): void {
    this.#rounds.jump((last) => this.#ledger.advanceTo(last + rounds));
  }

  /** Gives µALGO out of nothing. */
  fund(address: string, microAlgos: bigint): void {
    this.#edit((state) => state.credit(address, microAlgos));
  }

  /** Adds upkeeps with no transaction, and returns the first one's id. */
  seedUpkeeps(registry: bigint, count: number, seed: (index: number) => Seed): bigint {
    const seeds = Array.from({ length: count }, (_, index) => seed(index));
    return this.#edit((state) => seedUpkeeps(state, BigInt(this.#ledger.round), registry, seeds));
  }

  /** Writes or deletes any box, such as one that no registry would write. Its deposit is not paid. */
  setBox(app: bigint, name: Uint8Array, value: Uint8Array | undefined): void {
    this.#edit((state) => state.setBox(app, name, value && Buffer.from(value)));
  }

  /** Every transaction in a block, oldest first. */
  landed(): Landed[] {
    this.#rounds.current();
    return [...this.#ledger.blocks].flatMap(([round, { transactions }]) =>
      transactions.map((applied) => ({ round, txId: applied.id, ...nested(applied) })),
    );
  }

  executions(): Execution[] {
    return executionsAmong(this.landed());
  }

  #edit<Result>(change: (state: State) => Result): Result {
    this.#rounds.current();
    return this.#ledger.edit(change);
  }
}

function nested({ signed, inners }: Applied): Nested {
  return { txn: signed.txn, inners: inners.map(nested) };
}

export function createStandIn(options: StandInOptions = {}): StandIn {
  return new StandIn(options);
}

/** A stand-in on loopback. */
export async function startStandIn(
  options: StandInOptions & { port?: number } = {},
): Promise<StandIn & Listening> {
  const standIn = createStandIn(options);
  return Object.assign(standIn, await serveOnLoopback(standIn.fetch, options.port));
}
