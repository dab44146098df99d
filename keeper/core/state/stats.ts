import { max, sum } from "../bigints.ts";
import type { HistoryEntry, UnitOfWork } from "../ports/store.ts";
import { type Clock, DAY_MS, HOUR_MS, startOfPeriodMs } from "../time.ts";
import type { Hour, Totals, Usage } from "../views/types.ts";

const HOURS_KEPT_MS = 2 * DAY_MS;

interface Stored {
  openedAtMs: number;
  today: Usage;
  totals: Totals;
  /** `value` is what jobs' calls carried. */
  hours: (Hour & { value: bigint })[];
}

/** What the keeper has done, earned and used. */
export class Stats {
  readonly #unit: UnitOfWork;
  readonly #clock: Clock;
  readonly #stored: Stored;

  constructor(unit: UnitOfWork, clock: Clock) {
    this.#unit = unit;
    this.#clock = clock;
    this.#stored = unit.memo<Stored>("books", () => ({
      openedAtMs: clock.nowMs(),
      today: unused(0),
      totals: {
        outcomes: { executed: 0, failed: 0, race_lost: 0, missed: 0, dropped: 0, swept: 0, chore: 0 },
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
    // Only forwards: a clock that steps back over midnight must not grant a second day's spending.
    if (dayMs > this.#stored.today.dayMs) this.#stored.today = unused(dayMs);
    return this.#stored.today;
  }

  get totals(): Totals {
    return this.#stored.totals;
  }

  get hours(): Stored["hours"] {
    return this.#stored.hours.filter((hour) => hour.startMs > this.#clock.nowMs() - HOURS_KEPT_MS);
  }

  /** Counts it, and adds it to the history. `value` is what a job's call carried. */
  record(entry: Omit<HistoryEntry, "atMs">, value = 0n): void {
    this.count(entry, value);
    this.#unit.record({ atMs: this.#clock.nowMs(), ...entry });
  }

  count({ outcome, tasks, fee, earned, lateMs = 0 }: Omit<HistoryEntry, "atMs">, value = 0n): void {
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

  /** How long the amount lasts at the rate of the hours kept. Nothing, while earnings cover costs. */
  runwayMs(amount: bigint): number | undefined {
    const burnt = sum(this.hours.map((hour) => hour.fees + hour.value - hour.earned));
    const overMs = Math.min(this.#clock.nowMs() - this.#stored.openedAtMs, HOURS_KEPT_MS);
    return burnt > 0n ? (Number(amount) / Number(burnt)) * overMs : undefined;
  }

  #thisHour(): Stored["hours"][number] {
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
