// How runnable tasks are packed into calls of `execute`.
import { encodeFunctionData, type Hex } from "viem";
import { registryAbi as abi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { sum } from "../../../core/bigints.ts";
import { TaskType } from "./enums.ts";
import type { Room } from "./room.ts";
import type { Row } from "./table.ts";
import type { Status } from "./view.ts";

/** A task that the view says is runnable. */
export interface Candidate {
  status: Status;
  row: Row;
}

/** The gas that `execute` needs beside its tasks' own limits, and for paying a system task's reward. */
const BATCH_GAS = 100_000n;
const REWARD_GAS = 300_000n;

/** The tasks that there is no room for wait for the next block. */
export function intoBatches(candidates: Candidate[], room: Room): Candidate[][] {
  const batches: { tasks: Candidate[]; gas: bigint }[] = [];
  let gasLeft = room.gas;
  for (const candidate of withinBalances(candidates)) {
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

/** The sum of the tasks' worst cases, so that none can revert the batch by using more gas than it simulated. */
export function gasOf(batch: Candidate[]): bigint {
  const rewards = batch.some(({ status }) => status.taskType === TaskType.GST) ? REWARD_GAS : 0n;
  return BATCH_GAS + rewards + sum(batch.map(({ status }) => status.gasLimit));
}

/** The part of a batch's gas limit that one of its tasks accounts for. */
export function gasShareOf({ status }: Candidate, batch: Candidate[]): bigint {
  return status.gasLimit + BATCH_GAS / BigInt(batch.length);
}

/** The tasks go in the registry's own order, which spares it the gas of sorting them. */
export function dataOf(batch: Candidate[]): Hex {
  const statuses = batch.map(({ status }) => status);
  statuses.sort((a, b) => a.taskType - b.taskType || Number(a.priority - b.priority));
  return encodeFunctionData({
    abi,
    functionName: "execute",
    args: [statuses.map((status) => status.taskIndex)],
  });
}

/** The view judges each task alone, but an owner's balance may not cover all of its tasks in one block. */
function withinBalances(candidates: Candidate[]): Candidate[] {
  const promised = new Map<string, bigint>();
  return candidates.filter(({ status: { owner, maxCost, gasBalance } }) => {
    promised.set(owner, (promised.get(owner) ?? 0n) + maxCost);
    return (promised.get(owner) ?? 0n) <= gasBalance;
  });
}
