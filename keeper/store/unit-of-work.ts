import { Buffer } from "node:buffer";
import type { Alert } from "../core/notices.ts";
import type { Flight } from "../core/ports/sender.ts";
import type { LargeState, StoredBytes, StoredState } from "../core/ports/state.ts";
import type { DayTotals, HistoryEntry, JobRows, UnitOfWork } from "../core/ports/store.ts";
import { blobNames, readBlob, writeBlob } from "./blobs.ts";
import { decode, encode } from "./codec.ts";
import { writeDay } from "./days.ts";
import type { SqlDriver } from "./driver.ts";
import { appendHistory } from "./history.ts";
import type { Lease } from "./lease.ts";
import { appendAlerts } from "./outbox.ts";
import { SqlRunQueue } from "./runs.ts";
import { keyOf, SHARED_STATE, scopeOf } from "./state.ts";

/** Reads each part of the state when it is first asked for, and commits only what has changed. */
export class SqlUnitOfWork implements UnitOfWork {
  readonly runs: SqlRunQueue;
  readonly #sql: SqlDriver;
  readonly #lease: Lease;
  readonly #values = new Map<string, { value: unknown; storedText: string }>();
  readonly #blobs = new Map<string, { bytes: Buffer; changed: boolean }>();
  #entries: HistoryEntry[] = [];
  #days: DayTotals[] = [];
  #alerts: Alert[] = [];

  constructor(sql: SqlDriver, lease: Lease) {
    this.#sql = sql;
    this.#lease = lease;
    this.runs = new SqlRunQueue(sql);
  }

  state<Name extends keyof StoredState>(name: Name, initial: () => StoredState[Name], scope?: string) {
    const key = keyOf(name, scope);
    if (!this.#shared.has(key)) this.#shared.set(key, initial());
    return this.#shared.get(key) as StoredState[Name];
  }

  largeState<Name extends keyof LargeState>(name: Name, initial: () => LargeState[Name], scope?: string) {
    return this.#load(keyOf(name, scope), initial);
  }

  blob(scope: string): StoredBytes {
    const name = keyOf("table", scope);
    return {
      read: () => {
        const blob = this.#blobs.get(name) ?? { bytes: readBlob(this.#sql, name), changed: false };
        this.#blobs.set(name, blob);
        return blob.bytes;
      },
      write: (bytes) => this.#blobs.set(name, { bytes, changed: true }),
    };
  }

  keepOnly(scopes: string[]): void {
    const kept = new Set([undefined, ...scopes]);
    const isDropped = (key: string) => !kept.has(scopeOf(key));
    for (const key of [...this.#shared.keys()].filter(isDropped)) this.#shared.delete(key);
    for (const name of blobNames(this.#sql).filter(isDropped)) {
      this.#values.delete(name);
      this.#blobs.set(name, { bytes: Buffer.alloc(0), changed: true });
    }
  }

  exportJob(job: string, scope: string): JobRows {
    const isOwn = (key: string) => scopeOf(key) === scope;
    const large = blobNames(this.#sql).filter(isOwn);
    return {
      state: new Map([...this.#shared].filter(([key]) => isOwn(key))),
      largeState: new Map(large.map((name) => [name, this.#load(name, () => undefined)])),
      runs: this.runs.export(job),
    };
  }

  importJob(job: string, scope: string, { state, largeState, runs }: JobRows, keptSinceMs: number): void {
    for (const key of [...this.#shared.keys()]) if (scopeOf(key) === scope) this.#shared.delete(key);
    for (const [key, value] of state) this.#shared.set(key, value);
    for (const [name, value] of largeState) this.#values.set(name, { value, storedText: "" });
    this.runs.removeQueuedBefore(job, keptSinceMs);
    this.runs.merge(job, runs);
  }

  get flights(): Map<string, Flight> {
    return this.state("flights", () => new Map());
  }

  record(entry: HistoryEntry): void {
    this.#entries.push(entry);
  }

  recordDay(day: DayTotals): void {
    this.#days.push(day);
  }

  enqueue(alert: Alert): void {
    this.#alerts.push(alert);
  }

  commit(countRows: (rowsWritten: number) => void): void {
    const texts = new Map<string, string>();
    this.#sql.transaction(() => {
      this.#lease.assert();
      let rows = this.runs.write();
      rows += appendHistory(this.#sql, this.#entries) + appendAlerts(this.#sql, this.#alerts);
      for (const day of this.#days) rows += writeDay(this.#sql, day);
      for (const [name, { bytes, changed }] of this.#blobs) {
        if (changed) rows += writeBlob(this.#sql, name, bytes);
      }
      for (const name of this.#values.keys()) {
        if (name !== SHARED_STATE) rows += this.#writeValue(name, texts);
      }
      // The count of rows is itself in the shared state, so that row is written last.
      countRows(rows + 1);
      this.#writeValue(SHARED_STATE, texts);
    });

    // A rollback throws before this point, and so leaves every change still to be written.
    this.#entries = [];
    this.#days = [];
    this.#alerts = [];
    this.runs.written();
    for (const blob of this.#blobs.values()) blob.changed = false;
    for (const [name, entry] of this.#values) entry.storedText = texts.get(name) ?? "";
  }

  assertLease(): void {
    this.#lease.assert();
  }

  release(): void {
    this.#lease.release();
  }

  get #shared(): Map<string, unknown> {
    return this.#load(SHARED_STATE, () => new Map());
  }

  #load<Value>(name: string, initial: () => Value): Value {
    let entry = this.#values.get(name);
    if (!entry) {
      const text = readBlob(this.#sql, name).toString();
      entry = { value: text ? decode(text) : initial(), storedText: text };
      this.#values.set(name, entry);
    }
    return entry.value as Value;
  }

  #writeValue(name: string, texts: Map<string, string>): number {
    const entry = this.#values.get(name);
    if (!entry) return 0;
    const text = encode(entry.value);
    texts.set(name, text);
    return text === entry.storedText ? 0 : writeBlob(this.#sql, name, Buffer.from(text));
  }
}
