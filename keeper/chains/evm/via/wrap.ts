import { concatHex, encodeFunctionData, encodePacked, type Hex, size } from "viem";
import type { Via } from "../../../config/types.ts";
import type { Route } from "../simulation/chain-memory.ts";
import type { FollowingCall } from "../types.ts";
import { GELATO_PROXY, MULTI_SEND, OPERATION, ROLES, SAFE } from "./contracts.ts";

type InnerCall = Pick<FollowingCall, "to" | "data" | "value">;

/**
 * The keeper's calls that make `via` run these ones: one for them all if it can batch, and otherwise one for each.
 * They carry no coin, because the contract pays an inner call's value from its own balance.
 */
export function wrapCalls(calls: FollowingCall[], via: Via, { caller, multiSend }: Route): FollowingCall[] {
  const wrapper = (inner: FollowingCall[], data: Hex): FollowingCall => ({
    to: via.address,
    data,
    value: 0n,
    gasLimit: inner[0]?.gasLimit,
    wraps: { via, caller, calls: inner.map(({ gasLimit: _, ...call }) => call) },
  });
  if (calls.length > 1 && via.kind === "gelato_proxy") return [wrapper(calls, batchForProxy(calls))];
  if (calls.length > 1 && multiSend) {
    const batch = { to: multiSend, data: batchForSafe(calls), value: 0n };
    return [wrapper(calls, encodeThrough(via, batch, OPERATION.delegateCall))];
  }
  return calls.map((call) => wrapper([call], encodeThrough(via, call)));
}

export function encodeThrough(via: Via, { to, data, value }: InnerCall, operation = OPERATION.call): Hex {
  switch (via.kind) {
    case "safe": {
      const functionName = "execTransactionFromModuleReturnData";
      return encodeFunctionData({ abi: SAFE, functionName, args: [to, value, data, operation] });
    }
    case "roles": {
      // The modifier is told to revert if the inner call fails, so that a node can estimate the gas.
      const args = [to, value, data, operation, via.role, true] as const;
      return encodeFunctionData({ abi: ROLES, functionName: "execTransactionWithRoleReturnData", args });
    }
    case "gelato_proxy":
      return encodeFunctionData({ abi: GELATO_PROXY, functionName: "executeCall", args: [to, data, value] });
  }
}

function batchForSafe(calls: InnerCall[]): Hex {
  const packed = calls.map(({ to, data, value }) =>
    encodePacked(
      ["uint8", "address", "uint256", "uint256", "bytes"],
      [OPERATION.call, to, value, BigInt(size(data)), data],
    ),
  );
  return encodeFunctionData({ abi: MULTI_SEND, args: [concatHex(packed)] });
}

function batchForProxy(calls: InnerCall[]): Hex {
  return encodeFunctionData({
    abi: GELATO_PROXY,
    functionName: "batchExecuteCall",
    args: [calls.map(({ to }) => to), calls.map(({ data }) => data), calls.map(({ value }) => value)],
  });
}
