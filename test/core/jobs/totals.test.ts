import { expect, test } from "vitest";
import { mergeDays } from "../../../keeper/core/views/merge.ts";
import { every, FakeChain, FEE, WEBHOOK } from "./fake-chain.ts";

const DAY_MS = 86_400_000;
const ALL = { beforeMs: Date.UTC(3000, 0), limit: 1_000 };
const post = (chain, job, key) => chain.keeper.submit(job, key, { kind: "webhook", body: "{}" });

test("each day's totals agree with the chain, and outlast the history, a restart and the job itself", async () => {
  const calls = () => [{ name: "first", value: 7n }, { name: "second" }];
  const chain = new FakeChain({ job: { ...WEBHOOK, calls }, idle: { ...every(10), when: () => false } });
  for (const runs of [2, 1, 3]) {
    for (let run = 0; run < runs; run++) post(chain, "job", `${runs}-${run}`);
    await chain.run(40);
    chain.pass(DAY_MS);
    chain.restart();
  }
  chain.sql.run("DELETE FROM history");
  chain.restart({});
  await chain.run(5);
  const totalsOf = (runs) => ({
    executed: runs,
    failed: 0,
    fees: 2n * FEE * BigInt(runs),
    value: 7n * BigInt(runs),
    gas: 0n,
  });
  const days = chain.keeper.days(ALL);
  expect(days).toEqual(
    [3, 1, 2].map((runs, index) => ({
      dayMs: Date.UTC(2027, 0, 6 - index),
      jobs: new Map([["job", totalsOf(runs)]]),
    })),
  );
  expect(days.reduce((spent, { jobs }) => spent + jobs.get("job").fees + jobs.get("job").value, 0n)).toBe(
    10n ** 9n - chain.balance,
  );
  expect(chain.keeper.days({ beforeMs: days[0].dayMs, limit: 1 })).toEqual([days[1]]);
  expect(mergeDays([days.slice(1), days], { limit: 2 }).map(({ jobs }) => jobs.get("job"))).toEqual([
    totalsOf(3),
    totalsOf(2),
  ]);
});

test("days are dropped after two years", async () => {
  const chain = new FakeChain({ job: WEBHOOK });
  for (const days of [0, 700, 100, 1]) {
    chain.blockMs = DAY_MS;
    chain.pass(days * DAY_MS);
    chain.blockMs = 2_000;
    post(chain, "job", `after-${days}`);
    await chain.run(10);
  }
  expect(chain.keeper.days(ALL).map(({ dayMs }) => (dayMs - Date.UTC(2027, 0, 4)) / DAY_MS)).toEqual([
    801, 800, 700,
  ]);
});

test("a job's daily_spend holds a burst and its paid failures, spares other jobs, and starts anew each day", async () => {
  const chain = new FakeChain({ job: { ...WEBHOOK, dailySpend: 3n * FEE }, other: WEBHOOK });
  chain.revertsWhenMined = () => (chain.mined.length === 0 ? "no" : undefined);
  for (const job of ["job", "other"]) for (const key of "abcd") post(chain, job, key);
  await chain.run(60);
  expect([chain.ran("job").length, chain.ran("other").length]).toEqual([2, 4]);
  expect(chain.alerts("spend_cap")).toMatchObject([
    { text: "Job job is waiting: it would pass its own daily_spend, 30 C." },
  ]);
  chain.pass(15 * 3_600_000);
  await chain.run(120);
  expect(chain.ran("job")).toHaveLength(4);
  expect(chain.keeper.report().warnings).toEqual([]);
});
