import { describe, expect, test } from "vitest";
import { EVENT, every, FakeChain, WEBHOOK } from "./fake-chain.ts";

const byKey = { calls: ({ key }) => [{ name: key }] };
const post = (chain, key, job = "hook") =>
  chain.keeper.submit(job, key, { kind: "webhook", body: "{}" }).outcome;
const keys = (chain, job = undefined) => chain.ran(job).map(({ key }) => key);

describe("a webhook's run", () => {
  test("runs once, however often it is posted, before or after a crash", async () => {
    const chain = new FakeChain({ hook: WEBHOOK });
    await chain.run(5);
    expect([post(chain, "a"), post(chain, "a")]).toEqual(["queued", "repeat"]);
    chain.restart();
    await chain.run(6);
    expect(post(chain, "a")).toBe("repeat");
    await chain.run(60);
    expect(keys(chain)).toEqual(["a"]);
    expect(chain.history("executed")).toMatchObject([{ run: "a" }]);
  });

  test("is refused by a full queue, another kind of job, and a job that has ended", () => {
    const chain = new FakeChain({
      hook: { ...WEBHOOK, maxQueued: 1 },
      tick: every(60),
      old: { ...WEBHOOK, untilMs: 1 },
    });
    const answers = [post(chain, "a"), post(chain, "b"), post(chain, "a", "tick"), post(chain, "a", "old")];
    expect(answers).toEqual(["queued", "full", "unknown_job", "ended"]);
  });

  test("that expires while it waits for its retry is not put down to the other runs", async () => {
    const chain = new FakeChain({ hook: { ...WEBHOOK, ...byKey, graceMs: 3_900 } });
    Object.assign(chain, { maxInFlight: 1, isHeldBack: ({ name }) => name === "held" && "too dear" });
    post(chain, "held");
    await chain.run(1);
    for (const key of ["good", "next"]) post(chain, key);
    await chain.run(20);
    expect(keys(chain)).toEqual(["good", "next"]);
    expect(chain.history("missed").filter(({ run }) => run === "held")).toMatchObject([
      { reason: expect.stringContaining("expired before the next") },
    ]);
    expect(chain.alerts("misconfigured")).toEqual([]);
  });

  test("that keeps failing delays no other, is given up, and can be retried by its key", async () => {
    const chain = new FakeChain({ hook: { ...WEBHOOK, ...byKey } });
    chain.revertsInSimulation = ({ name }) => (name === "bad" ? "no such order" : undefined);
    post(chain, "bad");
    await chain.run(100);
    post(chain, "good");
    await chain.run(3);
    expect(keys(chain)).toEqual(["good"]);

    await chain.run(1_800);
    expect(chain.history("failed").at(-1)).toMatchObject({ run: "bad", reason: "no such order" });
    expect(chain.keeper.task("hook").facts.queued).toBe(0);
    chain.revertsInSimulation = () => undefined;
    expect(await chain.keeper.retryNow("hook", "good")).toMatchObject({ outcome: "not_due" });
    expect(await chain.keeper.retryNow("hook", "bad")).toMatchObject({ outcome: "sent" });
    await chain.run(10);
    expect(keys(chain)).toEqual(["good", "bad"]);
  });

  test("expires after its grace, is recorded, and can be retried", async () => {
    const chain = new FakeChain({ hook: { ...WEBHOOK, graceMs: 60_000 } });
    chain.isHeldBack = () => "too dear";
    post(chain, "a");
    await chain.run(200);
    expect(chain.history("missed")).toMatchObject([{ run: "a", reason: "the run a: too dear" }]);
    chain.isHeldBack = () => undefined;
    await chain.keeper.retryNow("hook", "a");
    await chain.run(10);
    expect(keys(chain)).toEqual(["a"]);
  });

  test("waits while the key's secret is not set", async () => {
    const chain = new FakeChain({ hook: WEBHOOK }, { missingSecret: "KEY" });
    post(chain, "a");
    await chain.run(120);
    chain.restart({ hook: WEBHOOK }, {});
    await chain.run(10);
    expect(keys(chain)).toEqual(["a"]);
  });

  test("is forgotten a week after it ended", async () => {
    const chain = new FakeChain({ hook: WEBHOOK });
    post(chain, "a");
    await chain.run(10);
    const rowsAfter = async (days) => {
      chain.pass(days * 86_400_000);
      await chain.run(1);
      return chain.sql.run("SELECT * FROM ended_runs").length;
    };
    chain.blockMs = 3_600_000;
    expect([await rowsAfter(6), await rowsAfter(2)]).toEqual([1, 0]);
  });

  test("moves no more than daily_amount, counting what is in flight", async () => {
    const amounts = () => [{ limit: "0", amount: 4n, dailyAmount: 10n }];
    const chain = new FakeChain({ hook: { ...WEBHOOK, amounts } });
    for (const key of ["a", "b", "c"]) post(chain, key);
    await chain.run(60);
    expect(keys(chain)).toEqual(["a", "b"]);
    expect(chain.keeper.task("hook").reason).toContain("daily_amount has room for 2");
  });
});

test("a run by hand goes beside the job's schedule", async () => {
  const chain = new FakeChain({ job: { ...every(30), manual: true } });
  await chain.run(5);
  chain.keeper.submit("job", "by-hand", { kind: "manual" });
  await chain.run(30);
  expect(keys(chain)).toEqual(["by-hand", expect.stringMatching(/^\d+$/)]);
});

test("a flood of events is answered once each across crashes, starves no other job, and its excess is recorded", async () => {
  const chain = new FakeChain({ flood: { ...EVENT, maxQueued: 1_000 }, tick: every(10) });
  await chain.run(5);
  chain.events = Array.from({ length: 1_200 }, (_, index) => ["flood", `101:${index}`]);
  for (let crashes = 0; crashes < 5; crashes++) {
    await chain.run(19);
    chain.restart();
  }
  expect(keys(chain, "flood")).toEqual(chain.events.slice(0, 1_000).map(([, key]) => key));
  expect(chain.ran("tick").map(({ key, timeMs }) => timeMs - Number(key))).toEqual(Array(9).fill(2_000));
  expect(chain.history("dropped")).toMatchObject([
    { reason: expect.stringMatching(/^200 events, .*101:1000 to 101:1199/) },
  ]);
  expect(chain.alerts("missed_tick")[0]).toMatchObject({ task: "flood", status: "problem" });
});

describe("a run of several calls", () => {
  const swap = { ...WEBHOOK, calls: ({ key }) => [{ name: `approve ${key}` }, { name: `swap ${key}` }] };
  const names = (chain) => chain.ran().map(({ call }) => call.name);

  test("sends each once the one before has succeeded, unmixed with another run's, whenever it crashes", async () => {
    const chain = new FakeChain({ hook: swap });
    for (const key of ["a", "b"]) post(chain, key);
    for (let crashes = 0; crashes < 40; crashes++) {
      await chain.run(0.5);
      chain.restart();
    }
    expect(names(chain)).toEqual(["approve a", "swap a", "approve b", "swap b"]);
    expect(new Set(chain.ran().map(({ height }) => height)).size).toBe(4);
    expect(chain.keeper.report().totals.outcomes.executed).toBe(2);
  });

  test("that is partly done is never started again", async () => {
    const chain = new FakeChain({ hook: swap });
    chain.revertsWhenMined = ({ name }) => (name === "swap a" ? "slippage" : undefined);
    post(chain, "a");
    await chain.run(120);
    expect(chain.mined.map(({ call }) => call.name)).toEqual(["approve a", "swap a", "swap a", "swap a"]);
    expect(await chain.keeper.retryNow("hook", "a")).toMatchObject({ outcome: "not_due" });
  });

  test("sends no more of them once the job has changed", async () => {
    const chain = new FakeChain({ hook: swap });
    post(chain, "a");
    await chain.run(60, () => chain.logs.some(({ event }) => event === "sent"));
    chain.pass(2_000);
    chain.restart({ hook: { ...swap, fingerprint: "2" } });
    await chain.run(30);
    expect(names(chain)).toEqual(["approve a"]);
    expect(chain.history("failed")).toMatchObject([
      { run: "a", reason: "the job changed after 1 of its 2 calls" },
    ]);
  });
});
