// Why a call that has been simulated should not be sent.
import { type Abi, type Address, type Hex, size, zeroHash } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import type { Cause } from "../../../core/ports/work.ts";
import type { HeadState } from "../heads.ts";
import type { Revert } from "../node/queries.ts";
import { revertReason } from "../revert-reason.ts";
import type { Traits } from "../traits.ts";
import type { Call, FollowingCall } from "../types.ts";
import { TRANSFER_GAS } from "./gas-limit.ts";
import type { Success } from "./simulate-v1.ts";

export interface Refusal {
  cause: Cause;
  reason: string;
}

/** What the node has said about the chain, for all the calls of one round. */
export interface Findings {
  head: HeadState;
  traits: Traits;
  newSlotGas: bigint;
  missingCode: Map<Address, "missing" | NodeFault>;
}

/** The most that a byte of calldata costs, since Amsterdam. */
const MAX_GAS_PER_BYTE = 64n;

/** A call can succeed and still do nothing. */
export function refusalOfSuccess(
  call: FollowingCall,
  run: Success,
  findings: Findings,
  { isFirst }: { isFirst: boolean },
): Refusal | undefined {
  // An earlier call may create the contract, so a later one lacks code only if it is seen to have run none.
  const lack = isFirst || ranNoCode(call.data, run) ? lacksCode(call, run, findings) : undefined;
  return lack ?? returnedFalse(call, run);
}

function returnedFalse({ failsOnFalse }: FollowingCall, { returned }: Success): Refusal | undefined {
  const reason = "the token returned false, so nothing would move";
  return failsOnFalse && returned === zeroHash ? { cause: "target", reason } : undefined;
}

/** A precompile has no code, and shows itself by returning data. */
function lacksCode(
  { to, data }: FollowingCall,
  run: Success,
  { missingCode }: Findings,
): Refusal | undefined {
  const finding = data !== "0x" && run.returned === "0x" ? missingCode.get(to) : undefined;
  if (!finding) return undefined;
  if (finding instanceof NodeFault) return { cause: "keeper", reason: finding.message };
  return { cause: "task", reason: `there is no contract at ${to}. Check the address and the network` };
}

export function laterRefusal(
  call: Call,
  outcomes: (Success | Revert)[],
  findings: Findings,
): Refusal | undefined {
  const followers = call.followedBy ?? [];
  let valueSoFar = call.value;
  for (const [index, follower] of followers.entries()) {
    const outcome = outcomes[index];
    valueSoFar += follower.value;
    const refusal = outcome && refusalOf(follower, outcome, valueSoFar, findings);
    if (!refusal) continue;
    const which = `${index + 2} of ${followers.length + 1}, to ${follower.to}`;
    return { ...refusal, reason: `a later call (${which}) would fail: ${refusal.reason}` };
  }
  return undefined;
}

function refusalOf(
  follower: FollowingCall,
  outcome: Success | Revert,
  valueSoFar: bigint,
  findings: Findings,
): Refusal | undefined {
  if (!isRevert(outcome)) return refusalOfSuccess(follower, outcome, findings, { isFirst: false });
  if (outcome.reverted === "0x" && follower.value > 0n && valueSoFar > findings.head.balance) {
    return { cause: "keeper", reason: "the balance does not cover its value" };
  }
  return { cause: "target", reason: inWords(outcome, follower.abi) };
}

function ranNoCode(data: Hex, { gasUsed }: Success): boolean {
  return gasUsed !== undefined && gasUsed <= TRANSFER_GAS + MAX_GAS_PER_BYTE * BigInt(size(data));
}

export function isRevert(answer: unknown): answer is Revert {
  return answer instanceof Object && "reverted" in answer;
}

/** With no revert data, the reason is the node's own words. */
export function inWords({ reverted, reason }: Revert, abi: Abi | undefined): string {
  return reverted === "0x" ? reason : revertReason(reverted, abi);
}
