// The JSON-RPC shapes and rules that several profiles share.
import { type Hex, parseTransaction } from "viem";
import type { FaultProxy, Rule } from "../fault-proxy.ts";
import { type CallFault, onCall, type RpcCall, type RpcError, rpcError } from "../rpc-faults.ts";

export const SEND = "eth_sendRawTransaction";
/** The methods that run one message and report its failure as a JSON-RPC error. */
export const EXECUTIONS = ["eth_call", "eth_estimateGas"];

export interface Message {
  gas?: Hex;
  data?: Hex;
  input?: Hex;
}

/** The transaction in an `eth_sendRawTransaction`. A legacy one's gas price is both its fee cap and its tip. */
export function transactionIn(call: RpcCall) {
  const raw = call.params?.[0] as Hex;
  const transaction = parseTransaction(raw);
  const { gas = 0n, nonce = 0, data = "0x", gasPrice = 0n } = transaction;
  const { maxFeePerGas = gasPrice, maxPriorityFeePerGas = gasPrice } = transaction;
  return { ...transaction, raw, gas, nonce, data, maxFeePerGas, maxPriorityFeePerGas };
}

/** Changes the node's errors, and lets its results by. */
export function rewriteError(change: (error: RpcError) => RpcError): CallFault {
  return async (_call, forward) => {
    const outcome = await forward();
    return outcome.error ? { error: change(outcome.error) } : outcome;
  };
}

export function withoutMethods(proxy: FaultProxy, ...methods: string[]): Rule {
  return onCall(proxy, methods, rpcError(-32601, "Method not found"));
}

/** Replaces the `gasUsed` of each call in an `eth_simulateV1`. */
export function rewriteSimulatedGas(
  proxy: FaultProxy,
  change: (used: bigint, message: Message) => bigint,
): Rule {
  return onCall(proxy, "eth_simulateV1", async (call, forward) => {
    const outcome = await forward();
    const { blockStateCalls } = (call.params?.[0] ?? {}) as { blockStateCalls: { calls: Message[] }[] };
    for (const [height, block] of ((outcome.result ?? []) as { calls: { gasUsed: Hex }[] }[]).entries()) {
      for (const [index, run] of block.calls.entries()) {
        const message = blockStateCalls[height]?.calls[index] ?? {};
        run.gasUsed = `0x${change(BigInt(run.gasUsed), message).toString(16)}`;
      }
    }
    return outcome;
  });
}

export const isRevert = (error: RpcError) => error.code === 3 || /^execution reverted/i.test(error.message);
export const isOutOfGas = (error: RpcError) => /out ?of ?gas|gas required exceeds/i.test(error.message);
export const lacksFunds = (error: RpcError) => /insufficient funds|out ?of ?funds/i.test(error.message);
