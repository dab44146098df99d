import { privateKeyToAddress } from "viem/accounts";
import { addressOfSeed } from "../chains/algorand/address.ts";
import type { NetworkConfig } from "./types.ts";

/** The sender that code sees on a network that has neither a key nor an `address`, as its simulations do. */
export const ZERO_ADDRESSES = { evm: `0x${"0".repeat(40)}`, algorand: `${"A".repeat(52)}Y5HFKQ` };

/** The address of the network's key, or the one that it watches. */
export function keeperAddress({ key, address }: NetworkConfig): string | undefined {
  if (!key) return address;
  return typeof key === "string" ? privateKeyToAddress(key) : addressOfSeed(key);
}
