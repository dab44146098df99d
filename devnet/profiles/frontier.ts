import { onCall, type RpcError } from "../rpc-faults.ts";
import { EXECUTIONS, isOutOfGas, isRevert, rewriteError, withoutMethods } from "./calls.ts";
import type { Profile } from "./profile.ts";

const INTERNAL_ERROR = -32603;

/** Frontier, the EVM of Moonbeam and Astar, reports every failed call as an internal error of the node's. */
export const frontier: Profile = {
  chainId: 1284,
  apply(proxy) {
    // With no `eth_simulateV1`, each revert reaches the keeper as one of these errors.
    withoutMethods(proxy, "eth_simulateV1", "eth_createAccessList");
    onCall(proxy, EXECUTIONS, rewriteError(asFrontierSays));
  },
};

function asFrontierSays(error: RpcError): RpcError {
  if (isOutOfGas(error)) return { code: INTERNAL_ERROR, message: "out of gas" };
  if (!isRevert(error)) return error;
  const reason = /^execution reverted: (?!custom error)(.+)/.exec(error.message)?.[1];
  const message = `VM Exception while processing transaction: revert${reason ? ` ${reason}` : ""}`;
  return { code: INTERNAL_ERROR, message, data: error.data ?? "0x" };
}
