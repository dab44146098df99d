import type { Address } from "viem";

/** What the chain says of a job's `via`. */
export interface Route {
  /** The account that the job's targets see as their caller. */
  caller: Address;
  /** A MultiSendCallOnly whose code has been checked, if there is one that this route can use. */
  multiSend?: Address;
}

/** What simulation has found out about the chain and need not ask again. It is forgotten when the config changes. */
export interface ChainMemory {
  /** Addresses that have code. */
  contracts: Set<Address>;
  routes: Map<string, Route & { readAtMs: number }>;
  /** The gas that a new storage slot costs, and the chain's time when that was measured. */
  newSlot?: { gas: bigint; atMs: number };
  /** The chain's time when each kind of call was last estimated. */
  estimatedAtMs: Map<string, number>;
  /** The kinds of call that have needed more gas than they used. */
  needEstimates: Set<string>;
}

export function emptyMemory(): ChainMemory {
  return { contracts: new Set(), routes: new Map(), estimatedAtMs: new Map(), needEstimates: new Set() };
}
