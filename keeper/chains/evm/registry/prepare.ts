import type { Prepared } from "../../../core/ports/source.ts";
import type { FailedAttempt } from "../../../core/ports/work.ts";
import type { Call } from "../types.ts";
import { type Candidate, gasOf } from "./batches.ts";
import { CYCLE, isInFlight, type RegistryContext, type RegistryWork } from "./context.ts";
import { whyCycleLoses } from "./cycle-pay.ts";
import { Outcome } from "./enums.ts";
import { lossBackoff } from "./losses.ts";
import {
  cycleWork,
  isCycleStepUnmined,
  type MaintenanceCall,
  nextCycleStep,
  nextRepair,
  repairWork,
} from "./maintenance.ts";
import { type Room, roomFor } from "./room.ts";
import { failedAttemptOf, prepareRuns } from "./runs.ts";
import { runLeftUntilMs, stepLeftUntilMs } from "./standby.ts";
import { runKeyOf } from "./table.ts";
import { toMs, type View } from "./view.ts";

/** Each repair is a transaction of its own, and a stranger can make hundreds due at once. */
const MAX_REPAIRS = 4;
/** About the least gas limit of a maintenance call. With less room than this, none is offered. */
const MIN_MAINTENANCE_GAS = 600_000n;

/** The calls that serve these tasks, as the view finds them. Ending the cycle goes last, since it pauses the rest. */
export async function prepareWork(
  registry: RegistryContext,
  view: View,
  tasks: string[],
): Promise<Prepared<Call>> {
  const room = roomFor(registry, view.head);
  const offered = room.flights > 0 ? dueMaintenance(registry, view, tasks, room).slice(-room.flights) : [];
  const { due, declined } = await withoutLosingCycle(registry, view, offered);
  // With no jobs to keep funds for, the pass itself refuses what the keeper cannot afford.
  const hasRoom = room.gas >= MIN_MAINTENANCE_GAS || registry.config.jobs.length === 0;
  const maintenance = hasRoom ? due : [];
  const candidates = candidatesFor(registry, view, tasks);
  const left = { ...room, flights: room.flights - maintenance.length };
  const prepared = await prepareRuns(registry, view, candidates, left);
  prepared.work.push(...maintenance);
  prepared.failedAttempts.push(...declined);

  for (const occurrence of hasRoom ? [] : due.flatMap(({ occurrences }) => occurrences)) {
    prepared.failedAttempts.push({
      occurrence,
      failure: room.turnAway(occurrence.task, MIN_MAINTENANCE_GAS),
    });
  }
  for (const candidate of candidates.filter((each) => gasOf([each]) > room.gas)) {
    const failure = room.turnAway(candidate.row.id, gasOf([candidate]));
    prepared.failedAttempts.push(failedAttemptOf(registry, view, candidate, failure));
  }
  registry.table.save();
  return prepared;
}

function dueMaintenance(registry: RegistryContext, view: View, tasks: string[], room: Room): RegistryWork[] {
  // A gas limit is estimated in the head's block, so a call that waits for a time must be due there already.
  const headMs = view.head.tag === "pending" ? toMs(view.time) : view.head.timeMs;
  const isDue = (task: string, call: MaintenanceCall | undefined, nowMs: number): call is MaintenanceCall =>
    call !== undefined && call.fromMs <= nowMs && !isInFlight(registry, { task, ...call });
  const work: RegistryWork[] = [];
  for (const row of tasks.flatMap((task) => registry.table.rows.get(task) ?? [])) {
    const repair = nextRepair(registry, row);
    const isInGrace = repair?.key === "remove" && row.removableMs > headMs;
    if (work.length < MAX_REPAIRS && !isInGrace && isDue(row.id, repair, toMs(view.time))) {
      work.push(repairWork(registry, view, row, repair));
    }
  }
  const step = tasks.includes(CYCLE) ? nextCycleStep(registry.table) : undefined;
  if (isDue(CYCLE, step, headMs) && stepLeftUntilMs(registry) <= toMs(view.time)) {
    work.push(cycleWork(registry, view, step, room.gasEach));
  }
  return work;
}

/** Drops the cycle's step if the operator wants only those that pay, and otherwise notes that it was taken on. */
async function withoutLosingCycle(
  registry: RegistryContext,
  view: View,
  work: RegistryWork[],
): Promise<{ due: RegistryWork[]; declined: FailedAttempt[] }> {
  const occurrence = work.at(-1)?.occurrences.find(({ task }) => task === CYCLE);
  const failure = occurrence && registry.config.onlyPaidCycles && (await whyCycleLoses(registry, view));
  if (occurrence && !failure) registry.table.seen.turning = Number(view.cycleIndex);
  return failure
    ? { due: work.slice(0, -1), declined: [{ occurrence, failure }] }
    : { due: work, declined: [] };
}

function candidatesFor(registry: RegistryContext, view: View, tasks: string[]): Candidate[] {
  const statuses = new Map(view.tasks.map((status) => [`${status.taskIndex}`, status]));
  // Behind our own call to end the cycle, only a task with a schedule would still run.
  const isPausing = isCycleStepUnmined(registry);
  return tasks.flatMap((task) => {
    const [status, row] = [statuses.get(task), registry.table.rows.get(task)];
    if (!row || status?.outcome !== Outcome.RUNNABLE || (isPausing && !row.cron)) return [];
    const isTaken = isInFlight(registry, { task, key: runKeyOf(row) });
    const isLeft = runLeftUntilMs(registry, row) > toMs(view.time);
    return isTaken || isLeft || lossBackoff(registry, row) ? [] : [{ status, row }];
  });
}
