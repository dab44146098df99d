import {
  type Address,
  BaseError,
  CallExecutionError,
  type ContractFunctionArgs,
  type ContractFunctionName,
  type EncodeFunctionDataParameters,
  encodeFunctionData,
  erc20Abi,
  type GetContractReturnType,
  getContract,
  type PublicClient,
} from "viem";
import { type PrivateKeyAccount, privateKeyToAccount } from "viem/accounts";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { readEvmAddress, readPrivateKey } from "../../../keeper/config/evm/values.ts";
import type { EvmConfig } from "../../../keeper/config/types.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import type { Coin } from "../../../keeper/core/settings.ts";
import { chooseNetwork, readConfig } from "../../support/config.ts";
import { creatorKey, registryOf } from "../network.ts";
import type { RegistryOptions } from "../options.ts";
import { connect, type Head, readHead, revertDataOf } from "./node.ts";

export interface Chain {
  network: EvmConfig;
  client: PublicClient;
  head: Head;
}

export interface Token extends Coin {
  address: Address;
}

export interface Registry extends Chain {
  address: Address;
  read: GetContractReturnType<typeof registryAbi, PublicClient>["read"];
  token: Token;
}

export interface Signer {
  account: PrivateKeyAccount;
}

export async function openChain(options: RegistryOptions): Promise<Chain> {
  const network = chooseNetwork(readConfig(options).config, options.network, "evm");
  const client = await connect(network);
  return { network, client, head: await readHead(client) };
}

export async function openRegistry(options: RegistryOptions): Promise<Registry> {
  const chain = await openChain(options);
  const address = registryOf(options, chain.network, readEvmAddress);
  const { read } = getContract({ address, abi: registryAbi, client: chain.client });
  const token = await unlessAbsent(read.feeToken());
  if (!token)
    throw new BadInput(
      `${address} is not a registry on ${chain.network.name}. Check the address and the network`,
    );
  return { ...chain, address, read, token: await readToken(chain, token) };
}

export async function openToSign(options: RegistryOptions): Promise<Registry & Signer> {
  return withSigner(options, await openRegistry(options));
}

export function withSigner<Opened extends Chain>(options: RegistryOptions, opened: Opened): Opened & Signer {
  return { ...opened, account: privateKeyToAccount(creatorKey(options, opened.network, readPrivateKey)) };
}

/** ERC-20 makes a symbol and decimals optional. */
export async function readToken({ client, network }: Chain, address: Address): Promise<Token> {
  const { read } = getContract({ address, abi: erc20Abi, client });
  const [balance, symbol, decimals] = await Promise.all([
    unlessAbsent(read.balanceOf([address])),
    unlessAbsent(read.symbol()),
    unlessAbsent(read.decimals()),
  ]);
  if (balance === undefined) throw new BadInput(`${address} is not an ERC-20 token on ${network.name}`);
  const isWritable = /^\p{L}[\p{L}\d.]{0,15}$/u.test(symbol ?? "");
  return { address, symbol: symbol && isWritable ? symbol : "tokens", decimals: decimals ?? 0 };
}

type Writing = "nonpayable" | "payable";

export function registryCall<Name extends ContractFunctionName<typeof registryAbi, Writing>>(
  { address }: Registry,
  functionName: Name,
  ...args: ContractFunctionArgs<typeof registryAbi, Writing, Name> & readonly unknown[]
) {
  // The signature above has checked the arguments, which viem's types cannot see through a generic.
  return {
    to: address,
    data: encodeFunctionData({ abi: registryAbi, functionName, args } as EncodeFunctionDataParameters),
  };
}

/** Undefined if the contract has no such function. A node's fault is still thrown. */
async function unlessAbsent<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (error) {
    const isNodeFault =
      error instanceof BaseError && error.walk((cause) => cause instanceof CallExecutionError);
    if (isNodeFault && revertDataOf(error) === undefined) throw error;
    return undefined;
  }
}
