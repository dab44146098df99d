import { Misconfigured } from "../core/errors.ts";
import type { SqlDriver } from "./driver.ts";
import { createFormat1 } from "./migrations/format-1.ts";
import { migrateToFormat2 } from "./migrations/format-2.ts";

/** Entry N takes a database from format N to format N + 1. A released entry never changes. */
const MIGRATIONS: ((sql: SqlDriver) => void)[] = [createFormat1, migrateToFormat2];

export const SCHEMA_VERSION = MIGRATIONS.length;

export function migrate(sql: SqlDriver, migrations = MIGRATIONS): void {
  sql.transaction(() => {
    sql.run("CREATE TABLE IF NOT EXISTS schema_versions (version INTEGER PRIMARY KEY)");
    const stored = Number(sql.run("SELECT max(version) AS version FROM schema_versions")[0]?.version);
    if (stored > migrations.length) {
      throw new Misconfigured(
        `The stored state is from a newer Edgekeeper (schema ${stored}; this one reads up to ${migrations.length}). ` +
          "It is untouched: deploy that version again.",
      );
    }
    for (const [version, migration] of migrations.entries()) {
      if (version < stored) continue;
      migration(sql);
      sql.run("INSERT INTO schema_versions VALUES (?)", version + 1);
    }
  });
}
