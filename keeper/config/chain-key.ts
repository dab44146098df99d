import type { NetworkConfig } from "./types.ts";

/** The ways in which `genesis` can name one Algorand chain, the usual one first. */
const GENESIS_SPELLINGS = [
  ["testnet", "testnet-v1.0"],
  ["mainnet", "mainnet-v1.0"],
  ["localnet", "dockernet-v1", "sandnet-v1", "devnet-v1"],
];

/** Identifies a network's chain, however the config spells it: `evm:8453` or `algorand:testnet`. */
export function chainKey(network: NetworkConfig): string {
  if (network.chain === "evm") return `evm:${network.chainId}`;
  return `algorand:${spellingsOf(network.genesis)[0]}`;
}

/** Every spelling of a network's chain key, starting with the one that its config uses. */
export function chainKeySpellings(network: NetworkConfig): string[] {
  if (network.chain === "evm") return [chainKey(network)];
  return [...new Set([network.genesis, ...spellingsOf(network.genesis)])].map((each) => `algorand:${each}`);
}

function spellingsOf(genesis: string): string[] {
  return GENESIS_SPELLINGS.find((spellings) => spellings.includes(genesis)) ?? [genesis];
}
