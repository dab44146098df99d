import { max, sum } from "../bigints.ts";
import type { HistoryEntry, UnitOfWork } from "../ports/store.ts";
import { type Clock, DAY_MS, HOUR_MS, startOfPeriodMs } from "../time.ts";
import type { Hour, Totals, Usage } from "../views/types.ts";
import { countForJob } from "./job-totals.ts";

const HOURS_KEPT_MS = 2 * DAY_MS;

export interface StoredStats {
  openedAtMs: number;
  today: Usage;
  totals: Totals;
  hours: Hour[];
}

interface Counting {
  /** False for a sweep, which moves the operator's money and does not spend it. */
  spendsValue?: boolean;
  /** True for a call that is not its run's last. Its cost counts, but the run is counted only once. */
  isPartial?: boolean;
}

/** What the keeper has done, earned and used. */
export class Stats {
  /** How many outcomes this pass has counted. */
  outcomesCounted = 0;
  readonly #unit: UnitOfWork;
  readonly #clock: Clock;
  readonly #stored: StoredStats;

  constructor(unit: UnitOfWork, clock: Clock) {
    this.#unit = unit;
    this.#clock = clock;
    this.#stored = unit.state("stats", () => ({
      openedAtMs: clock.nowMs(),
      today: unused(0),
      totals: {
        outcomes: {
          executed: 0,
          failed: 0,
          race_lost: 0,
          missed: 0,
          dropped: 0,
          swept: 0,
          chore: 0,
          skipped: 0,
        },
        earned: 0n,
        fees: 0n,
        nodeRequests: 0,
        nodeFaults: 0,
        lateMs: 0,
      },
      hours: [],
    }));
  }

  get today(): Usage {
    const dayMs = startOfPeriodMs(this.#clock.nowMs(), DAY_MS);
    // The day only moves forwards, so that a clock that steps back over midnight grants no second day's spending.
    if (dayMs > this.#stored.today.dayMs) this.#stored.today = unused(dayMs);
    return this.#stored.today;
  }

  get totals(): Totals {
    return this.#stored.totals;
  }

  get hours(): Hour[] {
    return this.#stored.hours.filter((hour) => hour.startMs > this.#clock.nowMs() - HOURS_KEPT_MS);
  }

  /** Counts an outcome, and adds it to the history. */
  record(entry: Omit<HistoryEntry, "atMs">, counting?: Counting): void {
    this.count(entry, counting);
    this.#unit.record({ atMs: this.#clock.nowMs(), ...entry });
  }

  count(entry: Omit<HistoryEntry, "atMs">, { spendsValue = true, isPartial = false }: Counting = {}): void {
    const { outcome, fee, earned } = entry;
    const [tasks, lateMs] = isPartial ? [[], 0] : [entry.tasks, entry.lateMs ?? 0];
    const value = spendsValue ? (entry.value ?? 0n) : 0n;
    this.outcomesCounted += 1;
    if (entry.source === "jobs") countForJob(this.#unit, this.today.dayMs, entry, isPartial);
    const hour = this.#thisHour();
    this.totals.outcomes[outcome] += tasks.length;
    this.today.spent += max(0n, fee + value - earned);
    hour.value += value;
    for (const sums of [this.totals, hour]) {
      sums.earned += earned;
      sums.fees += fee;
      sums.lateMs += lateMs * tasks.length;
    }
    hour.worstLateMs = Math.max(hour.worstLateMs, lateMs);
    if (outcome === "executed") hour.executions += tasks.length;
    if (outcome === "failed" || outcome === "missed") hour.failures += tasks.length;
  }

  /**
   * How long the amount lasts at the rate of the last 24 whole hours. A shorter time would misjudge a daily job, and
   * one payment is no rate, so there is no estimate before that, nor while earnings cover costs.
   */
  runwayMs(amount: bigint): number | undefined {
    const untilMs = startOfPeriodMs(this.#clock.nowMs(), HOUR_MS);
    const fromMs = untilMs - DAY_MS;
    const paidHours = this.hours.filter(({ fees, value }) => fees + value > 0n);
    if (this.#stored.openedAtMs > fromMs || paidHours.length < 2) return undefined;
    const lastDay = this.hours.filter(({ startMs }) => startMs >= fromMs && startMs < untilMs);
    const burnt = sum(lastDay.map(({ fees, value, earned }) => fees + value - earned));
    return burnt > 0n ? (Number(amount) / Number(burnt)) * DAY_MS : undefined;
  }

  #thisHour(): Hour {
    const startMs = startOfPeriodMs(this.#clock.nowMs(), HOUR_MS);
    const latest = this.#stored.hours.at(-1);
    if (latest && latest.startMs >= startMs) return latest;
    const amounts = { earned: 0n, fees: 0n, value: 0n };
    const hour = { startMs, executions: 0, failures: 0, lateMs: 0, worstLateMs: 0, ...amounts };
    this.#stored.hours = [...this.hours, hour];
    return hour;
  }
}

function unused(dayMs: number): Usage {
  return { dayMs, nodeRequests: 0, passes: 0, rowsWritten: 0, busyMs: 0, spent: 0n };
}
