import { cronSchedule } from "../../../core/schedule.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { RegistryContext } from "./context.ts";
import { Outcome, TaskState, TaskType } from "./enums.ts";
import { announceArrivals, announceDepartures, announceStrangers } from "./events.ts";
import type { Notes, Row } from "./table.ts";
import { readSchedules, readView, type Status, toMs, type View } from "./view.ts";

/** Enough ticks to even out nights and weekends. */
const TICKS_FOR_A_PACE = 20;
/** What was learnt of a task's pace weighs as much as this many new runs. */
const PACE_MEMORY = 7;

/** Reads the registry, and brings the table up to date. A brief look leaves out the tasks with nothing to do. */
export async function refresh(registry: RegistryContext, { brief }: { brief: boolean }): Promise<View> {
  let view = await readView(registry, !brief);
  if (brief && hasChangedShape(registry, view)) view = await readView(registry, true);
  const unknown = view.tasks.filter(
    (task) => task.nextTick > 0n && !registry.table.rows.has(`${task.taskIndex}`),
  );
  const expressions = await readSchedules(registry, view.head, unknown);
  absorb(registry, view, new Map(unknown.map((task, index) => [task, expressions[index]])));
  return view;
}

function hasChangedShape({ table }: RegistryContext, view: View): boolean {
  const isSameCycle = table.cycle?.index === Number(view.cycleIndex) && table.cycle.state === view.cycleState;
  const isKnown = view.tasks.every((task) => table.rows.has(`${task.taskIndex}`));
  return !isSameCycle || !isKnown || table.size !== Number(view.totalTasks);
}

function absorb(registry: RegistryContext, view: View, schedules: Map<Status, string | undefined>): void {
  const { table } = registry;
  const before = table.rows;
  const isFirst = !table.cycle;
  const seen = new Map<string, Row>();
  for (const status of view.tasks) {
    const old = before.get(`${status.taskIndex}`);
    const row = rowOf(status, old?.cron ?? schedules.get(status), old?.notes ?? {});
    learn(row, old, view, isFirst);
    if (old && old.lastRunBlock !== row.lastRunBlock) registry.records().clear(row.id);
    seen.set(row.id, row);
  }
  const unseen = [...before.values()].filter((row) => !seen.has(row.id));
  if (view.isWhole) {
    for (const { id } of unseen) registry.records().clear(id);
    announceDepartures(registry, unseen, view);
    const arrivals = [...seen.values()].filter((row) => !before.has(row.id));
    if (!isFirst) announceArrivals(registry, arrivals);
    announceStrangers(registry, arrivals);
    table.replace([...seen.values()]);
  } else {
    table.replace([...before.values()].map((row) => seen.get(row.id) ?? asIdle(row)));
  }
  absorbCycle(registry, view);
}

function absorbCycle({ table: { seen } }: RegistryContext, view: View): void {
  const [nowMs, endMs] = [toMs(view.time), toMs(view.cycleEndTime)];
  const [nextToProcess] = view.toProcess;
  if (seen.cycle?.index !== Number(view.cycleIndex) || nextToProcess === undefined)
    seen.transitionSinceMs = undefined;
  // A suspension can begin before the cycle's end.
  if (nextToProcess !== undefined) seen.transitionSinceMs ??= Math.min(nowMs, endMs);
  if (view.totalTasks === 0n) seen.emptyAtMs = nowMs;
  if (seen.cycle?.nextToProcess !== nextToProcess?.toString()) seen.choreFailures = 0;
  seen.seenAtMs = nowMs;
  seen.offsetMs = view.offsetMs;
  seen.cycle = {
    index: Number(view.cycleIndex),
    state: view.cycleState,
    endMs,
    nextToProcess: nextToProcess?.toString(),
  };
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
    // A one-off check has no earlier look to go by, so it assumes the worst.
    const earliestMs = Math.max(row.lastRunMs, row.nextTickMs, toMs(view.cycleStartTime));
    notes.runnableSinceMs ??= isFirst ? earliestMs : toMs(view.time);
  }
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

/** A brief look says only that the task is not runnable. The next whole one says why. */
function asIdle(row: Row): Row {
  if (row.outcome !== Outcome.RUNNABLE) return row;
  const notes = { ...row.notes, runnableSinceMs: undefined };
  return { ...row, outcome: row.hasPredicate ? Outcome.PREDICATE_FALSE : Outcome.NOT_DUE, notes };
}
