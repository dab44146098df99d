// The three ways in which a contract says whether it wants calling.
import {
  type Address,
  decodeAbiParameters,
  encodeFunctionData,
  type Hex,
  hexToString,
  parseAbi,
  parseAbiParameters,
  size,
  slice,
  zeroAddress,
} from "viem";
import type { EvmAction } from "../../../config/types.ts";
import type { UnsentFailure } from "../../../core/ports/work.ts";
import type { Outcome, Revert } from "../node/queries.ts";
import type { Check } from "../simulation/checks.ts";

export type Answer =
  { send: { to: Address; data: Hex } } | { note: string | undefined } | { failure: UnsentFailure };

const AUTOMATION = parseAbi([
  "function checkUpkeep(bytes checkData)",
  "function performUpkeep(bytes performData)",
]);
const BOOL = parseAbiParameters("bool");
const BOOL_AND_BYTES = parseAbiParameters("bool, bytes");
/** More than a pool takes in a transaction, and so more than any payload. */
const MAX_ANSWER_BYTES = 128 * 1_024;
const READABLE = /^[^\p{C}\uFFFD]+$/u;

/** Nothing, for a job that has no condition. */
export function checkOf(action: EvmAction, keeper: Address): Check | undefined {
  switch (action.kind) {
    case "call":
      return action.when && { ...action.when, from: action.when.from ?? keeper };
    case "upkeep": {
      const data = encodeFunctionData({
        abi: AUTOMATION,
        functionName: "checkUpkeep",
        args: [action.checkData],
      });
      // Chainlink's `cannotExecute` lets no other origin in.
      return { from: zeroAddress, to: action.to, data, revertIsFalse: false };
    }
    case "resolver":
      return { ...action.resolver, from: keeper, revertIsFalse: false };
  }
}

export function decide(action: EvmAction, check: Check, outcome: Outcome): Answer {
  if ("reverted" in outcome) {
    if (check.revertIsFalse && !ranOutOfGas(outcome)) {
      return { note: outcome.reason };
    }
    return {
      failure: { kind: "check_failed", cause: "target", reason: `its check failed: ${outcome.reason}` },
    };
  }
  const answer = decodeAnswer(outcome.returned, action.kind !== "call");
  if (!answer)
    return {
      failure: {
        kind: "check_failed",
        cause: "task",
        reason: whyUnreadable(action, check, outcome.returned),
      },
    };
  const [needed, payload = "0x"] = answer;
  if (!needed) return { note: action.kind === "resolver" ? noteOf(payload) : undefined };
  return callFor(action, payload);
}

function callFor(action: EvmAction, payload: Hex): Answer {
  switch (action.kind) {
    case "call":
      return { send: action.call };
    case "upkeep": {
      const data = encodeFunctionData({ abi: AUTOMATION, functionName: "performUpkeep", args: [payload] });
      return { send: { to: action.to, data } };
    }
    case "resolver": {
      // The resolver chooses the calldata, so the config's one function is all that keeps it from `transfer`.
      const selector = payload.slice(0, 10);
      if (selector === action.selector) return { send: { to: action.to, data: payload } };
      const reason = `its resolver asked for ${selector}, but the job may call only ${action.signature}`;
      return { failure: { kind: "check_failed", cause: "target", reason } };
    }
  }
}

/** With no revert data, the reason is the node's own words. */
function ranOutOfGas({ reverted, reason }: Revert): boolean {
  return reverted === "0x" && /out ?of ?gas/i.test(reason);
}

function decodeAnswer(returned: Hex, hasPayload: boolean): readonly [boolean, Hex?] | undefined {
  if (size(returned) > MAX_ANSWER_BYTES || !/^0x0{63}[01]/.test(returned)) return undefined;
  try {
    return hasPayload ? decodeAbiParameters(BOOL_AND_BYTES, returned) : decodeAbiParameters(BOOL, returned);
  } catch {
    return undefined;
  }
}

function whyUnreadable(action: EvmAction, { to }: Check, returned: Hex): string {
  if (returned === "0x")
    return `its check returned nothing. Is there a contract at ${to}, with that function?`;
  const expected = action.kind === "call" ? "a bool" : "(bool, bytes)";
  return `its check must return ${expected}, but returned ${size(returned)} bytes that begin ${slice(returned, 0, 32)}`;
}

/** When a resolver says no, its payload is often the reason, as plain or ABI-encoded text. */
function noteOf(payload: Hex): string | undefined {
  const encoded = /^0x0{62}20.{64}(.+)$/.exec(payload)?.[1];
  const text = hexToString(encoded ? `0x${encoded}` : payload).replace(/\0+$/, "");
  return READABLE.test(text) ? text : undefined;
}
