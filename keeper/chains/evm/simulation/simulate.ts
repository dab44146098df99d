// Whether a call would succeed, and with what gas limit.
import { max } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { Call, FollowingCall, Reader } from "../types.ts";
import { findMissingCode, withFollowers } from "./contracts.ts";
import type { Estimate } from "./estimate.ts";
import { estimateWhereNeeded } from "./estimates-needed.ts";
import type { SimulatedCall } from "./eth-call.ts";
import { gasLimitFor, generousGas, reportsLimit, TRANSFER_GAS } from "./gas-limit.ts";
import { innerEstimates, innerRefusals } from "./inner-calls.ts";
import { type Measured, measureGas } from "./measure-gas.ts";
import { measureNewSlot } from "./new-slot.ts";
import {
  type Findings,
  inWords,
  isRevert,
  laterRefusal,
  type Refusal,
  refusalOfSuccess,
} from "./refusals.ts";
import { Round } from "./round.ts";
import type { Sequence, Success } from "./simulate-v1.ts";

export { TRANSFER_GAS, withFollowers };

export type GasResult = { gas: bigint } | Refusal;

/** A `doubted` call is estimated even if calls of its kind have not needed that. */
export async function simulateCalls(
  reader: Reader,
  calls: Call[],
  doubted = new Set<Call>(),
): Promise<GasResult[]> {
  if (calls.length === 0) return [];
  const head = await reader.heads.current();
  const simulated = ({ to, data, value, gasLimit }: FollowingCall): SimulatedCall => {
    return { from: reader.heads.account, to, data, value, gas: gasLimit ?? generousGas(head) };
  };
  const sequences = calls.map(
    (call): Sequence => [simulated(call), ...(call.followedBy ?? []).map(simulated)],
  );
  const estimables = calls.map((call) => ({ call, message: simulated(call), isDoubted: doubted.has(call) }));

  const round = new Round(reader, head);
  const pending = {
    estimates: estimateWhereNeeded(reader, round, estimables),
    runs: measureGas(reader, round, sequences),
    missingCode: findMissingCode(reader, round, calls.flatMap(withFollowers)),
    newSlotGas: measureNewSlot(reader, round),
  };
  const runs = await pending.runs();
  const estimates = await pending.estimates(runs);
  const findings = {
    head,
    traits: reader.traits,
    newSlotGas: await pending.newSlotGas(),
    missingCode: await pending.missingCode(),
  };
  const refusals = await innerRefusals(reader, calls, runs, findings);
  const unmeasured = calls.filter((_, index) => !refusals[index] && !isMeasured(runs[index], findings));
  const floors = await innerEstimates(reader, unmeasured);
  return calls.map((call, index) => {
    const estimate = estimates[index];
    const floored = typeof estimate === "bigint" ? max(estimate, floors.get(call) ?? 0n) : estimate;
    return refusals[index] ?? conclude(call, runs[index] ?? [], floored, findings);
  });
}

function isMeasured(run: Measured | undefined, { head, traits }: Findings): boolean {
  const first = Array.isArray(run) ? run[0] : undefined;
  return !!first && !isRevert(first) && first.gasUsed !== undefined && !reportsLimit(first, head, traits);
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
    refusalOfSuccess(call, first, findings, { isFirst: true }) ?? laterRefusal(call, later, findings);
  return refusal ?? (gasLimit === undefined ? sizeGas(call, first, estimate, findings) : { gas: gasLimit });
}

function sizeGas({ data, abi }: Call, run: Success, estimate: Estimate, findings: Findings): GasResult {
  const { head, traits, newSlotGas } = findings;
  if (estimate instanceof NodeFault) return { cause: "keeper", reason: estimate.message };
  if (isRevert(estimate)) return { cause: "target", reason: inWords(estimate, abi) };
  const isLimit = reportsLimit(run, head, traits);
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
