import { Buffer } from "node:buffer";
import type { Alert } from "../core/notices.ts";
import type { Flight } from "../core/ports/sender.ts";
import type { HistoryEntry, Snapshot, UnitOfWork } from "../core/ports/store.ts";
import { readBlob, writeBlob } from "./blobs.ts";
import { decode, encode } from "./codec.ts";
import type { SqlDriver } from "./driver.ts";
import { appendHistory } from "./history.ts";
import type { Lease } from "./lease.ts";
import { appendAlerts } from "./outbox.ts";

const MEMOS = "memos";

/** Reads each part of the state when it is first asked for, and commits only what has changed. */
export class SqlUnitOfWork implements UnitOfWork {
  readonly #sql: SqlDriver;
  readonly #lease: Lease;
  readonly #documents = new Map<string, { value: object; storedText: string }>();
  readonly #snapshots = new Map<string, { bytes: Buffer; changed: boolean }>();
  #flights?: Map<string, Flight>;
  #storedFlights = new Map<string, string>();
  #entries: HistoryEntry[] = [];
  #alerts: Alert[] = [];

  constructor(sql: SqlDriver, lease: Lease) {
    this.#sql = sql;
    this.#lease = lease;
  }

  memo<Value extends object>(name: string, initial: () => Value): Value {
    const memos = this.document(MEMOS, () => new Map<string, object>());
    if (!memos.has(name)) memos.set(name, initial());
    return memos.get(name) as Value;
  }

  document<Value extends object>(name: string, initial: () => Value): Value {
    let document = this.#documents.get(name);
    if (!document) {
      const text = readBlob(this.#sql, name).toString();
      document = { value: text ? decode<Value>(text) : initial(), storedText: text };
      this.#documents.set(name, document);
    }
    return document.value as Value;
  }

  snapshot(name: string): Snapshot {
    return {
      read: () => {
        const known = this.#snapshots.get(name);
        if (known) return known.bytes;
        const bytes = readBlob(this.#sql, name);
        this.#snapshots.set(name, { bytes, changed: false });
        return bytes;
      },
      write: (bytes) => this.#snapshots.set(name, { bytes, changed: true }),
    };
  }

  get flights(): Map<string, Flight> {
    if (!this.#flights) {
      const rows = this.#sql.run("SELECT id, flight FROM flights");
      this.#storedFlights = new Map(rows.map((row) => [String(row.id), String(row.flight)]));
      const flights = rows.map((row) => decode<Flight>(String(row.flight)));
      flights.sort((a, b) => a.signedAtMs - b.signedAtMs);
      this.#flights = new Map(flights.map((flight) => [flight.id, flight]));
    }
    return this.#flights;
  }

  record(entry: HistoryEntry): void {
    this.#entries.push(entry);
  }

  enqueue(alert: Alert): void {
    this.#alerts.push(alert);
  }

  commit(countRows: (rowsWritten: number) => void): void {
    const flights = new Map([...this.flights].map(([id, flight]) => [id, encode(flight)]));
    const texts = new Map<string, string>();
    this.#sql.transaction(() => {
      this.#lease.assert();
      let rows = this.#writeFlights(flights);
      rows += appendHistory(this.#sql, this.#entries) + appendAlerts(this.#sql, this.#alerts);
      for (const [name, { bytes, changed }] of this.#snapshots) {
        if (changed) rows += writeBlob(this.#sql, name, bytes);
      }
      for (const name of this.#documents.keys()) {
        if (name !== MEMOS) rows += this.#writeDocument(name, texts);
      }
      // The count lives in a memo, so the memos go last.
      countRows(rows + 1);
      this.#writeDocument(MEMOS, texts);
    });

    // Only now: after a rollback, all of it is still to be written.
    this.#storedFlights = flights;
    this.#entries = [];
    this.#alerts = [];
    for (const snapshot of this.#snapshots.values()) snapshot.changed = false;
    for (const [name, document] of this.#documents) document.storedText = texts.get(name) ?? "";
  }

  assertLease(): void {
    this.#lease.assert();
  }

  release(): void {
    this.#lease.release();
  }

  #writeFlights(flights: Map<string, string>): number {
    const ended = [...this.#storedFlights.keys()].filter((id) => !flights.has(id));
    const changed = [...flights].filter(([id, text]) => text !== this.#storedFlights.get(id));
    for (const id of ended) this.#sql.run("DELETE FROM flights WHERE id = ?", id);
    for (const [id, text] of changed) {
      this.#sql.run(
        "INSERT INTO flights VALUES (?, ?) ON CONFLICT DO UPDATE SET flight = excluded.flight",
        id,
        text,
      );
    }
    return ended.length + changed.length;
  }

  #writeDocument(name: string, texts: Map<string, string>): number {
    const document = this.#documents.get(name);
    if (!document) return 0;
    const text = encode(document.value);
    texts.set(name, text);
    return text === document.storedText ? 0 : writeBlob(this.#sql, name, Buffer.from(text));
  }
}
