import { type Abi, type Address, encodeFunctionData, type Hex, slice } from "viem";

/** A contract call, as calldata or in viem's form. `signature` only names the call in messages. */
export type Call = { to: Address; value?: bigint } & (
  | { data?: Hex; signature?: string }
  | { abi: Abi; functionName: string; args?: readonly unknown[] }
);

export interface EncodedCall {
  to: Address;
  data: Hex;
  value: bigint;
  name: string;
}

export function encodeCall(call: Call): EncodedCall {
  const { to, value = 0n } = call;
  if ("abi" in call) return { to, value, data: encodeFunctionData(call), name: call.functionName };
  const { data = "0x", signature } = call;
  return { to, value, data, name: signature ?? (data === "0x" ? "a plain transfer" : slice(data, 0, 4)) };
}
