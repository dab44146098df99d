import { type Account, type Chain, type Client, encodeFunctionData, type Transport } from "viem";
import { estimateGas, getBlock, getChainId, getGasPrice } from "viem/actions";
import { registryAbi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { max } from "../../../core/bigints.ts";
import { dataFeeQuote } from "../node/fee-queries.ts";
import { dataFee, priceOf } from "../pricing.ts";
import { TRANSFER_GAS } from "../simulation/gas-limit.ts";
import { traitsOf } from "../traits.ts";
import type { Market } from "./defaults.ts";

export type Deployer = Client<Transport, Chain | undefined, Account>;

const ONE_RUN = encodeFunctionData({ abi: registryAbi, functionName: "execute", args: [[1n]] });

/** What a keeper would pay on this chain now. */
export async function readMarket(client: Deployer): Promise<Market> {
  const [chainId, gasPrice, block, dataFeePerByte] = await Promise.all([
    getChainId(client),
    getGasPrice(client),
    getBlock(client),
    readDataFeePerByte(client),
  ]);
  const { minTip, dataFeeAsGas } = traitsOf(chainId);
  const price = priceOf({ baseFee: block.baseFeePerGas, gasPrice, tip: null, dataFeePerByte }, { minTip });
  // Where data is charged for in gas, it is what sending that data to a plain account adds.
  const { address } = client.account;
  const gas = dataFeeAsGas ? await estimateGas(client, { account: address, to: address, data: ONE_RUN }) : 0n;
  const dataGas = max(0n, gas - TRANSFER_GAS);
  return {
    gasPrice: price.gasPrice,
    tip: price.tip,
    dataFee: dataFee(price, ONE_RUN) + dataGas * price.gasPrice,
  };
}

async function readDataFeePerByte(client: Deployer): Promise<bigint> {
  const { method, params, read } = dataFeeQuote();
  const quote = read(await client.request({ method, params } as Parameters<Deployer["request"]>[0]));
  return typeof quote === "bigint" ? quote : 0n;
}
