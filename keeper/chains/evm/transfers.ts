import type { Address } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import type { Transfers } from "../../core/ports/chain.ts";
import { bid, ceilingOf, costOf } from "./pricing.ts";
import { simulateCalls, TRANSFER_GAS } from "./simulation/simulate.ts";
import type { Call, Reader } from "./types.ts";

/** 0.01 of the coin: some hundreds of calls on a rollup, and a few on Ethereum. */
const USUAL_RESERVE_WEI = 10n ** 16n;

export function evmTransfers(config: EvmConfig, reader: Reader): Transfers<Call> {
  const call = (to: string, value: bigint): Call => ({ to: to as Address, data: "0x", value });
  return {
    reserve: { least: 0n, usual: USUAL_RESERVE_WEI },
    call,
    async fee(to) {
      const { price } = await reader.heads.current();
      // A wallet that is a contract takes more gas than an account. One that refuses fails in simulation.
      const [result] = await simulateCalls(reader, [call(to, 1n)]);
      const tx = { ...call(to, 0n), gas: result && "gas" in result ? result.gas : TRANSFER_GAS };
      return costOf({ ...tx, fees: bid(price, ceilingOf(tx, price, config)) }, price);
    },
  };
}
