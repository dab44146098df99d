import type { Buffer } from "node:buffer";
import type { Member } from "./admission.ts";
import { type Applied, unapplied } from "./applied.ts";
import { NotModelled, Refusal } from "./errors.ts";
import { Evaluation } from "./evaluation.ts";
import type { Genesis } from "./protocol.ts";
import { State } from "./state.ts";

export interface Block {
  transactions: (Applied & Member)[];
  /** The boxes that it changed, as they were before. */
  boxesBefore: Map<string, Readonly<Buffer> | undefined>;
}

/** What the node knows of a transaction that it once accepted. */
export interface Sighting {
  applied: Applied;
  confirmedRound?: number;
  poolError?: string;
}

/**
 * Blocks and the pool. The next block is proposed the moment the last one commits, so a group
 * accepted at L is tried at L + 1, tried again at L + 2, and only then lands or is dropped.
 */
export class Ledger {
  readonly genesis: Genesis;
  readonly state = new State();
  /** The blocks that have transactions, in order. */
  readonly blocks = new Map<number, Block>();
  readonly sightings = new Map<string, Sighting>();
  round: number;
  #proposal = { state: new State(this.state), groups: [] as (Applied & Member)[][] };
  #pool = { state: new State(this.#proposal.state), groups: [] as Member[][] };

  constructor(genesis: Genesis, round: number) {
    this.genesis = genesis;
    this.round = round;
  }

  /** Throws a `Refusal` unless the group passes behind everything that is already waiting. */
  accept(group: Member[]): void {
    this.#evaluate(group, this.#pool.state);
    this.#pool.groups.push(group);
  }

  advanceTo(round: number): void {
    while (this.round < round && this.#proposal.groups.length + this.#pool.groups.length > 0) {
      this.#commitProposal();
      this.#propose(this.#pool.groups, []);
    }
    this.round = Math.max(this.round, round);
  }

  /** Puts all that waits into the next block. */
  proposeAll(): void {
    this.#propose([...this.#proposal.groups, ...this.#pool.groups], []);
  }

  /** Also makes that block at once, as a node in dev mode does. */
  sealNow(): void {
    this.proposeAll();
    this.advanceTo(this.round + 1);
  }

  /** Changes the ledger with no transaction. What waits is tried again on the result. */
  edit<Result>(change: (state: State) => Result): Result {
    const result = change(this.state);
    this.#propose(this.#proposal.groups, this.#pool.groups);
    return result;
  }

  /** The transactions in the proposal, then those in the pool. */
  waiting(): Member[] {
    return [...this.#proposal.groups, ...this.#pool.groups].flat();
  }

  #commitProposal(): void {
    const { state, groups } = this.#proposal;
    this.round += 1;
    if (groups.length === 0) return;
    const boxesBefore = new Map(
      Array.from(state.boxes.changes.keys(), (key) => [key, this.state.boxes.get(key)]),
    );
    const transactions = groups.flat();
    state.commit();
    this.blocks.set(this.round, { transactions, boxesBefore });
    for (const applied of transactions)
      this.sightings.set(applied.id, { applied, confirmedRound: this.round });
  }

  #propose(proposed: Member[][], pooled: Member[][]): void {
    const state = new State(this.state);
    this.#proposal = { state, groups: this.#survivors(proposed, state) };
    const poolState = new State(state);
    this.#pool = { state: poolState, groups: this.#survivors(pooled, poolState) };
  }

  #survivors(groups: Member[][], state: State): (Applied & Member)[][] {
    return groups.flatMap((group) => {
      try {
        return [this.#evaluate(group, state)];
      } catch (error) {
        if (!(error instanceof Refusal || error instanceof NotModelled)) throw error;
        for (const { id, signed } of group)
          this.sightings.set(id, { applied: unapplied(signed), poolError: error.message });
        return [];
      }
    });
  }

  #evaluate(group: Member[], state: State): (Applied & Member)[] {
    const evaluation = new Evaluation(group, state, BigInt(this.round + 1));
    evaluation.run(this.genesis);
    evaluation.state.commit();
    for (const { id, signed } of group) this.sightings.set(id, { applied: unapplied(signed) });
    return evaluation.results;
  }
}
