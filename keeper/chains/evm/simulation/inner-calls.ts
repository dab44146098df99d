// A contract that calls for the keeper hides much of what its calls did: a batch drops their results, and Roles and
// Gelato's proxy replace their errors. When that matters, the inner calls are run again as the contract itself.
import { type Address, decodeAbiParameters, type Hex, parseAbiParameters, zeroHash } from "viem";
import { max, sum } from "../../../core/bigints.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { Revert } from "../node/queries.ts";
import { revertReason } from "../revert-reason.ts";
import type { Call, FollowingCall, Reader } from "../types.ts";
import { nameOf, notThere } from "../via/contracts.ts";
import { denialIn } from "../via/denials.ts";
import { isModuleCall } from "../via/module-calls.ts";
import { withFollowers } from "./contracts.ts";
import { ESTIMATE } from "./estimate.ts";
import { balancesOf, type SimulatedCall } from "./eth-call.ts";
import { generousGas, TRANSFER_GAS } from "./gas-limit.ts";
import { type Measured, measureGas } from "./measure-gas.ts";
import { type Findings, inWords, isRevert, type Refusal, refusalOfSuccess } from "./refusals.ts";
import { ask, Round } from "./round.ts";
import type { Sequence, Success } from "./simulate-v1.ts";

type Outcome = Success | Revert;

/** A run whose inner calls must be tried by themselves. */
interface Doubt {
  caller: Address;
  calls: FollowingCall[];
  /** What to say if the inner calls show no fault, for a run that is known to fail. */
  otherwise?: Refusal;
}

const SUCCESS_AND_DATA = parseAbiParameters("bool, bytes");

/** For each call that goes through another contract, why its run would fail or do nothing, if it would. */
export async function innerRefusals(
  reader: Reader,
  calls: Call[],
  runs: Measured[],
  findings: Findings,
): Promise<(Refusal | undefined)[]> {
  const readings = calls.map((call, index) => {
    const run = runs[index];
    return Array.isArray(run) ? readRun(withFollowers(call), run, reader.heads.account, findings) : undefined;
  });
  const doubts = readings.filter((reading) => reading !== undefined && "calls" in reading);
  const resolved = doubts.length > 0 ? await resolve(reader, doubts, findings) : [];
  return readings.map((reading) => (reading && "calls" in reading ? resolved.shift() : reading));
}

/**
 * A Safe succeeds with too little gas for its inner call, so a node's estimate for it can be far too low. This gives
 * the estimate of each call's inner calls, for a node that cannot say what a run used.
 */
export async function innerEstimates(reader: Reader, calls: Call[]): Promise<Map<Call, bigint>> {
  const gas = generousGas(await reader.heads.current());
  const inner = calls.map(({ wraps }) =>
    wraps?.via.kind === "safe" ? wraps.calls.map((call) => simulated(call, wraps.caller, gas)) : [],
  );
  const estimates = await ask(reader, ESTIMATE, inner.flat());
  return new Map(
    calls.map((call, index) => {
      const own = estimates.splice(0, inner[index]?.length).filter((each) => typeof each === "bigint");
      return [call, TRANSFER_GAS + sum(own.map((estimate) => estimate - TRANSFER_GAS))];
    }),
  );
}

function readRun(
  calls: FollowingCall[],
  outcomes: Outcome[],
  keeper: Address,
  { missingCode }: Findings,
): Refusal | Doubt | undefined {
  const index = outcomes.findIndex((outcome, index) => hasFailed(calls[index], outcome));
  const [call, outcome] = [calls[index], outcomes[index]];
  const caller = calls[0]?.wraps?.caller;
  const inner = calls.flatMap(({ wraps }) => wraps?.calls ?? []);
  if (!call || !outcome) {
    const isDoubtful = inner.some(({ to, failsOnFalse }) => failsOnFalse || missingCode.has(to));
    return caller && isDoubtful ? { caller, calls: inner } : undefined;
  }

  const { wraps } = call;
  const data = isRevert(outcome) ? "0x" : innerDataOf(outcome.returned);
  if (!wraps) {
    const reason = `the module call returned false: ${revertReason(data, call.abi)}`;
    return isRevert(outcome) ? undefined : { cause: "target", reason };
  }
  const denial = isRevert(outcome) && denialIn(outcome, wraps.via, keeper);
  if (denial) return { cause: "task", reason: `${denial.cause}. ${denial.fix}` };
  if (!isRevert(outcome) && outcome.returned === "0x") return { cause: "task", reason: notThere(wraps.via) };
  if (data !== "0x" && inner.length === 1)
    return { cause: "target", reason: revertReason(data, inner[0]?.abi) };

  const how = isRevert(outcome) ? inWords(outcome, undefined) : "it returned false";
  const hint = call.gasLimit === undefined ? "" : ". Is gas_limit too low?";
  const reason = `the call would fail through ${nameOf(wraps.via)}, though not by itself: ${how}${hint}`;
  return { caller: wraps.caller, calls: inner, otherwise: { cause: "task", reason } };
}

function hasFailed(call: FollowingCall | undefined, outcome: Outcome): boolean {
  if (isRevert(outcome)) return true;
  if (!call || !isModuleCall(call.data)) return false;
  return outcome.returned.startsWith(zeroHash) || (call.wraps !== undefined && outcome.returned === "0x");
}

function innerDataOf(returned: Hex): Hex {
  try {
    return decodeAbiParameters(SUCCESS_AND_DATA, returned)[1];
  } catch {
    return "0x";
  }
}

async function resolve(
  reader: Reader,
  doubts: Doubt[],
  findings: Findings,
): Promise<(Refusal | undefined)[]> {
  const { head } = findings;
  const balances = await balancesOf(
    reader,
    doubts.map(({ caller }) => caller),
  );
  const sequences = doubts.map(({ caller, calls }) => {
    // A node refuses a whole simulation whose sender is short of coin, so the shortfall is lent.
    const balance = max(balances.get(caller) ?? 0n, totalValue(calls));
    return calls.map((call) => ({ ...simulated(call, caller, generousGas(head)), balance })) as Sequence;
  });
  const runs = await measureGas(reader, new Round(reader, head), sequences)();
  return doubts.map((doubt, index) => {
    const run = runs[index] ?? [];
    if (run instanceof NodeFault) return { cause: "keeper", reason: run.message };
    return refusalOf(doubt, run, balances.get(doubt.caller), findings);
  });
}

function refusalOf(
  { caller, calls, otherwise }: Doubt,
  outcomes: Outcome[],
  balance: bigint | undefined,
  findings: Findings,
): Refusal | undefined {
  for (const [index, call] of calls.entries()) {
    const outcome = outcomes[index];
    // The real run has another origin, so a call that passed there and reverts only here is sound.
    if (!outcome || (isRevert(outcome) && !otherwise)) break;
    const refusal: Refusal | undefined = isRevert(outcome)
      ? { cause: "target", reason: inWords(outcome, call.abi) }
      : refusalOfSuccess(call, outcome, findings, { isFirst: index === 0 });
    if (!refusal) continue;
    const which = calls.length > 1 ? `call ${index + 1} of ${calls.length}, to ${call.to}, would fail: ` : "";
    return { ...refusal, reason: which + refusal.reason };
  }
  if (!otherwise) return undefined;
  if (balance !== undefined && balance < totalValue(calls)) {
    return {
      cause: "task",
      reason: `${caller} holds ${balance} wei, and must send ${totalValue(calls)}. Fund it`,
    };
  }
  if (outcomes.length >= calls.length) return otherwise;
  return { cause: "target", reason: "one of its later calls would fail, and the node cannot say which" };
}

function simulated({ to, data, value }: FollowingCall, from: Address, gas: bigint): SimulatedCall {
  return { from, to, data, value, gas };
}

function totalValue(calls: FollowingCall[]): bigint {
  return sum(calls.map(({ value }) => value));
}
