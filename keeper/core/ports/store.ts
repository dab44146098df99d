import type { Buffer } from "node:buffer";
import type { Alert } from "../notices.ts";
import { SECOND_MS } from "../time.ts";
import type { Flight } from "./sender.ts";
import type { SourceName } from "./source.ts";

/** Longer than a pass whose every node times out, and short enough that a hung one costs about a boundary. */
export const LEASE_MS = 90 * SECOND_MS;

export interface Store {
  /** Takes the lease. Nothing, while another pass holds it. */
  lease(): UnitOfWork | undefined;
  /** The state as last committed. It cannot be committed. */
  read(): UnitOfWork;
  /** Newest first. */
  history(query: HistoryQuery): NumberedEntry[];
}

/** The stored state, to change in memory and commit as one. */
export interface UnitOfWork {
  /** Memos share a row, so that a pass writes one however many it changes. */
  memo<Value extends object>(name: string, initial: () => Value): Value;
  /** Like a memo, but with rows of its own: for what is large and seldom changes. */
  document<Value extends object>(name: string, initial: () => Value): Value;
  snapshot(name: string): Snapshot;
  readonly flights: Map<string, Flight>;
  record(entry: HistoryEntry): void;
  enqueue(alert: Alert): void;
  /** All or nothing, or `LeaseLost`. `countRows` hears what it costs in time to put that in a memo. */
  commit(countRows: (rowsWritten: number) => void): void;
  /** Throws `LeaseLost` if the lease has expired or passed on. */
  assertLease(): void;
  release(): void;
}

export interface Snapshot {
  read(): Buffer;
  /** Also call it after changing the bytes in place. Only the parts that differ cost a row. */
  write(bytes: Buffer): void;
}

export const OUTCOMES = ["executed", "failed", "race_lost", "missed", "dropped", "swept", "chore"] as const;
export type Outcome = (typeof OUTCOMES)[number];

/** One flight, the first failure of a streak, or a run of missed ticks. */
export interface HistoryEntry {
  atMs: number;
  source?: SourceName;
  tasks: string[];
  outcome: Outcome;
  txId?: string;
  height?: number;
  fee: bigint;
  earned: bigint;
  lateMs?: number;
  reason?: string;
}

export type NumberedEntry = HistoryEntry & { number: number };

export interface HistoryQuery {
  limit: number;
  /** Only entries numbered below this. */
  before?: number;
  task?: string;
}

/** Alerts that wait for delivery. It has a lease of its own, so that a slow webhook holds up no pass. */
export interface Outbox {
  /** The number of the newest alert that waits, if any does. Writes nothing. */
  newest(): number | undefined;
  /** Oldest first. */
  after(number: number, limit: number): NumberedAlert[];
  /** What the courier last saved, such as each channel's place. */
  progress<Value extends object>(initial: () => Value): Value;
  lease(): OutboxLease | undefined;
}

export interface OutboxLease {
  /** Saves the courier's progress, and forgets the alerts that every channel has. Or throws `LeaseLost`. */
  save(progress: object, deliveredThrough: number): void;
  assertLease(): void;
  release(): void;
}

/** Numbers rise by one, and are never used twice. */
export type NumberedAlert = Alert & { number: number };
