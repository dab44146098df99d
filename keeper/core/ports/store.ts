import type { Alert } from "../notices.ts";
import type { Run, RunOutcome, TriggerInput } from "./jobs.ts";
import type { Flight } from "./sender.ts";
import type { SourceName } from "./source.ts";
import type { StateAccess } from "./state.ts";

export interface Store {
  /** Takes the lease. Returns undefined while another pass holds it. */
  lease(): UnitOfWork | undefined;
  /** The state as it was last committed, for reading only. */
  read(): UnitOfWork;
  /** Newest first. */
  history(query: HistoryQuery): NumberedEntry[];
  /** The days that have been written out, newest first. */
  days(query: DaysQuery): DayTotals[];
  /** Stores a run at once and without the lease, so that a webhook need not wait for a pass. */
  submit(run: Run, limits: { nowMs: number; maxQueued: number }): Admission;
  hasQueuedRuns(): boolean;
}

/** The stored state, to change in memory and commit as one. */
export interface UnitOfWork extends StateAccess {
  readonly flights: Map<string, Flight>;
  readonly runs: RunQueue;
  /** Deletes every scoped entry and blob, except those of these scopes. */
  keepOnly(scopes: string[]): void;
  /** A job's queue, and its entries of state in `scope`, for another signer to import. */
  exportJob(job: string, scope: string): JobRows;
  /** Replaces this signer's own. Only the waiting runs that were queued from `keptSinceMs` on are kept. */
  importJob(job: string, scope: string, rows: JobRows, keptSinceMs: number): void;
  record(entry: HistoryEntry): void;
  recordDay(day: DayTotals): void;
  enqueue(alert: Alert): void;
  /** Writes all or nothing, or throws `LeaseLost`. `countRows` is told the cost in time to store that too. */
  commit(countRows: (rowsWritten: number) => void): void;
  /** Throws `LeaseLost` if the lease has expired or passed on. */
  assertLease(): void;
  release(): void;
}

export type Admission = "queued" | "repeat" | "full";

/** The stored runs of events, webhooks and operators. A schedule's runs are never stored. */
export interface RunQueue {
  /** A job's waiting runs, oldest first. */
  waiting(job: string): readonly QueuedRun[];
  input(job: string, key: string): TriggerInput;
  /** A key that is waiting, or that has ended and is still remembered, is a repeat. */
  add(run: Run, limits: { nowMs: number; maxQueued: number }): Admission;
  end(job: string, key: string, outcome: RunOutcome, nowMs: number): void;
  /** Queues a run again, if it failed or was missed. Without a key, it takes the last such run. */
  reopen(job: string, key: string | undefined, nowMs: number): string | undefined;
  forgetEndedBefore(timeMs: number): void;
  /** Adds another signer's runs. A run that has ended at either signer stays ended. */
  merge(job: string, runs: RunRows): void;
}

export interface JobRows {
  state: Map<string, unknown>;
  largeState: Map<string, unknown>;
  runs: RunRows;
}

/** Inputs are as the store encodes them. */
export interface RunRows {
  waiting: (QueuedRun & { input: string })[];
  ended: { key: string; dueMs: number; endedMs: number; input: string | null }[];
}

export interface QueuedRun {
  key: string;
  dueMs: number;
  queuedAtMs: number;
}

export const OUTCOMES = [
  "executed",
  "failed",
  "race_lost",
  "missed",
  "dropped",
  "swept",
  "chore",
  "skipped",
] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** One flight, the first failure of a streak, or runs that ended without a flight. */
export interface HistoryEntry {
  atMs: number;
  source?: SourceName;
  tasks: string[];
  outcome: Outcome;
  /** The key of a job's run. Of several missed ticks, it is the last one's. */
  run?: string;
  txId?: string;
  height?: number;
  fee: bigint;
  earned: bigint;
  /** The coin that the transaction carried. */
  value?: bigint;
  /** The gas that the transaction used, on a chain that has gas. */
  gas?: bigint;
  lateMs?: number;
  reason?: string;
}

export type NumberedEntry = HistoryEntry & { number: number };

export interface HistoryQuery {
  limit: number;
  /** Only entries numbered below this. */
  before?: number;
  task?: string;
  /** Numbers each entry by its time, and not by its count, so that several signers' entries can be interleaved. */
  numberedByTime?: boolean;
}

export interface DayTotals {
  /** The start of the UTC day. */
  dayMs: number;
  jobs: Map<string, JobTotals>;
}

export interface JobTotals {
  /** Runs. */
  executed: number;
  /** Attempts, whether or not they were paid for. */
  failed: number;
  fees: bigint;
  value: bigint;
  gas: bigint;
}

export interface DaysQuery {
  /** Only the days that start before this. */
  beforeMs: number;
  limit: number;
}

/** Alerts that wait for delivery. It has a lease of its own, so that a slow webhook holds up no pass. */
export interface Outbox {
  /** The number of the newest alert that waits, if any does. Writes nothing. */
  newest(): number | undefined;
  /** Oldest first. */
  after(number: number, limit: number): NumberedAlert[];
  /** What the dispatcher last saved, such as each channel's cursor. */
  progress<Value extends object>(initial: () => Value): Value;
  lease(): OutboxLease | undefined;
}

export interface OutboxLease {
  /** Saves the dispatcher's progress, and deletes the alerts that every channel has. May throw `LeaseLost`. */
  save(progress: object, deliveredThrough: number): void;
  assertLease(): void;
  release(): void;
}

/** Numbers rise by one, and are never used twice. */
export type NumberedAlert = Alert & { number: number };
