import { Buffer } from "node:buffer";
import type { DaysQuery, DayTotals } from "../core/ports/store.ts";
import { DAY_MS } from "../core/time.ts";
import { readBlob, writeBlob } from "./blobs.ts";
import { decode, encode } from "./codec.ts";
import type { SqlDriver } from "./driver.ts";

/** Enough for last year's accounts, all through this year. */
const DAYS_KEPT = 731;
const PREFIX = "day ";
const NAMED_BETWEEN = "name > ? AND name < ?";

/** Returns the rows written. */
export function writeDay(sql: SqlDriver, day: DayTotals): number {
  const oldestKept = nameOf(day.dayMs - DAYS_KEPT * DAY_MS);
  const pruned = sql.run(`DELETE FROM blobs WHERE ${NAMED_BETWEEN} RETURNING part`, PREFIX, oldestKept);
  return pruned.length + writeBlob(sql, nameOf(day.dayMs), Buffer.from(encode(day)));
}

export function readDays(sql: SqlDriver, { beforeMs, limit }: DaysQuery): DayTotals[] {
  const select = `SELECT name FROM blobs WHERE ${NAMED_BETWEEN} AND part = 0 ORDER BY name DESC LIMIT ?`;
  return sql
    .run(select, PREFIX, nameOf(beforeMs), limit)
    .map(({ name }) => decode<DayTotals>(readBlob(sql, String(name)).toString()));
}

/** These names sort as their days do. */
function nameOf(dayMs: number): string {
  return PREFIX + new Date(dayMs).toISOString();
}
