import type { Run, RunOutcome, TriggerInput } from "../core/ports/jobs.ts";
import type { Admission, QueuedRun, RunQueue, RunRows } from "../core/ports/store.ts";
import { decode, encode } from "./codec.ts";
import type { SqlDriver, SqlValue } from "./driver.ts";

type Limits = { nowMs: number; maxQueued: number };
/** `input` is set while the run is not in the `runs` table yet. */
type Waiting = QueuedRun & { input?: string };

const RETRYABLE: RunOutcome[] = ["failed", "missed"];
const byNumberedKey = new Intl.Collator("en", { numeric: true }).compare;

/** Stores a run at once. A pass that is running writes only its own changes, so it cannot undo this. */
export function submitRun(sql: SqlDriver, run: Run, limits: Limits): Admission {
  return sql.transaction(() => {
    const queue = new SqlRunQueue(sql);
    const admission = queue.add(run, limits);
    queue.write();
    return admission;
  });
}

/**
 * Changes are held in memory until `write`. Ended runs have a table of their own, so that a pass reads only the
 * rows of runs that are waiting.
 */
export class SqlRunQueue implements RunQueue {
  readonly #sql: SqlDriver;
  readonly #ended = new Set<string>();
  #writes: [query: string, ...params: SqlValue[]][] = [];
  #loaded?: Map<string, Map<string, Waiting>>;
  readonly #sorted = new Map<string, readonly QueuedRun[]>();

  constructor(sql: SqlDriver) {
    this.#sql = sql;
  }

  waiting(job: string): readonly QueuedRun[] {
    const sorted =
      this.#sorted.get(job) ??
      [...this.#runsOf(job).values()].sort((a, b) => a.dueMs - b.dueMs || byNumberedKey(a.key, b.key));
    this.#sorted.set(job, sorted);
    return sorted;
  }

  input(job: string, key: string): TriggerInput {
    return decode(this.#encodedInput(job, key));
  }

  add({ job, key, dueMs, trigger }: Run, { nowMs, maxQueued }: Limits): Admission {
    if (this.#runsOf(job).has(key) || this.#hasEnded(job, key)) return "repeat";
    if (this.#runsOf(job).size >= maxQueued) return "full";
    this.#insert(job, { key, dueMs, queuedAtMs: nowMs, input: encode(trigger) });
    return "queued";
  }

  end(job: string, key: string, outcome: RunOutcome, nowMs: number): void {
    const run = this.#runsOf(job).get(key);
    if (!run) return;
    const input = RETRYABLE.includes(outcome) ? this.#encodedInput(job, key) : null;
    this.#remove(job, key);
    this.#remember(job, key, run.dueMs, nowMs, input);
  }

  reopen(job: string, key: string | undefined, nowMs: number): string | undefined {
    const [row] = this.#sql.run(
      `SELECT key, due_ms, input FROM ended_runs WHERE job = ? AND key = coalesce(?, key) AND input IS NOT NULL
       ORDER BY ended_ms DESC LIMIT 1`,
      job,
      key ?? null,
    );
    if (!row) return undefined;
    const run = {
      key: String(row.key),
      dueMs: Number(row.due_ms),
      queuedAtMs: nowMs,
      input: String(row.input),
    };
    this.#writes.push(["DELETE FROM ended_runs WHERE job = ? AND key = ? RETURNING 1", job, run.key]);
    this.#insert(job, run);
    return run.key;
  }

  forgetEndedBefore(timeMs: number): void {
    this.#writes.push(["DELETE FROM ended_runs WHERE ended_ms < ? RETURNING 1", timeMs]);
  }

  export(job: string): RunRows {
    const waiting = this.waiting(job).map((run) => ({ ...run, input: this.#encodedInput(job, run.key) }));
    const columns = "key, due_ms AS dueMs, ended_ms AS endedMs, input";
    const ended = this.#sql.run(`SELECT ${columns} FROM ended_runs WHERE job = ?`, job);
    return { waiting, ended: ended as unknown as RunRows["ended"] };
  }

  merge(job: string, { waiting, ended }: RunRows): void {
    for (const { key, dueMs, endedMs, input } of ended) {
      this.#remove(job, key);
      this.#remember(job, key, dueMs, endedMs, input);
    }
    for (const run of waiting) if (!this.#hasEnded(job, run.key)) this.#insert(job, run);
  }

  /** Deletes the waiting runs that another signer has since been responsible for. */
  removeQueuedBefore(job: string, timeMs: number): void {
    for (const { key, queuedAtMs } of this.waiting(job)) if (queuedAtMs < timeMs) this.#remove(job, key);
  }

  /** Returns the rows written. Call `written` once the transaction has committed. */
  write(): number {
    return this.#writes.reduce((rows, statement) => rows + this.#sql.run(...statement).length, 0);
  }

  written(): void {
    this.#writes = [];
  }

  #remove(job: string, key: string): void {
    if (!this.#runsOf(job).has(key)) return;
    this.#sorted.set(
      job,
      this.waiting(job).filter((run) => run.key !== key),
    );
    this.#runsOf(job).delete(key);
    this.#writes.push(["DELETE FROM runs WHERE job = ? AND key = ? RETURNING 1", job, key]);
  }

  #remember(job: string, key: string, dueMs: number, endedMs: number, input: string | null): void {
    this.#ended.add(`${job} ${key}`);
    this.#writes.push([
      "REPLACE INTO ended_runs VALUES (?, ?, ?, ?, ?) RETURNING 1",
      job,
      key,
      dueMs,
      endedMs,
      input,
    ]);
  }

  #insert(job: string, run: Required<Waiting>): void {
    const { key, dueMs, queuedAtMs, input } = run;
    this.#runsOf(job).set(key, run);
    this.#sorted.delete(job);
    this.#writes.push([
      "REPLACE INTO runs VALUES (?, ?, ?, ?, ?) RETURNING 1",
      job,
      key,
      dueMs,
      queuedAtMs,
      input,
    ]);
  }

  #hasEnded(job: string, key: string): boolean {
    if (this.#ended.has(`${job} ${key}`)) return true;
    return this.#sql.run("SELECT 1 FROM ended_runs WHERE job = ? AND key = ?", job, key).length > 0;
  }

  /** Inputs are read one at a time, since a full queue of them could fill the isolate's memory. */
  #encodedInput(job: string, key: string): string {
    const unwritten = this.#runsOf(job).get(key)?.input;
    return (
      unwritten ??
      String(this.#sql.run("SELECT input FROM runs WHERE job = ? AND key = ?", job, key)[0]?.input)
    );
  }

  #runsOf(job: string): Map<string, Waiting> {
    const runs = this.#byJob.get(job) ?? new Map();
    this.#byJob.set(job, runs);
    return runs;
  }

  get #byJob(): Map<string, Map<string, Waiting>> {
    if (this.#loaded) return this.#loaded;
    this.#loaded = new Map();
    for (const row of this.#sql.run("SELECT job, key, due_ms, queued_ms FROM runs")) {
      const run = { key: String(row.key), dueMs: Number(row.due_ms), queuedAtMs: Number(row.queued_ms) };
      this.#runsOf(String(row.job)).set(run.key, run);
    }
    return this.#loaded;
  }
}
