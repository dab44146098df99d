import type { FailedAttempt, Occurrence, Work } from "./work.ts";

/** Reads the chain, and tries calls without sending them. Holds no key. */
export interface Simulator<Call = unknown, Payload = unknown> {
  /** The newest head that any pass has seen. Makes no request. */
  lastHead(): Head | undefined;
  /** The head now. Asks a node at most once a pass. */
  head(): Promise<Head>;
  /** The head's own timestamp. */
  chainTimeMs(): Promise<number>;
  /** When the head should reach this height. Makes no request. */
  expectedAtMs(height: number): number;
  /** When to call `waitFor`: earlier than expected, if the node can hold a request open. */
  waitFromMs(height: number): number;
  /** Returns once the head has reached the height, or by `byMs` at the latest. */
  waitFor(height: number, byMs: number): Promise<void>;
  /** Nothing, for a watcher with no address. */
  funds(): Promise<Balance | undefined>;
  /**
   * Takes work in order for as long as the budget lasts, and keeps enough of it to send the packs.
   * Work that comes back in neither list is offered again in the next pass.
   */
  simulate(work: Work<Call>[]): Promise<Simulation<Payload>>;
}

export interface Head {
  height: number;
  seenAtMs: number;
}

export interface Balance {
  balance: bigint;
  /** Less what the chain locks. */
  spendable: bigint;
}

export interface Simulation<Payload = unknown> {
  txs: PreparedTx<Payload>[];
  failedAttempts: FailedAttempt[];
}

/** Work that passed simulation, ready to sign as one transaction or group. */
export interface PreparedTx<Payload = unknown> {
  occurrences: Occurrence[];
  payload: Payload;
  /** What the account must hold for the chain to take it: fees and value. */
  cost: bigint;
  /** The most that it can leave the keeper poorer. Less than `cost` where failing is free. */
  risk: bigint;
}
