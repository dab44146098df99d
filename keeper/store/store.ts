import { LeaseLost } from "../core/errors.ts";
import type { Outbox, Store } from "../core/ports/store.ts";
import type { Clock } from "../core/time.ts";
import { readDays } from "./days.ts";
import type { SqlDriver } from "./driver.ts";
import { readHistory } from "./history.ts";
import { type Lease, LeaseManager } from "./lease.ts";
import { openOutbox } from "./outbox.ts";
import { submitRun } from "./runs.ts";
import { migrate } from "./schema.ts";
import { SqlUnitOfWork } from "./unit-of-work.ts";

const NO_LEASE: Lease = {
  assert() {
    throw new LeaseLost("a reader holds no lease");
  },
  release() {},
};

/** Migrates the database, or throws `Misconfigured` and leaves it alone if a newer version wrote it. */
export function openStore(sql: SqlDriver, clock: Clock): { store: Store; outbox: Outbox } {
  migrate(sql);
  const leases = new LeaseManager(sql, clock, "pass");
  const store: Store = {
    lease() {
      const lease = leases.take();
      return lease && new SqlUnitOfWork(sql, lease);
    },
    read: () => new SqlUnitOfWork(sql, NO_LEASE),
    history: (query) => readHistory(sql, query),
    days: (query) => readDays(sql, query),
    submit: (run, limits) => submitRun(sql, run, limits),
    hasQueuedRuns: () => sql.run("SELECT 1 FROM runs LIMIT 1").length > 0,
  };
  return { store, outbox: openOutbox(sql, clock) };
}
