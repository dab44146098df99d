import type { Address } from "viem";

/** What the chain says of a job's `via`. */
export interface Route {
  /** The account that the job's targets see as their caller. */
  caller: Address;
  /** A MultiSendCallOnly whose code has been checked, if there is one that this route can use. */
  multiSend?: Address;
}

/**
 * What simulation has found out about the chain and need not ask again. It is kept in memory only,
 * because finding it out again takes one request at most.
 */
export class ChainMemory {
  /** Addresses that have code. */
  readonly contracts = new Set<Address>();
  readonly routes = new Map<string, Route & { readAtMs: number }>();
  /** The gas that a new storage slot costs, and the chain's time when that was measured. */
  newSlot?: { gas: bigint; atMs: number };
}
