import { decodeFunctionResult, encodeErrorResult, type Hex } from "viem";
import { registryAbi as abi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { formatAmount } from "../../../core/amount.ts";
import { max, min } from "../../../core/bigints.ts";
import { Misconfigured, NodeFault } from "../../../core/errors.ts";
import type { Prepared } from "../../../core/ports/source.ts";
import type { FailedAttempt, Failure } from "../../../core/ports/work.ts";
import { dataFee } from "../pricing.ts";
import { ESTIMATE } from "../simulation/estimate.ts";
import { ethCallEach, type SimulatedCall } from "../simulation/eth-call.ts";
import { TRANSFER_GAS } from "../simulation/gas-limit.ts";
import { ask } from "../simulation/round.ts";
import type { Call } from "../types.ts";
import { type Candidate, dataOf, gasOf, gasShareOf, intoBatches } from "./batches.ts";
import type { RegistryContext, RegistryOccurrence, RegistryWork } from "./context.ts";
import { Outcome } from "./enums.ts";
import type { Room } from "./room.ts";
import { runKeyOf } from "./table.ts";
import { callsForReading, type Status, toMs, type View } from "./view.ts";

interface Result {
  outcome: number;
  gasUsed: bigint;
  payment: bigint;
}

/** A task that will run, and what its run should come to. */
type Foreseen = Candidate & { result: Result };

/** Less than any run is billed. It prices a task when the node cannot simulate the next block. */
const MIN_RUN_GAS = 30_000n;
const CALLER_HAS_CODE = encodeErrorResult({ abi, errorName: "CallerNotPlainAccount" });

/** Packs the tasks into batches, simulates each batch once, and keeps the tasks that pay. */
export async function prepareRuns(
  registry: RegistryContext,
  view: View,
  candidates: Candidate[],
  room: Room,
): Promise<Prepared<Call>> {
  const { reader, address: to } = registry;
  const maxBatches = Math.floor(callsForReading(registry) / (reader.traits.dataFeeAsGas ? 2 : 1));
  const batches = intoBatches(candidates, { ...room, flights: Math.min(room.flights, maxBatches) });
  const from = reader.heads.account;
  const calls = batches.map((batch) => ({ from, to, data: dataOf(batch), gas: gasOf(batch) }));
  const dataGas = await estimateDataGas(registry, calls);
  const replies = await ethCallEach(
    reader,
    calls.map((call, index) => ({ ...call, gas: withDataGas(call.gas, dataGas[index]) })),
    { nextTimeMs: toMs(view.time) },
  );

  if (replies.some((reply) => "reverted" in reply && reply.reverted === CALLER_HAS_CODE)) {
    throw new Misconfigured(
      `the registry lets no account with code run tasks, and ${from} has some. Remove its EIP-7702 delegation, or use another key`,
    );
  }

  const prepared: Prepared<Call> = { work: [], failedAttempts: [] };
  for (const [index, batch] of batches.entries()) {
    const reply = replies[index];
    // No task can revert a batch, so a revert is as much the node's doing as a fault is.
    if (!reply || reply instanceof NodeFault || "reverted" in reply) {
      const reason = `its batch could not be simulated: ${reply && "reason" in reply ? reply.reason : reply?.message}`;
      const failure = { kind: "not_sent", cause: "keeper", reason } as const;
      prepared.failedAttempts.push(...batch.map((each) => failedAttemptOf(registry, view, each, failure)));
      continue;
    }
    const running = foresee(registry, view, batch, reply.returned);
    const paying = keepPaying(registry, view, running, dataGas[index] ?? 0n, prepared.failedAttempts);
    if (paying.length > 0) prepared.work.push(workOf(registry, view, paying, dataGas[index]));
  }
  return prepared;
}

/** The gas that a rollup adds for each call's data. It is what sending that data to a plain account adds. */
async function estimateDataGas({ reader }: RegistryContext, calls: SimulatedCall[]): Promise<bigint[]> {
  if (!reader.traits.dataFeeAsGas) return [];
  const toSelf = calls.map((call) => ({ ...call, to: call.from }));
  return (await ask(reader, ESTIMATE, toSelf)).map((estimate) => {
    if (estimate instanceof NodeFault) throw estimate;
    // Only a key with code can refuse data, and the batch's own simulation reports that.
    return typeof estimate === "bigint" ? max(0n, estimate - TRANSFER_GAS) : 0n;
  });
}

/** The data's gas is doubled, because it follows the parent chain's price until the block is made. */
function withDataGas(gas: bigint, dataGas = 0n): bigint {
  return gas + 2n * dataGas;
}

/** The tasks of a simulated batch that will run. */
function foresee(registry: RegistryContext, view: View, batch: Candidate[], returned: Hex): Foreseen[] {
  const results = decodeFunctionResult({ abi, functionName: "execute", data: returned });
  const byTask = new Map(results.map((result) => [result.taskIndex, result]));
  return batch.flatMap(({ status, row }) => {
    let result: Result | undefined = byTask.get(status.taskIndex);
    if (result && waitsOnlyForNextBlock(registry, view, status, result.outcome))
      result = cheapestRun(view, status);
    if (result?.outcome !== Outcome.SUCCEEDED && result?.outcome !== Outcome.FAILED) return [];
    // An early attempt can only succeed, so a call that would fail waits for the block of its tick.
    const isEarly = view.head.isNextTimeSure && toMs(status.nextTick) > view.head.timeMs;
    if (isEarly && result.outcome === Outcome.FAILED) return [];
    if (result.outcome === Outcome.FAILED) row.notes.revertReason ??= "its call reverts in simulation";
    else if (row.failures === 0) row.notes.revertReason = undefined;
    return { status, row, result };
  });
}

/**
 * Whether the task was skipped only because the node simulated the head's block in place of the next one.
 * Where blocks share their parent chain's number, the view cannot tell, and the simulation is believed.
 */
function waitsOnlyForNextBlock({ reader }: RegistryContext, { head }: View, status: Status, outcome: number) {
  if (reader.traits.parentBlockNumbers) return false;
  if (outcome === Outcome.RAN_THIS_BLOCK) return Number(status.lastRunBlock) === head.height;
  if (outcome === Outcome.NOT_DUE || outcome === Outcome.TICK_MISSED)
    return toMs(status.nextTick) > head.timeMs;
  const isResting = outcome === Outcome.BACKING_OFF || outcome === Outcome.JUST_CHANGED;
  return isResting && toMs(status.retryTime) > head.timeMs;
}

function cheapestRun(view: View, { gasPrice }: Status): Result {
  const perGas = min(gasPrice, view.head.price.gasPrice) + (gasPrice * BigInt(view.premiumBps)) / 10_000n;
  const payment = MIN_RUN_GAS * perGas + view.flatPremiumWei;
  return { outcome: Outcome.SUCCEEDED, gasUsed: MIN_RUN_GAS, payment };
}

/** Each task that is left out raises the others' share of the fixed costs, so they are judged again. */
function keepPaying(
  registry: RegistryContext,
  view: View,
  batch: Foreseen[],
  dataGas: bigint,
  failedAttempts: FailedAttempt[],
): Foreseen[] {
  if (batch.length === 0) return [];
  const { config, reader } = registry;
  const { price } = view.head;
  const dataShare = (dataFee(price, dataOf(batch)) + dataGas * price.gasPrice) / BigInt(batch.length);
  const paying = batch.filter((task) => {
    const gas = reader.traits.chargesGasLimit ? gasShareOf(task, batch) : task.result.gasUsed;
    const feeNeeded = gas * price.gasPrice + dataShare + config.minProfit;
    if (task.row.isSystem || task.result.payment >= feeNeeded) return true;
    const [pays, needs] = [task.result.payment, feeNeeded].map((amount) => formatAmount(amount, config.coin));
    const reason = `a run pays ${pays}, and gas and min_profit come to ${needs}`;
    const failure = { kind: "unprofitable", cause: "task", reason, feeNeeded } as const;
    failedAttempts.push(failedAttemptOf(registry, view, task, failure));
    return false;
  });
  return paying.length === batch.length ? batch : keepPaying(registry, view, paying, dataGas, failedAttempts);
}

function workOf(registry: RegistryContext, view: View, batch: Candidate[], dataGas?: bigint): RegistryWork {
  const gasLimit = withDataGas(gasOf(batch), dataGas);
  return {
    occurrences: batch.map((candidate) => occurrenceOf(view, candidate)),
    call: { to: registry.address, data: dataOf(batch), value: 0n, gasLimit, simulated: true },
  };
}

export function failedAttemptOf(
  registry: RegistryContext,
  view: View,
  candidate: Candidate,
  failure: Failure,
): FailedAttempt {
  return {
    occurrence: occurrenceOf(view, candidate),
    failure: { ...failure, reason: registry.context.clean(failure.reason) },
  };
}

function occurrenceOf(view: View, { row }: Candidate): RegistryOccurrence {
  const dueMs = row.hasPredicate ? (row.notes.runnableSinceMs ?? toMs(view.time)) : row.nextTickMs;
  const lateMs = Math.max(0, toMs(view.time) - dueMs);
  const { id: task, owner, lastRunBlock } = row;
  return {
    task,
    key: runKeyOf(row),
    detail: { kind: "run", owner, lastRunBlock, height: view.head.height + 1, lateMs },
  };
}
