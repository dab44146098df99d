import {
  type Account,
  type Address,
  type Chain,
  type Client,
  type ContractFunctionReturnType,
  concat,
  encodeDeployData,
  getAddress,
  getContractAddress,
  type Hex,
  pad,
  parseEther,
  parseGwei,
  type Transport,
} from "viem";
import {
  getBlock,
  getGasPrice,
  getTransactionCount,
  sendTransaction,
  waitForTransactionReceipt,
} from "viem/actions";
import { registryAbi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import * as code from "../../../../contracts/evm/artifacts/registry-bytecode.ts";
import { wrappedCoinBytecode } from "../../../../contracts/evm/artifacts/wrapped-coin-bytecode.ts";
import { max } from "../../../core/bigints.ts";

export type Deployer = Client<Transport, Chain | undefined, Account>;

type Read<Name extends "getConfig" | "getChainLimits" | "getKeeperTerms"> = ContractFunctionReturnType<
  typeof registryAbi,
  "view",
  Name
>;
export type RegistryConfig = Read<"getConfig">;
export type ChainLimits = Read<"getChainLimits">;
export type KeeperTerms = Read<"getKeeperTerms">;

export interface DeployOptions {
  /** The ERC-20 that fees are paid in. Without it, a wrapped native coin is deployed. */
  token?: Address;
  config?: Partial<RegistryConfig>;
  limits?: Partial<ChainLimits>;
  terms?: Partial<KeeperTerms>;
  /** Whether the first cycle starts at once. It does, unless this is false. */
  enabled?: boolean;
}

/** A registry's transactions, ready to sign with nonces from `firstNonce`. The registry itself is the last. */
export interface Deployment {
  registry: Address;
  token: Address;
  firstNonce: number;
  creations: Hex[];
}

/** Supra's genesis values, with room for 400 tasks. */
export const DEFAULT_CONFIG: RegistryConfig = {
  registryMaxGasCap: 80_000_000n,
  sysRegistryMaxGasCap: 2_000_000n,
  automationBaseFeeWeiPerSec: 1_714_530_600_000n,
  flatRegistrationFeeWei: 21_431_633_000_000n,
  congestionBaseFeeWeiPerSec: 1_714_530_600_000n,
  taskDurationCapSecs: 604_800n,
  sysTaskDurationCapSecs: 2_626_560n,
  cycleDurationSecs: 600n,
  taskCapacity: 400,
  sysTaskCapacity: 40,
  congestionThresholdPercentage: 50,
  congestionExponent: 6,
  maxCongestionExponent: 6,
};

/** A task of this size still fits in a transaction under EIP-7825's cap of 2^24. */
const DEFAULT_LIMITS: ChainLimits = { txGasLimitCap: 15_000_000, minGasPrice: 0n };

const DEFAULT_TERMS: Omit<KeeperTerms, "maxTipWei"> = {
  premiumBps: 2_000,
  flatPremiumWei: 0n,
  predicateGasCap: 200_000,
  brokenGraceSecs: 3_600,
  maxRewardPerTask: parseEther("0.001"),
  maxRewardPerCycle: parseEther("0.1"),
};
const MIN_MAX_TIP = parseGwei("0.001");

/** Each module is deployed with the address of the one before it here, and forwards unknown calls to that. */
const FORWARDING_MODULES = [
  code.adminModuleBytecode,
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
  const config = { ...DEFAULT_CONFIG, ...options.config };
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const terms = { ...DEFAULT_TERMS, maxTipWei: await generousTip(client), ...options.terms };
  const args = [module, from, token, options.enabled ?? true, config, limits, terms] as const;
  const registry = add(
    encodeDeployData({ abi: registryAbi, bytecode: code.automationRegistryBytecode, args }),
  );
  return { registry, token, firstNonce, creations };
}

/** Twice what the chain asks now. Tips differ a thousandfold between chains, so no constant would do. */
async function generousTip(client: Deployer): Promise<bigint> {
  const [gasPrice, block] = await Promise.all([getGasPrice(client), getBlock(client)]);
  return max(2n * (gasPrice - (block.baseFeePerGas ?? 0n)), MIN_MAX_TIP);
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
