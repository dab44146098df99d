import { onCall, type RpcError } from "../rpc-faults.ts";
import { EXECUTIONS, lacksFunds, rewriteError, SEND } from "./calls.ts";
import { limitPool } from "./pool.ts";
import type { Profile } from "./profile.ts";

/** Besu, and so Linea, gives two everyday errors the codes that elsewhere mean "unsupported" and "throttled". */
export const besu: Profile = {
  chainId: 59144,
  apply(proxy) {
    onCall(proxy, [...EXECUTIONS, "eth_simulateV1", "eth_createAccessList", SEND], rewriteError(asBesuSays));
    limitPool(proxy, { maxGas: 2n ** 24n });
  },
};

function asBesuSays(error: RpcError): RpcError {
  if (lacksFunds(error)) return { code: -32004, message: "Upfront cost exceeds account balance" };
  if (/gas limit too high|gas too high|exceeds block gas limit/i.test(error.message)) {
    return { code: -32005, message: "Transaction gas limit exceeds block gas limit" };
  }
  return error;
}
