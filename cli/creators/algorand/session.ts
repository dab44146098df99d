// Opens the library's client from the config and the command's options.
import type { Algodv2 } from "algosdk";
import { openRegistry, type RegistryClient } from "../../../clients/algorand/index.ts";
import { readAccount } from "../../../clients/algorand/node.ts";
import type { AlgorandConfig } from "../../../keeper/config/types.ts";
import { readInteger } from "../../../keeper/config/values.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { MAX_UINT64 } from "../../../keeper/core/bigints.ts";
import { chooseNetwork, readConfig } from "../../support/config.ts";
import { type AlgorandAccount, algorandCreator } from "../../support/creator.ts";
import { printProgress } from "../../support/output.ts";
import { registryOf } from "../network.ts";
import type { RegistryOptions } from "../options.ts";
import { connect } from "./node.ts";

/** A chain, with or without its signer, is also the options that the library's functions take. */
export interface Chain {
  network: AlgorandConfig;
  algod: Algodv2;
  onProgress(message: string): void;
}

export interface Session {
  network: AlgorandConfig;
  registry: RegistryClient;
}

export async function openChain(options: RegistryOptions): Promise<Chain> {
  const network = chooseNetwork(readConfig(options).config, options.network, "algorand");
  return { network, algod: await connect(network), onProgress: printProgress };
}

export async function openToRead(options: RegistryOptions): Promise<Session> {
  return sessionOn(options, await openChain(options));
}

export async function openToSign(options: RegistryOptions): Promise<Session> {
  return sessionOn(options, await asCreator(options, await openChain(options)));
}

export async function asCreator(options: RegistryOptions, chain: Chain): Promise<Chain & AlgorandAccount> {
  return withAccount(chain, await algorandCreator(options, chain.network));
}

/** A simulation accepts any signer, so a key that cannot sign for the account is caught here. */
export async function withAccount(chain: Chain, account: AlgorandAccount): Promise<Chain & AlgorandAccount> {
  const { sender, authorizer } = account;
  const { rekeyedTo = sender } = await readAccount(chain.algod, sender);
  if (rekeyedTo === authorizer) return { ...chain, ...account };
  const state = rekeyedTo === sender ? "has not been rekeyed" : `is rekeyed to ${rekeyedTo}`;
  throw new BadInput(`${sender} ${state}, so the key of ${authorizer} cannot sign for it`);
}

/** Reads the id of an app or an asset. */
export function readId(text: string): bigint {
  return readInteger(text, 1n, MAX_UINT64);
}

async function sessionOn(options: RegistryOptions, chain: Chain): Promise<Session> {
  const { network } = chain;
  return { network, registry: await openRegistry({ ...chain, appId: registryOf(options, network, readId) }) };
}
