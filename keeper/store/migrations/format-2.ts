// Format 2 changes the codec, names and scopes the entries of state, moves the flights in among them, and adds the
// tables of runs. The types below are format 1's own. They are spelt out here because the keeper's types move on.
import { Buffer } from "node:buffer";
import { blobNames, readBlob, writeBlob } from "../blobs.ts";
import { encode } from "../codec.ts";
import type { SqlDriver } from "../driver.ts";
import { decodeFormat1 } from "./format-1.ts";

type Fields = Record<string, unknown>;
type Failure1 = { blame: string; reason: string; feeNeeded?: bigint; txId?: string };
type Claim1 = { task: string; occurrence: string; detail: Fields };
type Flight1 = { id: string; signedAtMs: number; scope?: string; claims: Claim1[] };
type Records1 = { backoffs: Map<string, { last: Failure1 }> };
type Cursor1 = {
  schedule: string;
  nextMs: number;
  open: number[];
  unservedSinceMs?: number;
  missedMs?: number;
  forced?: { tickMs: number; atMs: number };
};

const NEW_NAMES: Record<string, string> = {
  books: "stats",
  purse: "funds",
  allowance: "retry budget",
  "chain clock": "chain time",
  "evm:head": "evm head",
  "evm:limits": "evm limits",
  "evm:nonces": "evm nonces",
  "evm:tracking": "evm tracking",
  rounds: "algorand rounds",
  trails: "algorand tracking",
  "registry verified": "arcron verified",
};

export function migrateToFormat2(sql: SqlDriver): void {
  sql.run(`CREATE TABLE runs (
       job TEXT NOT NULL, key TEXT NOT NULL, due_ms INTEGER NOT NULL, queued_ms INTEGER NOT NULL,
       input TEXT NOT NULL, PRIMARY KEY (job, key)
     ) WITHOUT ROWID`);
  sql.run(`CREATE TABLE ended_runs (
       job TEXT NOT NULL, key TEXT NOT NULL, due_ms INTEGER NOT NULL, ended_ms INTEGER NOT NULL,
       input TEXT, PRIMARY KEY (job, key)
     ) WITHOUT ROWID`);
  recodeColumn(sql, "history", "page", "entries", (entries) => entries);
  recodeColumn(sql, "outbox", "last_number", "alerts", (alerts) => alerts);
  migrateBlobs(sql, takeFlights(sql));
}

function takeFlights(sql: SqlDriver): Map<string, Fields> {
  const rows = sql.run("SELECT flight FROM flights");
  const flights = rows.map(({ flight }) => decodeFormat1<Flight1>(String(flight)));
  sql.run("DROP TABLE flights");
  flights.sort((a, b) => a.signedAtMs - b.signedAtMs);
  return new Map(flights.map((flight) => [flight.id, flightOf(flight)]));
}

/** Rows are read one at a time, since an outbox that no channel emptied can be larger than the isolate's memory. */
function recodeColumn<Old>(
  sql: SqlDriver,
  table: string,
  key: string,
  column: string,
  convert: (old: Old) => unknown,
): void {
  for (const { id = null } of sql.run(`SELECT ${key} AS id FROM ${table}`)) {
    const [row] = sql.run(`SELECT ${column} AS text FROM ${table} WHERE ${key} = ?`, id);
    const text = encode(convert(decodeFormat1(String(row?.text))));
    sql.run(`UPDATE ${table} SET ${column} = ? WHERE ${key} = ?`, text, id);
  }
}

function migrateBlobs(sql: SqlDriver, flights: Map<string, Fields>): void {
  const names = blobNames(sql);
  const registries = names.filter((name) => name.startsWith("registry:"));
  const take = <Value>(name: string): Value => {
    const value = decodeFormat1<Value>(readBlob(sql, name).toString());
    sql.run("DELETE FROM blobs WHERE name = ?", name);
    return value;
  };
  const put = (name: string, value: unknown) => writeBlob(sql, name, Buffer.from(encode(value)));

  for (const name of names) {
    const [kind, scope = ""] = name.split(/:(.*)/);
    if (kind === "registry") sql.run("UPDATE blobs SET name = ? WHERE name = ?", `${name}/table`, name);
    else if (kind === "memos") put("state", stateOf(take(name)).set("flights", flights));
    else if (kind === "records") put(`${scope}/records`, recordsOf(take(name)));
    else if (kind !== "problems") put(name, take(name));
    else if (scope !== "registry") put(scope === "jobs" ? "jobs/problems" : "problems", take(name));
    else {
      // Format 1 did not say which registry these belong to. The first pass deletes the copies of the others.
      const problems = take(name);
      for (const registry of registries) put(`${registry}/problems`, problems);
    }
  }
}

function stateOf(memos: Map<string, Fields>): Map<string, unknown> {
  const state = new Map<string, unknown>();
  for (const [name, value] of memos) {
    const [, scope, entry] = /^(registry:\S+)(?: (\w+))?$/.exec(name) ?? [];
    const scoped = scope && `${scope}/${entry ? `arcron ${entry}` : "evm registry"}`;
    state.set(scoped ?? NEW_NAMES[name] ?? name, value);
  }
  const change = <Old>(name: string, convert: (old: Old) => unknown) => {
    if (state.has(name)) state.set(name, convert(state.get(name) as Old));
  };
  change("jobs", (cursors: Map<string, Cursor1>) => mapValues(cursors, jobOf));
  // The first pass finds out again what the balance and the cap turn away.
  change("funds", ({ funds, readAtMs }: Fields) => ({ balance: funds, readAtMs }));
  change("stats", (stats: { totals: { outcomes: Fields } }) => {
    stats.totals.outcomes.skipped = 0;
    return stats;
  });
  change("algorand tracking", (trails: Map<string, { refusal?: Failure1 }>) =>
    mapValues(trails, (trail, txId) => ({
      ...trail,
      refusal: trail.refusal && failureOf({ ...trail.refusal, txId }),
    })),
  );
  return state;
}

function jobOf({ schedule, nextMs, open, unservedSinceMs, missedMs, forced, ...rest }: Cursor1): Fields {
  return {
    ...rest,
    schedule: { text: schedule, nextMs, open },
    uncheckedSinceMs: unservedSinceMs,
    missed: missedMs && {
      key: String(missedMs),
      dueMs: missedMs,
      atMs: missedMs,
      cause: "it did not run in time",
    },
    runs: forced && new Map([[String(forced.tickMs), { restartedAtMs: forced.atMs, isForced: true }]]),
  };
}

function flightOf({ claims, ...flight }: Flight1): Fields {
  const occurrences = claims.map(({ task, occurrence: key, detail }) => ({
    task,
    key,
    detail:
      flight.scope === "jobs" ? { run: key, dueMs: detail.tickMs, fingerprint: detail.fingerprint } : detail,
  }));
  return { ...flight, occurrences };
}

function recordsOf(records: Records1): Fields {
  const backoffs = mapValues(records.backoffs, (backoff) => ({ ...backoff, last: failureOf(backoff.last) }));
  return { ...records, backoffs };
}

/** Format 1 had no kinds. A stored failure is only shown, so the nearest kind will do. */
function failureOf({ blame, reason, feeNeeded, txId }: Failure1): Fields {
  const explained = { cause: blame === "node" ? "keeper" : blame, reason };
  if (feeNeeded !== undefined) return { kind: "unprofitable", ...explained, feeNeeded };
  return txId ? { kind: "refused", ...explained, txId } : { kind: "simulation_reverted", ...explained };
}

function mapValues<Old>(
  map: Map<string, Old>,
  convert: (old: Old, key: string) => unknown,
): Map<string, unknown> {
  return new Map([...map].map(([key, value]) => [key, convert(value, key)]));
}
