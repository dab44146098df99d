import type { JsonOptions } from "../support/options.ts";

/** The flags of `init`. On a terminal, questions fill in the rest. */
export interface Choices extends JsonOptions {
  fromEnv?: string;
  chain?: "algorand" | "evm";
  genesis?: string;
  chainId?: string;
  rpc?: string;
  registry?: string;
  upkeep?: string;
  to?: string;
  call?: string;
  cron?: string;
  every?: string;
  template?: boolean;
  generateKey?: boolean;
  watchOnly?: boolean;
  github?: boolean;
  package?: string;
  yes?: boolean;
}

export const ARCRON_TESTNET_REGISTRY = "769891898";

export const ALGORAND_NODES = new Map([
  ["testnet", "https://testnet-api.algonode.cloud"],
  ["mainnet", "https://mainnet-api.algonode.cloud"],
  ["localnet", "http://127.0.0.1:4001"],
]);

/** Returns undefined if no flag implies a chain. */
export function impliedChain({ chain, chainId, genesis, upkeep }: Choices): Choices["chain"] {
  if (chain) return chain;
  if (chainId || upkeep) return "evm";
  return genesis ? "algorand" : undefined;
}
