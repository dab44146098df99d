import { decodeFunctionResult, encodeErrorResult, encodeFunctionData, type Hex } from "viem";
import { registryAbi as abi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { formatAmount } from "../../../core/amount.ts";
import { min, sum } from "../../../core/bigints.ts";
import { Misconfigured, NodeFault } from "../../../core/errors.ts";
import type { Prepared } from "../../../core/ports/source.ts";
import type { Failure } from "../../../core/ports/work.ts";
import { dataFee } from "../pricing.ts";
import { ethCallEach } from "../simulation/eth-call.ts";
import type { Call } from "../types.ts";
import type { RegistryContext, RegistryOccurrence, RegistryWork } from "./context.ts";
import { Outcome, TaskType } from "./enums.ts";
import type { Room } from "./room.ts";
import { type Row, runKeyOf } from "./table.ts";
import { type Status, toMs, type View } from "./view.ts";

/** A task that the view says is runnable. */
export interface Candidate {
  status: Status;
  row: Row;
}

interface Result {
  outcome: number;
  gasUsed: bigint;
  payment: bigint;
}

/** What `execute` asks for beside its tasks' own limits, and for paying a system task's reward. */
const BATCH_GAS = 100_000n;
const REWARD_GAS = 300_000n;
/** Less than any run is billed. It prices a task when the node cannot simulate the next block. */
const MIN_RUN_GAS = 30_000n;
const CALLER_HAS_CODE = encodeErrorResult({ abi, errorName: "CallerNotPlainAccount" });

/** Packs the tasks into batches, simulates each once, and keeps the tasks that pay. */
export async function prepareRuns(
  registry: RegistryContext,
  view: View,
  candidates: Candidate[],
  room: Room,
): Promise<Prepared<Call>> {
  const batches = intoBatches(withinBalances(candidates), room);
  const from = registry.reader.heads.account;
  const trials = batches.map((batch) => ({
    from,
    to: registry.address,
    data: dataOf(batch),
    gas: gasOf(batch),
  }));
  const replies = await ethCallEach(registry.reader, trials, { nextTimeMs: toMs(view.time) });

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
      prepared.failedAttempts.push(
        ...batch.map((each) =>
          failedAttemptOf(registry, view, each, { kind: "not_sent", cause: "keeper", reason }),
        ),
      );
      continue;
    }
    const paying = sift(registry, view, batch, reply.returned, prepared);
    if (paying.length > 0) prepared.work.push(workOf(registry, view, paying));
  }
  return prepared;
}

/** The view judges each task alone, and an owner's balance may not stretch to all of them in one block. */
function withinBalances(candidates: Candidate[]): Candidate[] {
  const promised = new Map<string, bigint>();
  return candidates.filter(({ status: { owner, maxCost, gasBalance } }) => {
    promised.set(owner, (promised.get(owner) ?? 0n) + maxCost);
    return (promised.get(owner) ?? 0n) <= gasBalance;
  });
}

/**
 * A batch's gas limit is the sum of its tasks' worst cases, so that none can revert it by using more on chain
 * than it did in simulation. What there is no room for waits for the next block.
 */
function intoBatches(candidates: Candidate[], room: Room): Candidate[][] {
  const batches: { tasks: Candidate[]; gas: bigint }[] = [];
  let gasLeft = room.gas;
  for (const candidate of candidates) {
    const alone = gasOf([candidate]);
    const open = batches.at(-1);
    const joins = open !== undefined && open.gas + alone - BATCH_GAS <= room.gasEach;
    const added = joins ? alone - BATCH_GAS : alone;
    if (added > gasLeft || (!joins && batches.length >= room.flights)) continue;
    gasLeft -= added;
    if (joins) Object.assign(open, { tasks: [...open.tasks, candidate], gas: open.gas + added });
    else batches.push({ tasks: [candidate], gas: alone });
  }
  return batches.map(({ tasks }) => tasks);
}

function sift(
  registry: RegistryContext,
  view: View,
  batch: Candidate[],
  returned: Hex,
  prepared: Prepared<Call>,
): Candidate[] {
  const results = decodeFunctionResult({ abi, functionName: "execute", data: returned });
  const byTask = new Map(results.map((result) => [result.taskIndex, result]));
  const dataShare = dataFee(view.head.price, dataOf(batch)) / BigInt(batch.length);
  return batch.filter((candidate) => {
    const result = foreseen(view, candidate, byTask.get(candidate.status.taskIndex));
    if (!result) return false;
    const { notes } = candidate.row;
    if (result.outcome === Outcome.FAILED) notes.revertReason ??= "its call reverts in simulation";
    else if (candidate.row.failures === 0) notes.revertReason = undefined;
    if (candidate.row.isSystem) return true;

    const cost = result.gasUsed * view.head.price.gasPrice + dataShare;
    const feeNeeded = cost + registry.config.minProfit;
    if (result.payment >= feeNeeded) return true;
    const [pays, needs] = [result.payment, feeNeeded].map((amount) =>
      formatAmount(amount, registry.config.coin),
    );
    const reason = `a run pays ${pays}, and gas and min_profit come to ${needs}`;
    prepared.failedAttempts.push(
      failedAttemptOf(registry, view, candidate, { kind: "unprofitable", cause: "task", reason, feeNeeded }),
    );
    return false;
  });
}

/** What the run will come to, or nothing if it will not happen. */
function foreseen(view: View, { status }: Candidate, result: Result | undefined): Result | undefined {
  if (result?.outcome === Outcome.SUCCEEDED || result?.outcome === Outcome.FAILED) return result;
  // The view has ruled these out for the next block, so the node has simulated the head's.
  const tooEarly: unknown[] = [Outcome.RAN_THIS_BLOCK, Outcome.NOT_DUE, Outcome.BACKING_OFF];
  if (!tooEarly.includes(result?.outcome)) return undefined;
  const perGas =
    min(status.gasPrice, view.head.price.gasPrice) + (status.gasPrice * BigInt(view.premiumBps)) / 10_000n;
  return {
    outcome: Outcome.SUCCEEDED,
    gasUsed: MIN_RUN_GAS,
    payment: MIN_RUN_GAS * perGas + view.flatPremiumWei,
  };
}

function workOf(registry: RegistryContext, view: View, batch: Candidate[]): RegistryWork {
  return {
    occurrences: batch.map((candidate) => occurrenceOf(view, candidate)),
    call: { to: registry.address, data: dataOf(batch), value: 0n, gasLimit: gasOf(batch), simulated: true },
  };
}

export function failedAttemptOf(
  registry: RegistryContext,
  view: View,
  candidate: Candidate,
  failure: Failure,
) {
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

/** In the registry's own order, which spares it the sorting. */
function dataOf(batch: Candidate[]): Hex {
  const statuses = batch.map(({ status }) => status);
  statuses.sort((a, b) => a.taskType - b.taskType || Number(a.priority - b.priority));
  return encodeFunctionData({
    abi,
    functionName: "execute",
    args: [statuses.map((status) => status.taskIndex)],
  });
}

export function gasOf(batch: Candidate[]): bigint {
  const rewards = batch.some(({ status }) => status.taskType === TaskType.GST) ? REWARD_GAS : 0n;
  return BATCH_GAS + rewards + sum(batch.map(({ status }) => status.gasLimit));
}
