import { Buffer } from "node:buffer";
import { stringify } from "devalue";
import {
  type Abi,
  type AbiFunction,
  type Address,
  encodeFunctionData,
  getAddress,
  type Hex,
  isAddress,
  prepareEncodeFunctionData,
  toFunctionSignature,
} from "viem";
import { isTable } from "../config/document.ts";
import { messageOf } from "../core/errors.ts";
import type { ChainKind } from "./define-job.ts";
import { CodeError, MAX_CALLS, MAX_CALLS_BYTES } from "./limits.ts";

export interface EncodedEvmCall {
  to: Address;
  data: Hex;
  value: bigint;
  /** The function, for the message if `allow` refuses the call. */
  signature?: string;
  /** The errors of the call's ABI, which name a revert. */
  abi?: unknown;
}

/** The errors of an ABI are stored with each call, so those of a very large ABI are left out. */
const MAX_ERRORS_BYTES = 64 * 1024;

const EVM_CALL_KEYS = ["to", "abi", "functionName", "args", "data", "value"];

/** Checks what the code returned, and copies its calls as plain data. An empty list of calls is a skip. */
export function readResult(result: unknown, chain: ChainKind): { calls: unknown[] } | { skip: string } {
  const { calls, skip } = isTable(result) ? result : ({} as Record<string, unknown>);
  if (typeof skip === "string" && calls === undefined) return { skip };
  if (!Array.isArray(calls) || skip !== undefined) {
    throw new CodeError('it must return either { calls: [ … ] } or { skip: "the reason" }');
  }
  if (calls.length === 0) return { skip: "no calls" };
  if (calls.length > MAX_CALLS[chain]) {
    throw new CodeError(
      `it returned ${calls.length} calls, and the limit is ${MAX_CALLS[chain]}. Leave the rest for the next run`,
    );
  }
  const copies = Array.from(calls, (call, index) => {
    try {
      if (!isTable(call)) throw new Error("it is not an object");
      return chain === "evm" ? encodeEvmCall(call, MAX_ERRORS_BYTES / calls.length) : plainData(call);
    } catch (error) {
      throw new CodeError(`calls[${index}]: ${messageOf(error)}`);
    }
  });
  const bytes = Buffer.byteLength(stringify(copies));
  if (bytes > MAX_CALLS_BYTES) {
    throw new CodeError(`its calls take ${bytes} bytes, and the limit is ${MAX_CALLS_BYTES}`);
  }
  return { calls: copies };
}

function encodeEvmCall(call: Record<string, unknown>, maxErrorsBytes: number): EncodedEvmCall {
  const { to, abi, functionName, args, data = "0x", value = 0n } = call;
  // A misspelt `functionName` or `data` would otherwise make a call with no calldata.
  const unknownKey = Object.keys(call).find((key) => !EVM_CALL_KEYS.includes(key));
  if (unknownKey) throw new Error(`${unknownKey} is not one of a call's keys: ${EVM_CALL_KEYS.join(", ")}`);
  if (typeof to !== "string" || !isAddress(to)) {
    throw new Error(`to is ${String(to)}, which is not an address, or has a wrong checksum`);
  }
  const isWei = typeof value === "bigint" || typeof value === "string" || Number.isSafeInteger(value);
  if (!isWei || !/^\d{1,77}$/.test(String(value))) throw new Error("value must be a whole number of wei");
  const target = { to: getAddress(to), value: BigInt(String(value)) };

  if ((abi ?? functionName ?? args) === undefined) {
    if (typeof data !== "string" || !/^0x([\da-f]{2})*$/i.test(data))
      throw new Error("data must be 0x and whole bytes");
    return { ...target, data: data.toLowerCase() as Hex };
  }
  if (!Array.isArray(abi) || typeof functionName !== "string" || call.data !== undefined) {
    throw new Error("give either abi, functionName and args, or data");
  }
  const named = { abi: abi as Abi, functionName, args: args as unknown[] };
  const [chosen] = prepareEncodeFunctionData(named).abi;
  const errors = named.abi.filter(({ type }) => type === "error");
  const keepsErrors = errors.length > 0 && JSON.stringify(errors).length <= maxErrorsBytes;
  return {
    ...target,
    data: encodeFunctionData(named),
    signature: toFunctionSignature(chosen as AbiFunction),
    ...(keepsErrors && { abi: plainData(errors) }),
  };
}

function plainData(value: unknown): unknown {
  if (typeof value === "function" || typeof value === "symbol")
    throw new Error(`a ${typeof value} is not data`);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (Array.isArray(value)) return Array.from(value, plainData);
  if ([Object.prototype, null].includes(Object.getPrototypeOf(value))) {
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.fromEntries(entries.map(([key, item]) => [key, plainData(item)]));
  }
  // The code has its own copy of algosdk, so `instanceof Address` would be false.
  if ("publicKey" in value) return String(value);
  throw new Error(`a ${value.constructor.name} is not plain data. Return { to, call, args } or { transfer }`);
}
