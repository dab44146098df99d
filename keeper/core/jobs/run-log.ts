// How runs appear in the log and the history.
import type { ChainContext, LogFields } from "../ports/context.ts";
import type { HistoryEntry } from "../ports/store.ts";
import type { Stats } from "../state/stats.ts";
import type { Ending } from "./expiry.ts";
import type { RunRange } from "./triggers/trigger.ts";

/** Cloudflare keeps 256 KB of an invocation's log, and a flood can end thousands of runs in one pass. */
const MAX_LINES_PER_PASS = 200;

/** Records the runs that end without a flight. A flight's own outcome is recorded by the pass. */
export class RunLog {
  readonly #context: ChainContext;
  readonly #stats: Stats;
  #lines = 0;

  constructor(context: ChainContext, stats: Stats) {
    this.#context = context;
    this.#stats = stats;
  }

  /** Ticks that a check skipped are only counted, since a history entry for each would cost a stored row. */
  ended(job: string, ending: Ending): void {
    const { outcome, first, last, isQueued, isPaused, cause } = ending;
    if (outcome === "skipped" && !isQueued && !isPaused) {
      this.#stats.count(entryOf(job, outcome));
      return;
    }
    const fields = { first_tick: isoOf(first.dueMs), ...runFields(last) };
    this.#record(job, outcome, `${runsInWords(ending)}: ${cause}`, { ...fields, reason: cause }, last.key);
  }

  /** For runs that were never opened, such as the events that a full queue turned away. */
  lost(job: string, outcome: "missed" | "dropped", reason: string): void {
    this.#record(job, outcome, reason, { reason });
  }

  #record(
    job: string,
    outcome: HistoryEntry["outcome"],
    reason: string,
    fields: LogFields,
    run?: string,
  ): void {
    const { log, clean } = this.#context;
    const event = outcome === "failed" ? "run_failed" : outcome;
    if (this.#lines++ < MAX_LINES_PER_PASS)
      log(event, { job, ...fields, reason: clean(String(fields.reason)) });
    this.#stats.record({ ...entryOf(job, outcome), run, reason: clean(reason) });
  }
}

export function runFields({ key, dueMs }: RunRange["last"]): LogFields {
  return { tick: isoOf(dueMs), run: key };
}

export function runsInWords({ first, last }: RunRange): string {
  const isTick = last.key === String(last.dueMs);
  if (first.key === last.key) return isTick ? `the tick of ${isoOf(last.dueMs)}` : `the run ${last.key}`;
  if (isTick) return `the ticks from ${isoOf(first.dueMs)} to ${isoOf(last.dueMs)}`;
  return `the runs from ${first.key} to ${last.key}`;
}

function entryOf(job: string, outcome: HistoryEntry["outcome"]): Omit<HistoryEntry, "atMs"> {
  return { source: "jobs", tasks: [job], outcome, fee: 0n, earned: 0n };
}

function isoOf(timeMs: number): string {
  return new Date(timeMs).toISOString();
}
