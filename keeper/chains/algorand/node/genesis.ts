import { Misconfigured } from "../../../core/errors.ts";
import type { Params } from "./replies.ts";

const KNOWN = new Map<string, { ids: string[]; hash?: string }>([
  ["testnet", { ids: ["testnet-v1.0"], hash: "SGO1GKSzyE7IEPItTxCByw9x8FmnrCDexi9/cOUJOiI=" }],
  ["mainnet", { ids: ["mainnet-v1.0"], hash: "wGHE2Pwdvd7S12BL5FaOP20EGYesN73ktiC1qzkkit8=" }],
  ["localnet", { ids: ["dockernet-v1", "sandnet-v1", "devnet-v1"] }],
]);

export function isPublicChain(genesis: string): boolean {
  return /^(test|main|beta)net/.test(genesis);
}

/** A transaction is signed for whatever genesis the node reports, so this check is what keeps it off another chain. */
export function assertGenesis(genesis: string, { genesisId, genesisHash }: Params): void {
  const { ids, hash } = KNOWN.get(genesis) ?? { ids: [genesis] };
  if (!ids.includes(genesisId)) {
    throw new Misconfigured(`its genesis is ${genesisId}, and the config says ${genesis}`);
  }
  if (hash && hash !== genesisHash) {
    throw new Misconfigured(`it calls its genesis ${genesisId}, but its hash is not that of ${genesis}`);
  }
}
