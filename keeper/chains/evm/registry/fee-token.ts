// The ERC-20 in which a registry takes its fees and pays its keepers' rewards.
import { type Address, encodeFunctionData, erc20Abi, getAddress, maxUint160, numberToHex } from "viem";
import { registryAbi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { getBalance } from "../node/queries.ts";
import { readWord } from "../node/views.ts";
import type { RegistryContext } from "./context.ts";
import type { FeeToken } from "./table.ts";

/** Reads what is not yet known of the token. Neither fact can change, so both are stored. */
export async function learnFeeToken(registry: RegistryContext): Promise<FeeToken | undefined> {
  const { seen } = registry.table;
  seen.feeToken ??= await readFeeToken(registry);
  if (seen.feeToken) seen.feeToken.isWrappedCoin ??= await isWrappedCoin(registry, seen.feeToken.address);
  return seen.feeToken;
}

async function readFeeToken({ address, reader }: RegistryContext): Promise<FeeToken | undefined> {
  const data = encodeFunctionData({ abi: registryAbi, functionName: "feeToken" });
  const [word] = await reader.node.all([readWord(address, data)]);
  return word && word <= maxUint160 ? { address: getAddress(numberToHex(word, { size: 20 })) } : undefined;
}

/** A wrapped coin has the coin's decimals, and holds a wei for every unit of its supply. */
async function isWrappedCoin(
  { reader, config }: RegistryContext,
  token: Address,
): Promise<boolean | undefined> {
  const [decimals, supply, backing] = await reader.node.all([
    readWord(token, encodeFunctionData({ abi: erc20Abi, functionName: "decimals" })),
    readWord(token, encodeFunctionData({ abi: erc20Abi, functionName: "totalSupply" })),
    getBalance(token),
  ]);
  if (supply === 0n) return undefined;
  return supply !== null && backing >= supply && decimals === BigInt(config.coin.decimals);
}
