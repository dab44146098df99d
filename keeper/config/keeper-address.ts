import type { NetworkConfig } from "./types.ts";

/** The sender that code sees on a network that has neither a key nor an `address`, as its simulations do. */
export const ZERO_ADDRESSES = { evm: `0x${"0".repeat(40)}`, algorand: `${"A".repeat(52)}Y5HFKQ` };

/** The account that the network signs for, or the one that it watches. */
export function keeperAddress({ address }: NetworkConfig): string | undefined {
  return address;
}
