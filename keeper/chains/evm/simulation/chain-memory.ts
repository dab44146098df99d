import type { Address } from "viem";

/**
 * What simulation has found out about the chain and need not ask again. It is kept in memory only,
 * because finding it out again adds calls to a request, but no request.
 */
export class ChainMemory {
  /** Addresses that have code. */
  readonly contracts = new Set<Address>();
  /** The gas that a new storage slot costs, and the chain's time when that was measured. */
  newSlot?: { gas: bigint; atMs: number };
}
