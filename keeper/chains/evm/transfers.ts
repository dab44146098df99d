import { type Address, encodeFunctionData, erc20Abi } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import type { Transfers } from "../../core/ports/chain.ts";
import { getTokenBalance } from "./node/views.ts";
import { bid, ceilingOf, costOf } from "./pricing.ts";
import { TRANSFER_GAS } from "./simulation/gas-limit.ts";
import { simulateCalls } from "./simulation/simulate.ts";
import type { Call, Reader } from "./types.ts";

/** 0.01 of the coin pays for some hundreds of calls on a rollup, and for a few on Ethereum. */
const USUAL_RESERVE_WEI = 10n ** 16n;

export function evmTransfers(config: EvmConfig, reader: Reader): Transfers<Call> {
  return {
    reserve: { least: 0n, usual: USUAL_RESERVE_WEI },
    call,
    async tokenBalance(token) {
      const [balance] = await reader.node.all([getTokenBalance(token as Address, reader.heads.account)]);
      return balance ?? undefined;
    },
    async fee(to) {
      const { price } = await reader.heads.current();
      // Paying a contract, or a new account, can take more gas. A wallet that refuses the coin fails later.
      const [result] = await simulateCalls(reader, [call(to, 1n)]);
      const tx = { ...call(to, 0n), gas: result && "gas" in result ? result.gas : TRANSFER_GAS };
      return costOf({ ...tx, fees: bid(price, ceilingOf(tx, price, config)) }, price);
    },
  };
}

function call(to: string, amount: bigint, token?: string): Call {
  if (!token) return { to: to as Address, data: "0x", value: amount };
  const data = encodeFunctionData({ abi: erc20Abi, functionName: "transfer", args: [to as Address, amount] });
  return { to: token as Address, data, value: 0n, failsOnFalse: true };
}
