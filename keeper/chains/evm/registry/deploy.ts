import { type Address, concat, encodeDeployData, getAddress, getContractAddress, type Hex, pad } from "viem";
import { getTransactionCount, sendTransaction, waitForTransactionReceipt } from "viem/actions";
import { registryAbi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import * as code from "../../../../contracts/evm/artifacts/registry-bytecode.ts";
import { wrappedCoinBytecode } from "../../../../contracts/evm/artifacts/wrapped-coin-bytecode.ts";
import { type Market, type RegistrySettings, type SettingOverrides, settingsFor } from "./defaults.ts";
import { type Deployer, readMarket } from "./market.ts";

export type { ChainLimits, KeeperTerms, RegistryConfig } from "./defaults.ts";
export type { Deployer };

export interface DeployOptions extends SettingOverrides {
  /** The ERC-20 that fees are paid in. Without it, a wrapped native coin is deployed. */
  token?: Address;
  /** Whether the first cycle starts at once. It does, unless this is false. */
  enabled?: boolean;
}

/** A registry's transactions, ready to sign with nonces from `firstNonce`. The registry itself is the last. */
export interface Deployment {
  registry: Address;
  token: Address;
  firstNonce: number;
  creations: Hex[];
  settings: RegistrySettings;
  /** The prices that the default fees were worked out from. */
  market: Market;
}

/** Each module is deployed with the address of the one before it here, and forwards unknown calls to that. */
const FORWARDING_MODULES = [
  code.adminModuleBytecode,
  code.updateModuleBytecode,
  code.registrationModuleBytecode,
  code.removalModuleBytecode,
  code.keeperViewModuleBytecode,
  code.cycleModuleBytecode,
];

/** Deploys a registry that the client's account owns. */
export async function deployRegistry(
  client: Deployer,
  options: DeployOptions = {},
): Promise<{ registry: Address; token: Address }> {
  const { registry, token, firstNonce, creations } = await planDeployment(client, options);
  // The registry checks that its modules and token exist, so it waits for their block.
  await create(client, creations.slice(0, -1), firstNonce);
  await create(client, creations.slice(-1), firstNonce + creations.length - 1);
  return { registry, token };
}

/** What `deployRegistry` would send. Signs nothing. */
export async function planDeployment(client: Deployer, options: DeployOptions = {}): Promise<Deployment> {
  const from = client.account.address;
  const firstNonce = await getTransactionCount(client, { address: from, blockTag: "pending" });
  const creations: Hex[] = [];
  const add = (creation: Hex) =>
    getAddress(getContractAddress({ from, nonce: BigInt(firstNonce + creations.push(creation) - 1) }));

  const token = options.token ?? add(wrappedCoinBytecode);
  let module = add(code.viewModuleBytecode);
  for (const bytecode of FORWARDING_MODULES) module = add(concat([bytecode, pad(module)]));
  const market = await readMarket(client);
  const settings = settingsFor(market, options);
  const { config, limits, terms } = settings;
  const args = [module, from, token, options.enabled ?? true, config, limits, terms] as const;
  const registry = add(
    encodeDeployData({ abi: registryAbi, bytecode: code.automationRegistryBytecode, args }),
  );
  return { registry, token, firstNonce, creations, settings, market };
}

async function create(client: Deployer, creations: Hex[], firstNonce: number): Promise<void> {
  const hashes: Hex[] = [];
  for (const [offset, data] of creations.entries()) {
    hashes.push(
      await sendTransaction(client, { chain: client.chain ?? null, data, nonce: firstNonce + offset }),
    );
  }
  for (const hash of hashes) {
    const { status } = await waitForTransactionReceipt(client, { hash });
    if (status !== "success")
      throw new Error(`A part of the registry failed to deploy, in transaction ${hash}`);
  }
}
