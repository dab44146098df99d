import type { Hex } from "viem";
import { callNode } from "../call-node.ts";
import { onCall, type RpcError, rewriteResult } from "../rpc-faults.ts";
import { EXECUTIONS, isOutOfGas, rewriteError, rewriteSimulatedGas, SEND } from "./calls.ts";
import { limitPool } from "./pool.ts";
import type { Profile } from "./profile.ts";
import { laggingBackend } from "./quirks.ts";

const MAX_GAS = 30_000_000n;
const asInternal = ({ message }: RpcError) => ({ code: -32603, message });

/**
 * Monad charges for the gas limit, and so reports the limit wherever other chains report the gas used.
 * Only the reports are imitated: anvil still takes from the balance what the call used.
 */
export const monad: Profile = {
  chainId: 143,
  apply(proxy, { url }) {
    laggingBackend(proxy, { every: 20, error: { code: -32602, message: "Block requested not found" } });
    rewriteSimulatedGas(proxy, (_used, { gas }) => BigInt(gas ?? MAX_GAS));
    const chargeLimit = async (receipt: { transactionHash: Hex } | null) => {
      if (!receipt) return null;
      const { gas } = await callNode<{ gas: Hex }>(url, "eth_getTransactionByHash", receipt.transactionHash);
      return { ...receipt, gasUsed: gas };
    };
    onCall(proxy, "eth_getTransactionReceipt", rewriteResult(chargeLimit));
    const outOfGas = (error: RpcError) =>
      isOutOfGas(error) ? { code: -32603, message: "out of gas" } : error;
    onCall(proxy, EXECUTIONS, rewriteError(outOfGas));
    onCall(proxy, SEND, rewriteError(asInternal));
    limitPool(proxy, { maxGas: MAX_GAS });
  },
};
