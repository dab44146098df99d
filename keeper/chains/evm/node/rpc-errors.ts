// What a JSON-RPC error means. Clients agree on few codes, so the message counts too. Revert data outranks
// both, because a contract chooses its own revert message and could imitate a node's.
import type { Hex } from "viem";
import { bytes, type RpcError } from "./replies.ts";

const EXECUTION_REVERTED = 3;
const INVALID_REQUEST = -32600;
const INTERNAL_ERROR = -32603;
const BATCH_TOO_LARGE = -32014;
const THROTTLED_CODES = [429, -32005, -32007, -32016, -32029, -32090];
const UNSUPPORTED_CODES = [INVALID_REQUEST, -32601, -32602, -32004];

const THROTTLED = /rate.?limit|too many requests|request limit|quota|capacity|compute units|try again/i;
/** Besu and some providers use a throttling code for a fault in the call itself, such as its gas or its range. */
const ABOUT_THE_CALL = /\bgas\b|\bfee\b|nonce|upfront|sender|\brange\b|\bresults\b|response size/i;
const UNSUPPORTED =
  /unsupported|not (supported|allowed|whitelisted|implemented)|method.*not|too many (arg|param)/i;
const NODE_TROUBLE =
  /^$|^(internal|server|unknown)( server)? error\.?$|timeout|timed out|deadline|unavailable|upstream|gateway|connection|no (healthy|backends?)/i;
const BEHIND = /(header|block)( requested)? not found|unknown block|header for hash not found/i;
const REVERTED = /^(execution )?revert|vm execution error/i;
/** The EVM stopped the call. These messages mean that under any code, since no node describes itself so. */
const HALTED = new RegExp(
  [
    // anvil, reth, Frontier and Hardhat
    "^EVM error|VM Exception|^(Error: )?Transaction reverted",
    // geth, and the clients that copy its messages
    "out of ?gas|invalid (opcode|jump)|stack (under|over)flow|stack limit reached|intrinsic gas",
    "gas required exceeds|return data out of bounds|gas uint64 overflow|write protection|max call depth",
    // Besu
    "could not be completed due to an exception|bad instruction|insufficient_gas",
  ].join("|"),
  "i",
);

/** The revert data, if the error says that the call ran and failed. */
export function revertDataOf(error: RpcError): Hex | undefined {
  const data = dataOf(error);
  if (data !== undefined && data !== "0x") return data;
  if (HALTED.test(error.message)) return "0x";
  if (soundsThrottled(error)) return undefined;
  if (error.code === EXECUTION_REVERTED) return "0x";
  // Some gateways call their own failures reverts. A real revert under that code has a data field.
  const isCredible = error.code !== INTERNAL_ERROR || data !== undefined;
  return isCredible && REVERTED.test(error.message) ? "0x" : undefined;
}

/** Whether waiting will help. A message that also claims a revert may be the contract's, so it is not waited on. */
export function isThrottled(error: RpcError): boolean {
  return soundsThrottled(error) && !REVERTED.test(error.message) && revertDataOf(error) === undefined;
}

/** The node does not have the block yet, as when a provider's backends are a block apart. */
export function isBehind(error: RpcError): boolean {
  return BEHIND.test(error.message) && revertDataOf(error) === undefined;
}

/** The error is about the node or the way to it, and says nothing about the call. */
export function isNodeTrouble(error: RpcError): boolean {
  return NODE_TROUBLE.test(error.message);
}

/** The node does not have this method, or does not take these parameters. */
export function isUnsupported(error: RpcError): boolean {
  if (soundsThrottled(error) || isBehind(error) || lacksFunds(error)) return false;
  if (revertDataOf(error) !== undefined) return false;
  return UNSUPPORTED_CODES.includes(error.code) || UNSUPPORTED.test(error.message);
}

export function lacksFunds(error: RpcError): boolean {
  const saysSo = /insufficient (funds|balance)|out ?of ?funds?|upfront cost exceeds/i.test(error.message);
  return saysSo && (dataOf(error) ?? "0x") === "0x";
}

/** The error says in so many words that the batch is too large. */
export function refusesBatch(error: RpcError): boolean {
  if (revertDataOf(error) !== undefined || THROTTLED.test(error.message)) return false;
  return error.code === BATCH_TOO_LARGE || /batch|response (is )?too (large|big)/i.test(error.message);
}

/** A node that takes no batch at all answers one with this error. */
export function isInvalidRequest(error: RpcError): boolean {
  return error.code === INVALID_REQUEST && !soundsThrottled(error);
}

function soundsThrottled({ code, message }: RpcError): boolean {
  if (/block range|more than \d+ results/i.test(message)) return false;
  return THROTTLED.test(message) || (THROTTLED_CODES.includes(code) && !ABOUT_THE_CALL.test(message));
}

/** Hardhat nests the data, Nethermind puts a word before it, and older Frontier nodes leave out the `0x`. */
function dataOf({ data }: RpcError): Hex | undefined {
  const inner = data instanceof Object && "data" in data ? data.data : data;
  if (typeof inner !== "string") return undefined;
  return bytes.safeParse(inner.replace(/^Reverted /, "").replace(/^(?=[0-9a-f]{72})/i, "0x")).data;
}
