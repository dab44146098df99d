import type { FailedAttempt, Occurrence, Work } from "./work.ts";

/** Tries calls without sending them. It holds no key. */
export interface Simulator<Call = unknown, Payload = unknown> {
  /** The balance of the account that calls are tried from. A watcher with no address has none. */
  balance(): Promise<Balance | undefined>;
  /** Whether the balance came with something that this pass has read, so that `balance` makes no request. */
  hasBalance?(): boolean;
  /**
   * Simulates work in order for as long as the request budget lasts, and leaves enough of the budget to send
   * the result. Work that comes back in neither list is offered again in the next pass.
   */
  simulate(work: Work<Call>[]): Promise<Simulation<Payload>>;
}

export interface Balance {
  balance: bigint;
  /** The balance, less what the chain locks. */
  spendable: bigint;
  /** Set on a chain that charges no fee, where an empty account can do its work. */
  isGasFree?: boolean;
  /** The height that it was read at, where the node says. */
  height?: number;
}

export interface Simulation<Payload = unknown> {
  txs: PreparedTx<Payload>[];
  failedAttempts: FailedAttempt[];
}

/** Work that passed simulation, ready to sign as one transaction or group. */
export interface PreparedTx<Payload = unknown> {
  occurrences: Occurrence[];
  payload: Payload;
  /** What the account must hold for the chain to take the transaction: its fees and its value. */
  cost: bigint;
  /** The most that the keeper can lose by it. This is less than `cost` where failing is free. */
  risk: bigint;
}
