// Asking a contract whether it wants to be called, and reading its answer.

import type { Abi } from "viem";
import {
  type Address,
  decodeAbiParameters,
  type Hex,
  hexToString,
  parseAbiParameters,
  size,
  slice,
} from "viem";
import type { CallTemplate, When } from "../../../config/types.ts";
import type { Cause } from "../../../core/ports/work.ts";
import type { Outcome, Revert } from "../node/queries.ts";
import { revertReason } from "../revert-reason.ts";
import type { Check } from "../simulation/checks.ts";
import type { Condition } from "./action.ts";

export type Answer =
  | { kind: "true"; payload: Hex }
  | { kind: "false"; note?: string }
  | { kind: "failed"; cause: Cause; reason: string };

type AnswerForm = Pick<Condition, "hasPayload" | "explainsFalse">;

const BOOL = parseAbiParameters("bool");
const BOOL_AND_BYTES = parseAbiParameters("bool, bytes");
/** A node's pool takes no transaction this large, so no longer answer could hold a usable payload. */
const MAX_ANSWER_BYTES = 128 * 1_024;
const READABLE = /^[^\p{C}\uFFFD]+$/u;

export function whenCondition(when: When | undefined, caller: Address): Condition | undefined {
  if (!when) return undefined;
  const check = checkOf(when, when.from ?? caller, when.revertIsFalse);
  return { signature: when.signature, hasPayload: false, check };
}

export function checkOf({ to, data, fields }: CallTemplate, from: Address, revertIsFalse = false) {
  const check: Check = { from, to, data, revertIsFalse };
  const filled: Condition["check"] = fields ? (input) => ({ ...check, data: fields.encode(input) }) : check;
  return filled;
}

export function readAnswer(condition: AnswerForm, check: Check, outcome: Outcome, errors?: Abi): Answer {
  if ("reverted" in outcome) {
    const reason = outcome.reverted === "0x" ? outcome.reason : revertReason(outcome.reverted, errors);
    if (check.revertIsFalse && !ranOutOfGas(outcome)) return { kind: "false", note: reason };
    return { kind: "failed", cause: "target", reason: `its check failed: ${reason}` };
  }
  const answer = decodeAnswer(outcome.returned, condition.hasPayload);
  if (!answer) {
    return { kind: "failed", cause: "task", reason: whyUnreadable(condition, check, outcome.returned) };
  }
  const [isNeeded, payload = "0x"] = answer;
  if (isNeeded) return { kind: "true", payload };
  return { kind: "false", note: condition.explainsFalse ? textIn(payload) : undefined };
}

/** When there is no revert data, `reason` holds the node's own message. */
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

function whyUnreadable({ hasPayload }: AnswerForm, { to }: Check, returned: Hex): string {
  if (returned === "0x")
    return `its check returned nothing. Is there a contract at ${to}, with that function?`;
  const expected = hasPayload ? "(bool, bytes)" : "a bool";
  return `its check must return ${expected}, but returned ${size(returned)} bytes that begin ${slice(returned, 0, 32)}`;
}

/** Reads a payload as plain or ABI-encoded text, if it is either. */
function textIn(payload: Hex): string | undefined {
  const encoded = /^0x0{62}20.{64}(.+)$/.exec(payload)?.[1];
  const text = hexToString(encoded ? `0x${encoded}` : payload).replace(/\0+$/, "");
  return READABLE.test(text) ? text : undefined;
}
