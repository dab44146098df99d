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
  type Hex,
  type PublicClient,
} from "viem";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import type { Coin } from "../../keeper/core/settings.ts";
import { Refusal } from "../problem.ts";
import type { Connection } from "./connection.ts";
import { revertDataOf } from "./node.ts";

export interface Token extends Coin {
  address: Address;
}

export interface Registry extends Connection {
  address: Address;
  read: GetContractReturnType<typeof registryAbi, PublicClient>["read"];
  token: Token;
  /** Which release the registry says that it is. Only `verifyRegistry` checks that. */
  release: number;
}

export async function readRegistry(connection: Connection, address: Address): Promise<Registry> {
  const { read } = getContract({ address, abi: registryAbi, client: connection.client });
  const [token, release = 1n] = await Promise.all([
    unlessAbsent(read.feeToken()),
    unlessAbsent(read.getRelease()),
  ]);
  if (!token) {
    throw new Refusal(
      "NotARegistry",
      `${address} is not a registry on ${connection.chainName}. Check the address and the network`,
    );
  }
  return {
    ...connection,
    address,
    read,
    release: Number(release),
    token: await readToken(connection, token),
  };
}

export function insistOnUpdates({ release }: Registry, action: string): void {
  if (release < 2)
    throw new Refusal("NotInRelease", `this registry is of the first release, which cannot ${action}`);
}

/** ERC-20 makes a symbol and decimals optional. */
export async function readToken({ client, chainName }: Connection, address: Address): Promise<Token> {
  const { read } = getContract({ address, abi: erc20Abi, client });
  const [balance, symbol, decimals] = await Promise.all([
    unlessAbsent(read.balanceOf([address])),
    unlessAbsent(read.symbol()),
    unlessAbsent(read.decimals()),
  ]);
  if (balance === undefined)
    throw new Refusal("NotAToken", `${address} is not an ERC-20 token on ${chainName}`);
  const isWritable = /^\p{L}[\p{L}\d.]{0,15}$/u.test(symbol ?? "");
  return { address, symbol: symbol && isWritable ? symbol : "tokens", decimals: decimals ?? 0 };
}

/** When the running cycle ends, or ended. */
export async function readCycleEndSecs({ read }: Registry): Promise<bigint> {
  const [, startSecs, durationSecs] = await read.getCycleInfo();
  return startSecs + durationSecs;
}

type Writing = "nonpayable" | "payable";

export function registryCall<Name extends ContractFunctionName<typeof registryAbi, Writing>>(
  { address }: Registry,
  functionName: Name,
  ...args: ContractFunctionArgs<typeof registryAbi, Writing, Name> & readonly unknown[]
): { to: Address; data: Hex } {
  // The signature above has checked the arguments, which viem's types cannot see through a generic.
  return {
    to: address,
    data: encodeFunctionData({ abi: registryAbi, functionName, args } as EncodeFunctionDataParameters),
  };
}

/** Undefined if the contract has no such function. A node's fault is still thrown. */
export async function unlessAbsent<Value>(reading: Promise<Value>): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (error) {
    const isNodeFault =
      error instanceof BaseError && error.walk((cause) => cause instanceof CallExecutionError);
    if (isNodeFault && revertDataOf(error) === undefined) throw error;
    return undefined;
  }
}
