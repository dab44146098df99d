// Whether a call would succeed, and with what gas limit.
import { type Abi, type Address, type Hex, size, zeroHash } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import type { Cause } from "../../../core/ports/work.ts";
import type { HeadState } from "../heads.ts";
import type { Revert } from "../node/queries.ts";
import { revertReason } from "../revert-reason.ts";
import type { Traits } from "../traits.ts";
import type { Call, FollowingCall, Reader } from "../types.ts";
import { findMissingCode } from "./contracts.ts";
import { ESTIMATE, type Estimate, pricedEstimate } from "./estimate.ts";
import { affordableGas, type SimulatedCall, UNFUNDED } from "./eth-call.ts";
import { gasLimitFor, generousGas, TRANSFER_GAS } from "./gas-limit.ts";
import { type Measured, measureGas } from "./measure-gas.ts";
import { measureNewSlot } from "./new-slot.ts";
import { ask, Round } from "./round.ts";
import type { Sequence, Success } from "./simulate-v1.ts";

export { TRANSFER_GAS };

export interface Refusal {
  cause: Cause;
  reason: string;
}

export type GasResult = { gas: bigint } | Refusal;

/** What the node has said about the chain, for all the calls of one round. */
interface Findings {
  head: HeadState;
  traits: Traits;
  newSlotGas: bigint;
  missingCode: Map<Address, "missing" | NodeFault>;
}

/** The most that a byte of calldata costs, since Amsterdam. */
const MAX_GAS_PER_BYTE = 64n;

export async function simulateCalls(reader: Reader, calls: Call[]): Promise<GasResult[]> {
  if (calls.length === 0) return [];
  const head = await reader.heads.current();
  const simulated = ({ to, data, value, gasLimit }: FollowingCall): SimulatedCall => {
    return { from: reader.heads.account, to, data, value, gas: gasLimit ?? generousGas(head) };
  };
  const sequences = calls.map(
    (call): Sequence => [simulated(call), ...(call.followedBy ?? []).map(simulated)],
  );
  const firsts = sequences.map(([first]) => first);

  const round = new Round(reader, head);
  const pending = {
    estimates: round.add(ESTIMATE, firsts),
    runs: measureGas(reader, round, sequences),
    missingCode: findMissingCode(reader, round, calls.flatMap(withFollowers)),
    newSlotGas: measureNewSlot(reader, round),
  };
  const runs = await pending.runs();
  const estimates = await withPriceIfNeeded(reader, firsts, runs, await pending.estimates());
  const findings = {
    head,
    traits: reader.traits,
    newSlotGas: await pending.newSlotGas(),
    missingCode: await pending.missingCode(),
  };
  return calls.map((call, index) => conclude(call, runs[index] ?? [], estimates[index], findings));
}

export function withFollowers(call: Call): FollowingCall[] {
  return [call, ...(call.followedBy ?? [])];
}

/** A call that ran at the real price, and reverts only in an estimate with none, is estimated again with it. */
async function withPriceIfNeeded(
  reader: Reader,
  calls: SimulatedCall[],
  runs: Measured[],
  estimates: Estimate[],
): Promise<Estimate[]> {
  const needsPrice = (index: number) => {
    const run = runs[index];
    return isRevert(estimates[index]) && Array.isArray(run) && !run.some(isRevert);
  };
  const head = await reader.heads.current();
  const open = calls.filter((_, index) => needsPrice(index));
  const priced = await ask(reader, pricedEstimate(head), open);
  return calls.map((call, index) => {
    if (!needsPrice(index)) return estimates[index];
    const estimate = priced.shift();
    // The call needs more gas than the keeper can buy, and the pass will report the balance.
    return estimate === UNFUNDED ? affordableGas(call, head) + 1n : estimate;
  });
}

function conclude(call: Call, run: Measured, estimate: Estimate, findings: Findings): GasResult {
  const { head } = findings;
  const { gasLimit } = call;
  if (gasLimit !== undefined && gasLimit > head.gasLimit) {
    return { cause: "task", reason: `gas_limit is over the ${head.gasLimit} that a block holds. Lower it` };
  }
  if (run instanceof NodeFault) return { cause: "keeper", reason: run.message };
  const [first, ...later] = run;
  if (!first) return { cause: "keeper", reason: "no node ran it" };
  if (gasLimit !== undefined && typeof estimate === "bigint" && estimate > gasLimit) {
    // An estimate is a little high, but it alone counts the gas that some rollups add for their data.
    const isShort = isRevert(first) || estimate > gasLimit + gasLimit / 50n;
    const reason = `it needs ${estimate} gas, and gas_limit is ${gasLimit}. Raise it`;
    if (isShort) return { cause: "task", reason };
  }
  if (isRevert(first)) return { cause: "target", reason: inWords(first, call.abi) };
  const refusal =
    returnedFalse(call, first) ?? lacksCode(call, first, findings) ?? laterRefusal(call, later, findings);
  return refusal ?? (gasLimit === undefined ? sizeGas(call, first, estimate, findings) : { gas: gasLimit });
}

function sizeGas({ data, abi }: Call, run: Success, estimate: Estimate, findings: Findings): GasResult {
  const { head, traits, newSlotGas } = findings;
  if (estimate instanceof NodeFault) return { cause: "keeper", reason: estimate.message };
  if (isRevert(estimate)) return { cause: "target", reason: inWords(estimate, abi) };
  // A chain that charges the gas limit reports the limit as used, and such a chain may not be in the table.
  const isLimit = traits.chargesGasLimit || (run.gasUsed ?? 0n) >= generousGas(head);
  const needs = {
    data,
    estimate: typeof estimate === "bigint" ? estimate : TRANSFER_GAS,
    gasUsed: isLimit ? undefined : run.gasUsed,
    newSlotGas,
  };
  const gas = gasLimitFor(needs, head, { ...traits, chargesGasLimit: isLimit });
  if (gas <= head.gasLimit) return { gas };
  return { cause: "keeper", reason: `the node wants ${gas} gas for it, more than a block holds` };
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

function laterRefusal(call: Call, outcomes: (Success | Revert)[], findings: Findings): Refusal | undefined {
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
  if (!isRevert(outcome)) {
    // An earlier call may create the contract, so a later one lacks code only if it is seen to have run none.
    const lack = ranNoCode(follower.data, outcome) ? lacksCode(follower, outcome, findings) : undefined;
    return lack ?? returnedFalse(follower, outcome);
  }
  if (outcome.reverted === "0x" && follower.value > 0n && valueSoFar > findings.head.balance) {
    return { cause: "keeper", reason: "the balance does not cover its value" };
  }
  return { cause: "target", reason: inWords(outcome, follower.abi) };
}

function ranNoCode(data: Hex, { gasUsed }: Success): boolean {
  return gasUsed !== undefined && gasUsed <= TRANSFER_GAS + MAX_GAS_PER_BYTE * BigInt(size(data));
}

function isRevert(answer: unknown): answer is Revert {
  return answer instanceof Object && "reverted" in answer;
}

/** With no revert data, the reason is the node's own words. */
function inWords({ reverted, reason }: Revert, abi: Abi | undefined): string {
  return reverted === "0x" ? reason : revertReason(reverted, abi);
}
