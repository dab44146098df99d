import type { TaskSummary } from "../../../core/ports/source.ts";
import { cronSchedule } from "../../../core/schedule.ts";
import { MINUTE_MS } from "../../../core/time.ts";
import { CYCLE, type RegistryContext } from "./context.ts";
import { Outcome } from "./enums.ts";
import { lossBackoff } from "./losses.ts";
import { nextCycleStep } from "./maintenance.ts";
import type { Row, Table } from "./table.ts";
import { feeRunwayMs } from "./wallets.ts";

/** A predicate task or a transition stalls after this long, and a schedule after two of its own intervals. */
const STALLED_AFTER_MS = 2 * MINUTE_MS;

/** The registry's tasks. The cycle is among them only while its transition is overdue. */
export function* summaries(registry: RegistryContext): Iterable<TaskSummary> {
  const { table } = registry;
  if (isCycleOverdue(table)) yield { id: CYCLE, standing: "overdue", ranBefore: true };
  const rows = [...table.rows.values()];
  const spending = spendingPerMs(rows);
  for (const row of rows) {
    const runwayMs = runwayOf(row, spending.get(row.owner), table.chainNowMs());
    yield {
      id: row.id,
      standing: stateOf(registry, row),
      ranBefore: row.lastRunBlock > 0,
      runwayMs,
      feeRunwayMs: feeRunwayMs(registry, row),
    };
  }
}

function isCycleOverdue(table: Table): boolean {
  const { cycle, seen } = table;
  if (!cycle || !nextCycleStep(table)) return false;
  const sinceMs = Math.max(seen.transitionSinceMs ?? cycle.endMs, seen.emptyAtMs);
  return seen.seenAtMs - sinceMs > STALLED_AFTER_MS;
}

function stateOf(registry: RegistryContext, row: Row): TaskSummary["standing"] {
  const { outcome, failures, notes } = row;
  if (outcome === Outcome.EXPIRED || outcome === Outcome.CANCELLED) return "waiting";
  // The registry checks funds only when a task is due, and its owner should hear before then.
  if (BigInt(row.gasBalance) < BigInt(row.maxCost)) return "starved";
  const isBroken = outcome === Outcome.PREDICATE_BROKEN || outcome === Outcome.INADMISSIBLE;
  if (isBroken || failures > 0 || notes.revertReason || lossBackoff(registry, row)) return "failing";
  if (outcome === Outcome.BASE_FEE_ABOVE_CAP) return "unprofitable";
  if (outcome === Outcome.RUNNABLE) return isOverdue(row, registry.table.seen.seenAtMs) ? "overdue" : "due";
  if (outcome === Outcome.TICK_MISSED && notes.hasMissedTick) return "overdue";
  return outcome === Outcome.NOT_DUE && row.nextTickMs <= registry.table.chainNowMs() ? "due" : "waiting";
}

/** This is judged at the last refresh, because another keeper may have run the task since. */
function isOverdue({ cron, nextTickMs, hasPredicate, notes }: Row, seenAtMs: number): boolean {
  const hasWaited = seenAtMs - (notes.runnableSinceMs ?? seenAtMs) > STALLED_AFTER_MS;
  if (!cron) return hasWaited;
  const schedule = cronSchedule(cron);
  return seenAtMs > schedule.after(schedule.after(nextTickMs)) && (hasWaited || !hasPredicate);
}

/** All of an owner's tasks draw on one balance. A task whose pace is not known yet counts for nothing. */
function spendingPerMs(rows: Row[]): Map<string, number> {
  const spending = new Map<string, number>();
  for (const { owner, maxCost, value, notes } of rows) {
    if (!notes.paceMs) continue;
    const cost = notes.lastPayment ? Number(notes.lastPayment) + Number(value) : Number(maxCost);
    spending.set(owner, (spending.get(owner) ?? 0) + cost / notes.paceMs);
  }
  return spending;
}

/** Undefined if the balance outlasts the task. */
function runwayOf(row: Row, spending: number | undefined, nowMs: number): number | undefined {
  if (!spending || row.maxCost === "0") return undefined;
  const runwayMs = Math.floor(Math.max(0, Number(row.gasBalance) - Number(row.maxCost)) / spending);
  return row.expiryMs > 0 && nowMs + runwayMs >= row.expiryMs ? undefined : runwayMs;
}
