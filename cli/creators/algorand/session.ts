import { getApplicationAddress } from "algosdk";
import { addressOfSeed } from "../../../keeper/chains/algorand/address.ts";
import type { Params } from "../../../keeper/chains/algorand/node/replies.ts";
import { readMnemonic } from "../../../keeper/config/algorand/values.ts";
import type { AlgorandConfig } from "../../../keeper/config/types.ts";
import { readInteger } from "../../../keeper/config/values.ts";
import { ALGO, formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { MAX_UINT64 } from "../../../keeper/core/bigints.ts";
import { formatDuration } from "../../../keeper/core/duration.ts";
import type { Coin } from "../../../keeper/core/settings.ts";
import { chooseNetwork, readConfig } from "../../support/config.ts";
import { creatorKey, registryOf } from "../network.ts";
import type { RegistryOptions } from "../options.ts";
import { type App, connect, type Node } from "./node.ts";

/** This pace is assumed for a chain that is too young to measure, or that makes blocks on demand. */
const USUAL_ROUND_MS = 2_800;
/** Every node keeps the last 1,000 blocks. */
const MEASURED_ROUNDS = 900;
const PLAUSIBLE_ROUND_MS = { least: 1_000, most: 5_000 };

export interface Chain {
  network: AlgorandConfig;
  node: Node;
  params: Params;
}

export interface Registry extends Chain {
  id: bigint;
  address: string;
  app: App;
  nextId: bigint;
}

export interface Signer {
  sender: string;
  seed: Uint8Array;
}

export interface Asset extends Coin {
  id: bigint;
}

export async function openChain(options: RegistryOptions): Promise<Chain> {
  const network = chooseNetwork(readConfig(options).config, options.network, "algorand");
  const node = await connect(network);
  return { network, node, params: await node.params() };
}

export async function openRegistry(options: RegistryOptions): Promise<Registry> {
  const chain = await openChain(options);
  const id = registryOf(options, chain.network, readId);
  const app = await chain.node.app(id);
  const nextId = app?.globals.get("next_upkeep_id");
  if (!app || nextId === undefined) {
    const flaw = app ? "is not an Arcron registry" : "does not exist";
    throw new BadInput(`app ${id} ${flaw} on ${chain.network.name}. Check the registry's id and the network`);
  }
  return { ...chain, id, app, nextId, address: getApplicationAddress(id).toString() };
}

export async function openToSign(options: RegistryOptions): Promise<Registry & Signer> {
  const registry = await openRegistry(options);
  return { ...registry, ...creatorOn(options, registry) };
}

export function creatorOn(options: RegistryOptions, { network }: Chain): Signer {
  return signerOf(creatorKey(options, network, readMnemonic));
}

export function signerOf(seed: Uint8Array): Signer {
  return { seed, sender: addressOfSeed(seed) };
}

/** Reads the id of an app or an asset. */
export function readId(text: string): bigint {
  return readInteger(text, 1n, MAX_UINT64);
}

export async function findAsset({ node }: Chain, id: bigint): Promise<Asset | undefined> {
  const asset = await node.asset(id);
  // Anyone can give an asset any name, so its id always goes with it.
  return asset && { id, decimals: asset.decimals, symbol: `${asset["unit-name"] || "units"} (asset ${id})` };
}

export async function readAsset(chain: Chain, id: bigint): Promise<Asset> {
  const asset = await findAsset(chain, id);
  if (!asset) throw new BadInput(`asset ${id} does not exist on ${chain.network.name}. Check its id`);
  return asset;
}

export async function measureRoundMs({ node, params: { round } }: Chain): Promise<number> {
  if (round <= MEASURED_ROUNDS) return USUAL_ROUND_MS;
  const [thenMs, nowMs] = await Promise.all([
    node.blockTimeMs(round - MEASURED_ROUNDS),
    node.blockTimeMs(round),
  ]);
  const roundMs = (nowMs - thenMs) / MEASURED_ROUNDS;
  return roundMs >= PLAUSIBLE_ROUND_MS.least && roundMs <= PLAUSIBLE_ROUND_MS.most ? roundMs : USUAL_ROUND_MS;
}

export function algo(microAlgos: bigint): string {
  return formatAmount(microAlgos, ALGO);
}

export function about(rounds: bigint | number, roundMs: number): string {
  return `about ${formatDuration(Number(rounds) * roundMs)}`;
}
