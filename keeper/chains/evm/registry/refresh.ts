import { cronSchedule } from "../../../core/schedule.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { RegistryContext } from "./context.ts";
import { Outcome, TaskState, TaskType } from "./enums.ts";
import { announceArrivals, announceDepartures, announceStrangers } from "./events.ts";
import { nextCycleStep } from "./maintenance.ts";
import type { Notes, Row } from "./table.ts";
import {
  callsForReading,
  coversAll,
  fitsBudget,
  reachesEnd,
  readSchedules,
  readView,
  type Status,
  toMs,
  type View,
} from "./view.ts";

/** Enough ticks to even out nights and weekends. */
const TICKS_FOR_A_PACE = 20;
/** A task's known pace weighs as much as this many new runs. */
const PACE_MEMORY = 7;

/** Reads on from where the last scan stopped. The scan is finished when a view reaches the registry's end. */
export async function refreshForScan(registry: RegistryContext): Promise<View> {
  const { seen } = registry.table;
  const view = await refresh(registry, seen.scanFrom ?? 0, false);
  seen.scanFrom = resumeFrom(view);
  if (reachesEnd(view)) seen.isLoading = undefined;
  return view;
}

/** Reads the whole registry if the budget allows, and else takes turns over the parts that hold these tasks. */
export async function refreshFor(
  registry: RegistryContext,
  tasks: string[],
  isBrief: boolean,
): Promise<View> {
  const { seen, rows } = registry.table;
  let start = 0;
  if (seen.serveFrom !== undefined || !fitsBudget(registry)) {
    const wanted = new Set(tasks);
    const positions = [...rows.keys()].flatMap((id, position) => (wanted.has(id) ? position : []));
    start = positions.find((position) => position >= (seen.serveFrom ?? 0)) ?? positions[0] ?? 0;
  }
  const view = await refresh(registry, start, isBrief);
  seen.serveFrom = resumeFrom(view);
  return view;
}

/** Views overlap by a task, so that one which has left from between two of them is noticed. */
function resumeFrom(view: View): number | undefined {
  return reachesEnd(view) ? undefined : Math.max(view.end - 1, Math.min(view.start + 1, view.end));
}

/** Reads the registry from a position, and brings that part of the table up to date. */
async function refresh(registry: RegistryContext, start: number, isBrief: boolean): Promise<View> {
  let view = await readView(registry, start, isBrief);
  if (isBrief && hasChangedShape(registry, view)) view = await readView(registry, start, false);
  // A change to a task gives it a new retry time, and may have given it a new schedule.
  const unknown = view.tasks.filter(
    (task) =>
      task.nextTick > 0n && registry.table.rows.get(`${task.taskIndex}`)?.retryMs !== toMs(task.retryTime),
  );
  // Each new schedule takes a call, so the view ends at the first one that this pass cannot afford.
  const [unread] = unknown.splice(callsForReading(registry));
  if (unread) {
    const tasks = view.tasks.slice(0, view.tasks.indexOf(unread));
    view = { ...view, tasks, end: start + tasks.length };
  }
  const expressions = await readSchedules(registry, unknown);
  absorb(registry, view, new Map(unknown.map((task, index) => [task, expressions[index]])));
  return view;
}

function hasChangedShape({ table }: RegistryContext, view: View): boolean {
  const isSameCycle = table.cycle?.index === Number(view.cycleIndex) && table.cycle.state === view.cycleState;
  const isKnown = view.tasks.every((task) => table.rows.has(`${task.taskIndex}`));
  return !isSameCycle || !isKnown || table.rows.size !== Number(view.totalTasks);
}

function absorb(registry: RegistryContext, view: View, schedules: Map<Status, string | undefined>): void {
  const { table } = registry;
  const before = table.rows;
  if (!table.cycle) table.seen.isLoading = true;
  const isFirst = table.seen.isLoading ?? false;
  const seen = new Map<string, Row>();
  for (const status of view.tasks) {
    const old = before.get(`${status.taskIndex}`);
    const row = rowOf(status, schedules.get(status) ?? old?.cron, old?.notes ?? {});
    learn(row, old, view, isFirst);
    // A spare counts only the wait that it has seen, since another keeper may be about to run the task.
    if (!old && registry.config.standbyMs && row.notes.runnableSinceMs)
      row.notes.runnableSinceMs = toMs(view.time);
    if (old && old.lastRunBlock !== row.lastRunBlock) registry.records().clear(row.id);
    seen.set(row.id, row);
  }
  const rows = new Map([...before, ...seen]);
  const unseen = [...before.values()].filter((row) => !seen.has(row.id) && isCovered(row, view));
  if (view.isBrief) {
    for (const row of unseen) rows.set(row.id, asIdle(row));
  } else {
    for (const { id } of unseen) {
      rows.delete(id);
      registry.records().clear(id);
    }
    announceDepartures(registry, unseen, view);
    const arrivals = [...seen.values()].filter((row) => !before.has(row.id));
    if (!isFirst) announceArrivals(registry, arrivals);
    announceStrangers(registry, arrivals);
    // In an older block, a new task would seem to have left, and one that has left would seem new.
    if (unseen.length + arrivals.length > 0)
      registry.reader.heads.raiseFloor(view.head.height, view.head.timeMs);
  }
  table.replace([...rows.values()].sort((a, b) => Number(a.id) - Number(b.id)));
  absorbCycle(registry, view);
}

/** Whether the view spans the place where this task would be. The registry lists tasks by ascending id. */
function isCovered({ id }: Row, view: View): boolean {
  const [first, last] = [view.tasks[0], view.tasks.at(-1)];
  if (!first || !last) return coversAll(view);
  return (
    (view.start === 0 || BigInt(id) > first.taskIndex) && (reachesEnd(view) || BigInt(id) < last.taskIndex)
  );
}

function absorbCycle({ table }: RegistryContext, view: View): void {
  const { seen } = table;
  const [nowMs, endMs] = [toMs(view.time), toMs(view.cycleEndTime)];
  const [nextToProcess] = view.toProcess;
  if (seen.cycle?.index !== Number(view.cycleIndex) || nextToProcess === undefined)
    seen.transitionSinceMs = undefined;
  // A suspension can begin before the cycle's end.
  if (nextToProcess !== undefined) seen.transitionSinceMs ??= Math.min(nowMs, endMs);
  if (view.totalTasks === 0n) seen.emptyAtMs = nowMs;
  if (seen.cycle?.nextToProcess !== nextToProcess?.toString()) seen.choreFailures = 0;
  seen.size = Number(view.totalTasks);
  seen.seenAtMs = nowMs;
  seen.offsetMs = view.offsetMs;
  seen.cycle = {
    index: Number(view.cycleIndex),
    state: view.cycleState,
    endMs,
    nextToProcess: nextToProcess?.toString(),
  };
  const step = nextCycleStep(table);
  if (!step || step.fromMs > nowMs) seen.stepDue = undefined;
  else if (seen.stepDue?.key !== step.key) seen.stepDue = { key: step.key, sinceMs: nowMs };
}

function rowOf(status: Status, cron: string | undefined, notes: Notes): Row {
  return {
    id: `${status.taskIndex}`,
    owner: status.owner,
    target: status.target,
    selector: status.selector,
    cron,
    hasPredicate: status.hasPredicate,
    isSystem: status.taskType === TaskType.GST,
    state: status.taskState,
    outcome: status.outcome,
    expiryMs: toMs(status.expiryTime),
    nextTickMs: toMs(status.nextTick),
    retryMs: toMs(status.retryTime),
    removableMs: toMs(status.removableTime),
    lastRunMs: toMs(status.lastRunTime),
    lastRunBlock: Number(status.lastRunBlock),
    failures: status.failures,
    maxGas: status.maxGasAmount,
    maxCost: `${status.maxCost}`,
    gasBalance: `${status.gasBalance}`,
    value: `${status.value}`,
    notes,
  };
}

function learn(row: Row, old: Row | undefined, view: View, isFirst: boolean): void {
  const { notes } = row;
  const hasRun = old !== undefined && old.lastRunBlock !== row.lastRunBlock;
  if (hasRun || row.outcome !== Outcome.RUNNABLE) notes.runnableSinceMs = undefined;
  if (row.failures === 0 && (hasRun || row.outcome !== Outcome.RUNNABLE)) notes.revertReason = undefined;
  if (row.outcome === Outcome.RUNNABLE) {
    // The first scan has no earlier one to compare with, so it takes the task to have waited all along.
    const earliestMs = Math.max(row.lastRunMs, row.nextTickMs, toMs(view.cycleStartTime));
    notes.runnableSinceMs ??= isFirst ? earliestMs : toMs(view.time);
  }
  if (hasRun) notes.hasMissedTick = undefined;
  else if (old?.outcome === Outcome.RUNNABLE && row.outcome === Outcome.TICK_MISSED)
    notes.hasMissedTick = true;
  if (old && old.cron !== row.cron) notes.paceMs = undefined;
  if (row.cron) notes.paceMs ??= paceOf(row.cron, row.nextTickMs);
  else if (hasRun && old.lastRunMs > 0) {
    const gapMs = Math.max(row.lastRunMs - old.lastRunMs, SECOND_MS);
    notes.paceMs = Math.round(((notes.paceMs ?? gapMs) * PACE_MEMORY + gapMs) / (PACE_MEMORY + 1));
  }
  notes.told ??= {
    lastRunBlock: isFirst ? row.lastRunBlock : 0,
    cancelled: isFirst && row.state === TaskState.CANCELLED,
  };
}

function paceOf(cron: string, firstTickMs: number): number {
  const schedule = cronSchedule(cron);
  let tickMs = firstTickMs;
  for (let count = 0; count < TICKS_FOR_A_PACE; count++) tickMs = schedule.after(tickMs);
  return (tickMs - firstTickMs) / TICKS_FOR_A_PACE;
}

/** A brief view shows only that the task is not runnable. The next full view says why. */
function asIdle(row: Row): Row {
  if (row.outcome !== Outcome.RUNNABLE) return row;
  const notes = { ...row.notes, runnableSinceMs: undefined };
  return { ...row, outcome: row.hasPredicate ? Outcome.PREDICATE_FALSE : Outcome.NOT_DUE, notes };
}
