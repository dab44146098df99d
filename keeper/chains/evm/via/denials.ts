// Tells a contract's refusal to act for the keeper from the failure of a call that it did make.
import { decodeErrorResult, type Hex } from "viem";
import type { Via } from "../../../config/types.ts";
import type { Revert } from "../node/queries.ts";
import { nameOf, ROLES } from "./contracts.ts";

/** Safe's code for a caller that is not one of its modules. */
const NOT_A_MODULE = /\bGS104\b/;
const NOT_THE_OWNER = /reverted: OpsProxy: Not authorised/;

/** The values of the `Status` enum in Roles. Those not listed concern the call's arguments. */
const VIOLATIONS: Record<number, string> = {
  1: "it may not delegatecall",
  2: "it may not call that address",
  3: "it may not call that function",
  4: "it may not send coin there",
  17: "its allowance is used up",
  18: "its allowance of calls is used up",
  19: "its allowance of coin is used up",
};

export interface Denial {
  /** Whether it concerns any call by this keeper, this call's target and function, or the rest of this call. */
  of: "keeper" | "function" | "arguments";
  cause: string;
  fix: string;
}

/** Returns undefined if the revert may be the inner call's. */
export function denialIn(revert: Revert, via: Via, keeper: string): Denial | undefined {
  if (via.kind === "gelato_proxy")
    return NOT_THE_OWNER.test(revert.reason) ? notOwner(via, keeper) : undefined;
  if (NOT_A_MODULE.test(revert.reason)) return notEnabled(via, via.kind === "safe" ? keeper : via.address);
  return via.kind === "roles" ? denialByRoles(revert.reverted, via, keeper) : undefined;
}

export function notEnabled(via: Via, module: string): Denial {
  const cause =
    via.kind === "safe"
      ? `the keeper is not a module of ${nameOf(via)}`
      : `${nameOf(via)} is not a module of its Safe`;
  return { of: "keeper", cause, fix: `Have the Safe's owners call enableModule(${module})` };
}

export function notOwner(via: Via, keeper: string): Denial {
  const fix = `Sign with the key of the account that created the Gelato tasks, in place of ${keeper}`;
  return { of: "keeper", cause: `the keeper does not own ${nameOf(via)}`, fix };
}

function denialByRoles(data: Hex, via: Via & { role: Hex }, keeper: string): Denial | undefined {
  const error = rolesErrorIn(data);
  if (!error || error.errorName === "ModuleTransactionFailed") return undefined;
  if (error.errorName === "ConditionViolation") {
    const [status] = error.args;
    const why = VIOLATIONS[status] ?? `it may not pass those arguments (status ${status})`;
    const of = status === 2 || status === 3 ? "function" : "arguments";
    return {
      of,
      cause: `${nameOf(via)} limits the keeper's role: ${why}`,
      fix: "Have its owner widen the role",
    };
  }
  if (error.errorName !== "NoMembership" && error.errorName !== "NotAuthorized") return undefined;
  const fix = `Check role, or have its owner call assignRoles(${keeper}, [${via.role}], [true])`;
  return { of: "keeper", cause: `the keeper lacks the role in ${nameOf(via)}`, fix };
}

function rolesErrorIn(data: Hex) {
  try {
    return decodeErrorResult({ abi: ROLES, data });
  } catch {
    return undefined;
  }
}
