import { Buffer } from "node:buffer";
import type { SqlDriver } from "./driver.ts";

/** A blob is split into parts well under the 2 MB limit on a row, so that a small change rewrites little. */
const PART_BYTES = 256 * 1024;

/** Returns no bytes if nothing is stored under the name. */
export function readBlob(sql: SqlDriver, name: string): Buffer {
  const rows = sql.run("SELECT bytes FROM blobs WHERE name = ? ORDER BY part", name);
  return Buffer.concat(rows.map((row) => new Uint8Array(row.bytes as ArrayBuffer)));
}

/** Writes only the parts that differ, and returns how many rows that took. */
export function writeBlob(sql: SqlDriver, name: string, bytes: Uint8Array): number {
  const parts = Math.ceil(bytes.length / PART_BYTES);
  let rows = sql.run("DELETE FROM blobs WHERE name = ? AND part >= ? RETURNING part", name, parts).length;
  for (let part = 0; part < parts; part++) {
    const copy = new Uint8Array(bytes.subarray(part * PART_BYTES, (part + 1) * PART_BYTES));
    rows += sql.run(
      `INSERT INTO blobs VALUES (?, ?, ?)
       ON CONFLICT DO UPDATE SET bytes = excluded.bytes WHERE bytes != excluded.bytes RETURNING part`,
      name,
      part,
      copy.buffer,
    ).length;
  }
  return rows;
}

export function blobNames(sql: SqlDriver): string[] {
  return sql.run("SELECT name FROM blobs WHERE part = 0").map((row) => String(row.name));
}
