import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LEASE_MS } from "../../keeper/core/budget.ts";
import { LeaseLost } from "../../keeper/core/errors.ts";
import { decode, encode } from "../../keeper/store/codec.ts";
import { migrate } from "../../keeper/store/schema.ts";
import { openStore } from "../../keeper/store/store.ts";
import { fakeClock } from "../support/fake-clock.ts";
import { nodeSqlite } from "../support/sqlite.ts";

const entry = (task) => ({ atMs: 1, tasks: [task], outcome: "executed", fee: 2n ** 70n, earned: 0n });
const alert = (text) => ({ id: text, kind: "executed", network: "n", status: "event", atMs: 1, text });

function fresh() {
  const [sql, clock] = [nodeSqlite(), fakeClock()];
  const { store, outbox } = openStore(sql, clock);
  const change = (edit) => {
    const unit = store.lease();
    let rows = 0;
    edit(unit);
    unit.commit((count) => {
      rows = count;
    });
    unit.release();
    return rows;
  };
  return { sql, clock, store, outbox, change };
}

function dump(sql) {
  const tables = sql.run("SELECT name, sql FROM sqlite_master");
  return tables.map((table) => ({ ...table, rows: sql.run(`SELECT * FROM ${table.name}`) }));
}

describe("the lease", () => {
  test("has one holder until it is released", () => {
    const { store } = fresh();
    const first = store.lease();
    expect(store.lease()).toBeUndefined();
    first.release();
    expect(store.lease()).toBeDefined();
    expect(() => first.commit(() => {})).toThrow(LeaseLost);
  });

  test("expires, and its holder can then neither write nor release its successor's", () => {
    const { store, clock } = fresh();
    const slow = store.lease();
    slow.state("m", () => ({ by: "slow" }));
    clock.jump(LEASE_MS);
    expect(() => slow.assertLease()).toThrow(LeaseLost);
    const next = store.lease();
    expect(() => slow.commit(() => {})).toThrow(LeaseLost);
    slow.release();
    next.assertLease();
    expect(store.read().state("m", () => ({ by: "nobody" }))).toEqual({ by: "nobody" });
  });

  test("passes at once to a new instance, which fences out the old", () => {
    const { store, sql, clock } = fresh();
    const old = store.lease();
    openStore(sql, clock).store.lease().assertLease();
    expect(() => old.commit(() => {})).toThrow(LeaseLost);
  });

  test("is not held by a reader", () => {
    const reader = fresh().store.read();
    expect(() => reader.commit(() => {})).toThrow(LeaseLost);
  });
});

describe("a commit", () => {
  test("that fails leaves nothing, and can be made again", () => {
    const { store } = fresh();
    const unit = store.lease();
    unit.flights.set("f", { id: "f", signedAtMs: 1 });
    unit.record(entry("7"));
    const quotaSpent = () => {
      throw new Error("quota");
    };
    expect(() => unit.commit(quotaSpent)).toThrow("quota");
    expect([store.read().flights.size, store.history({ limit: 5 }).length]).toEqual([0, 0]);
    unit.commit(() => {});
    expect([store.read().flights.size, store.history({ limit: 5 }).length]).toEqual([1, 1]);
  });

  test("writes only the part of a large snapshot that changed, and counts its rows truly", () => {
    const { store, change, sql } = fresh();
    change((unit) => unit.blob("s").write(Buffer.alloc(3_000_000, 1)));
    const before = sql.rowsWritten;
    const rows = change((unit) => {
      unit.state("m", () => ({ changed: true }));
      unit.blob("s").write(unit.blob("s").read().fill(2, 1_500_000, 1_500_001));
    });
    expect([rows, sql.rowsWritten - before]).toEqual([2, 2]);
    change((unit) => unit.blob("s").write(Buffer.from("short")));
    expect(store.read().blob("s").read().toString()).toBe("short");
  });
});

test("history is paged newest first, found by task, and bounded", () => {
  const { store, change, sql } = fresh();
  for (let batch = 0; batch < 25; batch++) {
    change((unit) => {
      for (let index = 0; index < 499; index++) unit.record(entry(String(index)));
    });
  }
  const numbers = (query) => store.history(query).map(({ number }) => number);
  expect(numbers({ limit: 2 })).toEqual([12_475, 12_474]);
  expect(numbers({ limit: 3, before: 12_402 })).toEqual([12_401, 12_400, 12_399]);
  expect(numbers({ limit: 2, task: "4" })).toEqual([11_981, 11_482]);
  expect(numbers({ limit: 5, task: '" OR 1=1 --' })).toEqual([]);
  expect(numbers({ limit: 99_999 }).length).toBeLessThanOrEqual(10_000);
  expect(sql.run("SELECT count(*) AS pages FROM history")[0].pages).toBe(100);
  expect(store.history({ limit: 1 })[0].fee).toBe(2n ** 70n);
});

test("the outbox never uses a number twice, even once it is empty", () => {
  const { outbox, change } = fresh();
  change((unit) => ["a", "b", "c"].map((text) => unit.enqueue(alert(text))));
  expect(outbox.after(1, 1)).toMatchObject([{ number: 2, text: "b" }]);
  const lease = outbox.lease();
  lease.save({ place: 3 }, 3);
  expect([outbox.newest(), outbox.progress(() => ({}))]).toEqual([undefined, { place: 3 }]);
  change((unit) => unit.enqueue(alert("d")));
  expect(outbox.after(0, 9)).toMatchObject([{ number: 4, text: "d" }]);
});

describe("the schema", () => {
  test("is migrated on wake, with its rows", () => {
    const sql = nodeSqlite();
    const first = () => sql.run("CREATE TABLE t AS SELECT 1 AS a");
    migrate(sql, [first]);
    for (let wakes = 0; wakes < 2; wakes++)
      migrate(sql, [first, () => sql.run("ALTER TABLE t ADD COLUMN b DEFAULT 2")]);
    expect(sql.run("SELECT * FROM t")).toEqual([{ a: 1, b: 2 }]);
  });

  test("of a newer version is refused untouched", () => {
    const { sql, clock, change } = fresh();
    change((unit) => unit.record(entry("1")));
    sql.run("INSERT INTO schema_versions VALUES (99)");
    const before = dump(sql);
    expect(() => openStore(sql, clock)).toThrow("from a newer Edgekeeper (schema 99");
    expect(dump(sql)).toEqual(before);
  });
});

test("the codec returns what it was given", async () => {
  const leaf = fc.oneof(
    fc.bigInt(),
    fc.integer(),
    fc.string({ unit: "binary" }),
    fc.uint8Array(),
    fc.boolean(),
  );
  const value = fc.record({ leaf, list: fc.array(leaf), map: fc.array(fc.tuple(fc.string(), leaf)) });
  const roundTrips = ({ map, ...rest }) => {
    const original = { ...rest, map: new Map(map) };
    expect(decode(encode(original))).toEqual(original);
  };
  await fc.assert(fc.property(value, roundTrips), { seed: 1 });
});
