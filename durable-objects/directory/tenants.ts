import { fingerprint } from "../../keeper/chains/fingerprint.ts";
import { chainKey, chainKeySpellings } from "../../keeper/config/chain-key.ts";
import type { KeeperConfig } from "../../keeper/config/types.ts";
import { fullName } from "../../keeper/core/settings.ts";
import { signingAddress } from "../../keeper/network.ts";
import type { Tenant } from "./match.ts";

/** The networks that a config has on one chain. */
export interface ChainTenants {
  /** The name of the object that is this chain's directory. */
  directory: string;
  tenants: Tenant[];
  /** Changes whenever the directory has to be asked again. */
  id: string;
}

const byConfig = new WeakMap<KeeperConfig, ChainTenants[]>();

/** Deriving addresses takes more CPU than the Free plan gives a request, so call this first at startup. */
export function tenantsByChain(config: KeeperConfig): ChainTenants[] {
  const chains = byConfig.get(config) ?? readTenants(config);
  byConfig.set(config, chains);
  return chains;
}

function readTenants(config: KeeperConfig): ChainTenants[] {
  return [...Map.groupBy(config.networks, chainKey)].map(([chain, networks]) => {
    const tenants = networks.map((network) => ({
      name: fullName(network),
      address: signingAddress(network),
      jobs: network.jobs.map(({ name }) => name),
      chainKeys: chainKeySpellings(network),
    }));
    const id = fingerprint(JSON.stringify([chain, tenants.map(({ name, address }) => [name, address])]));
    return { directory: `directory:${chain}`, tenants, id };
  });
}
