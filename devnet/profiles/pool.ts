// What a real transaction pool refuses and anvil's accepts, in geth's words.
import {
  formatEther,
  type Hex,
  parseEther,
  recoverTransactionAddress,
  size,
  type TransactionSerialized,
} from "viem";
import type { FaultProxy, Rule } from "../fault-proxy.ts";
import { onCall } from "../rpc-faults.ts";
import { SEND, transactionIn } from "./calls.ts";

export interface PoolLimits {
  /** The most that gas limit × fee cap may come to. */
  feeCapWei?: bigint;
  maxGas?: bigint;
  /** The floor is enforced, while the tip that the node suggests stays as it was. */
  minTipWei?: bigint;
  maxBytes?: number;
  /** How many unmined transactions one account may have. A full geth pool keeps 16. */
  accountSlots?: number;
}

export const GETH_POOL = { feeCapWei: parseEther("1"), maxGas: 2n ** 24n, maxBytes: 131_072 };

export function limitPool(proxy: FaultProxy, limits: PoolLimits): Rule {
  return onCall(proxy, SEND, async (call, forward) => {
    const transaction = transactionIn(call);
    const message = refusalOf(transaction, limits);
    if (message) return { error: { code: -32000, message } };
    if (limits.accountSlots === undefined) return forward();
    const from = await recoverTransactionAddress({
      serializedTransaction: transaction.raw as TransactionSerialized,
    });
    const { result } = await forward({ method: "eth_getTransactionCount", params: [from, "latest"] });
    const isFull = transaction.nonce >= Number(result as Hex) + limits.accountSlots;
    return isFull ? { error: { code: -32000, message: "txpool is full" } } : forward();
  });
}

function refusalOf(transaction: ReturnType<typeof transactionIn>, limits: PoolLimits): string | undefined {
  const { raw, gas, maxFeePerGas, maxPriorityFeePerGas: tip } = transaction;
  const { feeCapWei, maxGas, minTipWei = 0n, maxBytes } = limits;
  const ether = (wei: bigint) => `${Number(formatEther(wei)).toFixed(2)} ether`;
  if (feeCapWei && gas * maxFeePerGas > feeCapWei) {
    return `tx fee (${ether(gas * maxFeePerGas)}) exceeds the configured cap (${ether(feeCapWei)})`;
  }
  if (maxBytes && size(raw) > maxBytes)
    return `oversized data: transaction size ${size(raw)}, limit ${maxBytes}`;
  if (maxGas && gas > maxGas) return `transaction gas limit too high (cap: ${maxGas}, tx: ${gas})`;
  if (tip < minTipWei)
    return `transaction gas price below minimum: gas tip cap ${tip}, minimum needed ${minTipWei}`;
  return undefined;
}
