import { Buffer } from "node:buffer";
import type { Alert } from "../core/notices.ts";
import type { NumberedAlert, Outbox } from "../core/ports/store.ts";
import type { Clock } from "../core/time.ts";
import { readBlob, writeBlob } from "./blobs.ts";
import { decode, encode } from "./codec.ts";
import type { SqlDriver } from "./driver.ts";
import { LeaseManager } from "./lease.ts";

const ALERTS_PER_ROW = 200;
const DELIVERY_BLOB = "delivery";

interface Delivery {
  deliveredThrough: number;
  progress?: object;
}

/** Returns the rows written. */
export function appendAlerts(sql: SqlDriver, alerts: Alert[]): number {
  if (alerts.length === 0) return 0;
  const first = (newestNumber(sql) ?? readDelivery(sql).deliveredThrough) + 1;
  const numbered = alerts.map((alert, index) => ({ ...alert, number: first + index }));
  const rows = Map.groupBy(numbered, (_, index) => Math.floor(index / ALERTS_PER_ROW));
  for (const row of rows.values()) {
    sql.run("INSERT INTO outbox VALUES (?, ?)", Math.max(...row.map((alert) => alert.number)), encode(row));
  }
  return rows.size;
}

export function openOutbox(sql: SqlDriver, clock: Clock): Outbox {
  const leases = new LeaseManager(sql, clock, "alerts");
  return {
    newest: () => newestNumber(sql),

    after: (number, limit) =>
      sql
        .run("SELECT alerts FROM outbox WHERE last_number > ? ORDER BY last_number LIMIT ?", number, limit)
        .flatMap((row) => decode<NumberedAlert[]>(String(row.alerts)))
        .filter((alert) => alert.number > number)
        .slice(0, limit),

    progress: <Value extends object>(initial: () => Value) =>
      (readDelivery(sql).progress as Value | undefined) ?? initial(),

    lease() {
      const lease = leases.take();
      if (!lease) return undefined;
      const save = (progress: object, through: number) =>
        sql.transaction(() => {
          lease.assert();
          // It numbers the next alert once the outbox is empty, so it never goes back.
          const deliveredThrough = Math.max(through, readDelivery(sql).deliveredThrough);
          writeBlob(sql, DELIVERY_BLOB, Buffer.from(encode({ deliveredThrough, progress })));
          sql.run("DELETE FROM outbox WHERE last_number <= ?", deliveredThrough);
        });
      return { save, assertLease: lease.assert, release: lease.release };
    },
  };
}

function newestNumber(sql: SqlDriver): number | undefined {
  const [row] = sql.run("SELECT last_number FROM outbox ORDER BY last_number DESC LIMIT 1");
  return row && Number(row.last_number);
}

function readDelivery(sql: SqlDriver): Delivery {
  const text = readBlob(sql, DELIVERY_BLOB).toString();
  return text ? decode(text) : { deliveredThrough: 0 };
}
