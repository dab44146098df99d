import { formatAmount } from "../../../core/amount.ts";
import type { Prepared } from "../../../core/ports/source.ts";
import type { Call } from "../types.ts";
import { CYCLE, isInFlight, type RegistryContext, type RegistryWork } from "./context.ts";
import { Outcome } from "./enums.ts";
import {
  cycleChore,
  cycleWork,
  isCycleChoreInTheAir,
  type MaintenanceCall,
  repairChore,
  repairWork,
} from "./maintenance.ts";
import { ownerBackoff } from "./owners.ts";
import { type Room, roomFor } from "./room.ts";
import { type Candidate, failedAttemptOf, gasOf, prepareRuns } from "./runs.ts";
import { runKeyOf } from "./table.ts";
import { toMs, type View } from "./view.ts";

/** Each is a transaction of its own, and a stranger can make hundreds due at once. */
const MAX_REPAIRS = 4;
/** Under the limit of any chore. With less room than this, none is offered. */
const MIN_CHORE_GAS = 600_000n;

/** The calls that serve these tasks, as the view finds them. Ending the cycle goes last: it pauses the others. */
export async function prepareWork(
  registry: RegistryContext,
  view: View,
  tasks: string[],
): Promise<Prepared<Call>> {
  const room = roomFor(registry, view.head);
  const chores = choresFor(registry, view, tasks, room);
  const candidates = candidatesFor(registry, view, tasks);
  const left = { ...room, flights: room.flights - chores.length };
  const prepared = await prepareRuns(registry, view, candidates, left);
  prepared.work.push(...chores);

  for (const candidate of candidates.filter((each) => gasOf([each]) > room.gas)) {
    const cost = formatAmount(gasOf([candidate]) * view.head.price.gasPrice, registry.config.coin);
    const reason = `the registry's share of the keeper's balance and daily_spend has no room for ${cost}`;
    prepared.failedAttempts.push(
      failedAttemptOf(registry, view, candidate, { kind: "not_sent", cause: "keeper", reason }),
    );
  }
  registry.table.save();
  return prepared;
}

function choresFor(registry: RegistryContext, view: View, tasks: string[], room: Room): RegistryWork[] {
  const isDue = (task: string, chore: MaintenanceCall | undefined, nowMs: number): chore is MaintenanceCall =>
    chore !== undefined && chore.fromMs <= nowMs && !isInFlight(registry, { task, ...chore });
  const chores: RegistryWork[] = [];
  for (const row of tasks.flatMap((task) => registry.table.rows.get(task) ?? [])) {
    const repair = repairChore(registry.table, row);
    // A repair is simulated in the head's block, so the grace period must be over there.
    const nowMs = view.head.tag === "pending" || row.removableMs <= view.head.timeMs ? toMs(view.time) : 0;
    const isRemoval = repair?.key === "remove";
    if (chores.length < MAX_REPAIRS && isDue(row.id, repair, isRemoval ? nowMs : toMs(view.time))) {
      chores.push(repairWork(registry, view, row, repair));
    }
  }
  const cycle = tasks.includes(CYCLE) ? cycleChore(registry.table) : undefined;
  if (isDue(CYCLE, cycle, toMs(view.time))) chores.push(cycleWork(registry, view, cycle, room.gasEach));
  // With no jobs to keep anything for, the pass is the one to refuse a chore, and it says why.
  const hasRoom = room.flights > 0 && (room.gas >= MIN_CHORE_GAS || registry.config.jobs.length === 0);
  return hasRoom ? chores.slice(-room.flights) : [];
}

function candidatesFor(registry: RegistryContext, view: View, tasks: string[]): Candidate[] {
  const statuses = new Map(view.tasks.map((status) => [`${status.taskIndex}`, status]));
  // Behind our own call to end the cycle, only a schedule would still run.
  const isPausing = isCycleChoreInTheAir(registry);
  return tasks.flatMap((task) => {
    const [status, row] = [statuses.get(task), registry.table.rows.get(task)];
    if (!row || status?.outcome !== Outcome.RUNNABLE || (isPausing && !row.cron)) return [];
    const isTaken = isInFlight(registry, { task, key: runKeyOf(row) });
    return isTaken || ownerBackoff(registry, row.owner) ? [] : [{ status, row }];
  });
}
