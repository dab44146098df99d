import { Buffer } from "node:buffer";
import type { SqlDriver } from "../driver.ts";

/** No table has a second index or a hidden rowid, since Cloudflare counts each as another row written. */
export function createFormat1(sql: SqlDriver): void {
  sql.run("CREATE TABLE fences (lease TEXT PRIMARY KEY, fence INTEGER NOT NULL) WITHOUT ROWID");
  sql.run("CREATE TABLE flights (id TEXT PRIMARY KEY, flight TEXT NOT NULL) WITHOUT ROWID");
  sql.run(`CREATE TABLE blobs (
       name TEXT NOT NULL, part INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (name, part)
     ) WITHOUT ROWID`);
  sql.run("CREATE TABLE history (page INTEGER PRIMARY KEY, entries TEXT NOT NULL)");
  sql.run("CREATE TABLE outbox (last_number INTEGER PRIMARY KEY, alerts TEXT NOT NULL)");
}

/** Format 1 stored JSON, with tagged objects for bigints, bytes and maps. */
export function decodeFormat1<Value>(text: string): Value {
  return JSON.parse(text, (_key, value) => {
    if (typeof value?.$bigint === "string") return BigInt(value.$bigint);
    if (typeof value?.$bytes === "string") return new Uint8Array(Buffer.from(value.$bytes, "base64"));
    return Array.isArray(value?.$map) ? new Map(value.$map) : value;
  });
}
