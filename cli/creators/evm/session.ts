// Opens the library's client from the config and the command's options.
import { type Client, createClient } from "viem";
import { transportOf } from "../../../clients/evm/connection.ts";
import { openRegistry, type RegistryClient } from "../../../clients/evm/index.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import type { EvmConfig } from "../../../keeper/config/types.ts";
import { chooseNetwork, readConfig } from "../../support/config.ts";
import { evmCreator } from "../../support/creator.ts";
import { printProgress } from "../../support/output.ts";
import { registryOf } from "../network.ts";
import type { RegistryOptions } from "../options.ts";
import { connect } from "./node.ts";

export interface Chain {
  network: EvmConfig;
  client: Client;
}

export interface Session {
  network: EvmConfig;
  registry: RegistryClient;
}

export async function openChain(options: RegistryOptions): Promise<Chain> {
  const network = chooseNetwork(readConfig(options).config, options.network, "evm");
  return { network, client: await connect(network) };
}

export async function withSigner(options: RegistryOptions, { network, client }: Chain): Promise<Chain> {
  const account = await evmCreator(options, network);
  const { chain, pollingInterval } = client;
  const transport = transportOf(client);
  return { network, client: createClient({ account, chain, pollingInterval, transport }) };
}

export async function openToRead(options: RegistryOptions): Promise<Session> {
  return sessionOn(options, await openChain(options));
}

export async function openToSign(options: RegistryOptions): Promise<Session> {
  return sessionOn(options, await withSigner(options, await openChain(options)));
}

async function sessionOn(options: RegistryOptions, { network, client }: Chain): Promise<Session> {
  const address = registryOf(options, network, readEvmAddress);
  return { network, registry: await openRegistry({ client, address, onProgress: printProgress }) };
}
