import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { writeBlob } from "../../keeper/store/blobs.ts";
import { decode, encode } from "../../keeper/store/codec.ts";
import { createFormat1 } from "../../keeper/store/migrations/format-1.ts";
import { migrate } from "../../keeper/store/schema.ts";
import { openStore } from "../../keeper/store/store.ts";
import { rounds, scene } from "../algorand/support/scene.ts";
import { every, FakeChain, START_MS } from "../core/jobs/fake-chain.ts";
import { fakeClock } from "../support/fake-clock.ts";
import { nodeSqlite } from "../support/sqlite.ts";

test("a stored value cannot pose as one of the codec's own", () => {
  const lookalikes = [
    { $bigint: "x" },
    { $map: [1] },
    { $bytes: 1 },
    ["BigInt", "x"],
    ["Bytes", 0],
    "",
    -0,
    Infinity,
  ];
  expect(decode(encode(lookalikes))).toEqual(lookalikes);
  const values = fc.anything({ withBigInt: true, withMap: true, key: fc.stringMatching(/^\$?[a-z]+$/) });
  fc.assert(
    fc.property(values, (value) => void expect(decode(encode(value))).toEqual(value)),
    { seed: 2 },
  );
});

test("bytes are stored without the rest of the memory that they are a view of", () => {
  const pool = Buffer.from("public secret");
  expect(decode(encode([pool.subarray(0, 6), pool.subarray(0, 0)]))).toEqual([
    new Uint8Array(Buffer.from("public")),
    new Uint8Array(),
  ]);
  expect(encode(pool.subarray(0, 6)).length).toBeLessThan(30);
});

/** A database of format 1 with these blobs, for the states that the saved fixtures do not have. */
function format1(blobs, sql = nodeSqlite()) {
  migrate(sql, [createFormat1]);
  for (const [name, value] of Object.entries(blobs)) writeBlob(sql, name, Buffer.from(JSON.stringify(value)));
  return sql;
}

const map = (entries) => ({ $map: Object.entries(entries) });

test("format 1's pause, backlog, missed tick and backoff carry over", async () => {
  const tickMs = START_MS - 1_000;
  const cursor = { schedule: "every 1h", nextMs: tickMs + 3_600_000, open: [] };
  const status = {
    wakeAtMs: 0,
    paused: true,
    boundaryMs: 0,
    faults: map({}),
    fruitlessPasses: 0,
    sinceStart: {},
  };
  const jobs = {
    behind: { ...cursor, open: [tickMs - 3_600_000, tickMs] },
    late: { ...cursor, missedMs: tickMs },
  };
  const backoff = { failures: 4, last: { blame: "target", reason: "closed" }, retryAt: { timeMs: 0 } };
  const sql = format1({
    memos: map({ status, jobs: map(jobs) }),
    "records:jobs": { backoffs: map({ behind: backoff }), holds: map({}) },
    "problems:jobs": map({ "missed_tick late": { kind: "missed_tick", task: "late" } }),
  });

  const chain = new FakeChain({ behind: { ...every(3_600), catchUp: true }, late: every(3_600) }, {}, sql);
  await chain.run(10);
  expect([chain.keeper.report().paused, chain.ran()]).toEqual([true, []]);
  expect(chain.keeper.task("behind")).toMatchObject({ failures: 4, reason: "closed" });
  expect(chain.alerts("missed_tick").filter(({ task }) => task === "late")).toEqual([]);

  await chain.keeper.resume();
  expect(await chain.keeper.retryNow("late")).toMatchObject({ outcome: "sent" });
  await chain.run(10);
  expect(chain.ran("behind").map(({ key }) => Number(key))).toEqual(jobs.behind.open);
});

test("a migration that fails leaves format 1 as it was", () => {
  const sql = format1({ memos: map({}) });
  sql.run("INSERT INTO flights VALUES ('f', 'damaged')");
  expect(() => openStore(sql, fakeClock())).toThrow();
  expect(sql.run("SELECT name FROM blobs")).toEqual([{ name: "memos" }]);
  expect(sql.run("SELECT max(version) AS version FROM schema_versions")).toEqual([{ version: 1 }]);
});

test("a registry that leaves the config leaves no state behind", async () => {
  const { seed, open, chain, registry } = await scene();
  seed(20);
  const first = open();
  await first.runFor(rounds(10));
  const ofRegistry = () => {
    const names = first.sql.run("SELECT name FROM blobs").map(({ name }) => name);
    const [{ bytes }] = first.sql.run("SELECT bytes FROM blobs WHERE name = 'state'");
    return [...names, ...decode(Buffer.from(bytes).toString()).keys()].filter((key) =>
      key.includes(`:${registry}/`),
    );
  };
  expect(ofRegistry()).toEqual(
    expect.arrayContaining([`registry:${registry}/table`, `registry:${registry}/records`]),
  );

  await open({ sql: first.sql, registry: await chain.deployRegistry() }).runFor(rounds(1));
  expect(ofRegistry()).toEqual([]);
});
