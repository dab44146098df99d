// What each job did on each UTC day. The latest day is in the shared state, which every pass writes anyway, so
// counting costs no row. A day gets a row of its own when the next one has its first figure.
import type { JobState } from "../jobs/state.ts";
import type { DayTotals, HistoryEntry, UnitOfWork } from "../ports/store.ts";

export function countForJob(
  unit: UnitOfWork,
  dayMs: number,
  { tasks: [job], outcome, fee, value = 0n, gas = 0n }: Omit<HistoryEntry, "atMs">,
  isPartial: boolean,
): void {
  const [executed, failed] = [Number(outcome === "executed" && !isPartial), Number(outcome === "failed")];
  if (job === undefined || (executed + failed === 0 && fee + value === 0n)) return;
  const day = latestDay(unit);
  if (dayMs > day.dayMs) {
    if (day.jobs.size > 0) unit.recordDay({ ...day });
    Object.assign(day, { dayMs, jobs: new Map() });
  }
  const totals = day.jobs.get(job) ?? { executed: 0, failed: 0, fees: 0n, value: 0n, gas: 0n };
  day.jobs.set(job, totals);
  totals.executed += executed;
  totals.failed += failed;
  totals.fees += fee;
  totals.value += value;
  totals.gas += gas;
}

export function latestDay(unit: UnitOfWork): DayTotals {
  return unit.state("job totals", () => ({ dayMs: 0, jobs: new Map() }));
}

/** What counts against the job's own `daily_spend` on this day. */
export function spentBy(unit: UnitOfWork, job: string, state: JobState, dayMs: number): bigint {
  const day = latestDay(unit);
  const { fees = 0n, value = 0n } = (day.dayMs === dayMs ? day.jobs.get(job) : undefined) ?? {};
  return fees + value + spentElsewhereOn(state, dayMs);
}

export function countSpentElsewhere(state: JobState, amount: bigint, dayMs: number): void {
  state.spentElsewhere = { dayMs, amount: spentElsewhereOn(state, dayMs) + amount };
}

function spentElsewhereOn({ spentElsewhere }: JobState, dayMs: number): bigint {
  return spentElsewhere?.dayMs === dayMs ? spentElsewhere.amount : 0n;
}
