import { expect, test } from "vitest";
import { every, FakeChain, WEBHOOK } from "./fake-chain.ts";

const alertsOf = (chain) => chain.logs.filter(({ event, status }) => event === "alert" && status !== "event");
const post = (chain, key) => chain.keeper.submit("job", key, { kind: "webhook", body: "{}" });

/** The ticks of a job every 10 s that the history records as skipped. */
function skippedTicks(chain) {
  return chain.history("skipped").flatMap(({ reason }) => {
    expect(reason).toMatch(/the job was paused$/);
    const [first, last = first] = reason.match(/\d{4}-\S+Z/g).map(Date.parse);
    return Array.from({ length: (last - first) / 10_000 + 1 }, (_, index) => first + index * 10_000);
  });
}

test.each([3, 25, 200, 7_300])(
  "after a pause of %i s, every tick has run or is recorded",
  async (seconds) => {
    const chain = new FakeChain({ job: every(10), other: every(600) });
    await chain.run(25);
    await chain.keeper.setPaused("job", true);
    chain.restart();
    await chain.run(seconds);
    expect(chain.ran("job")).toHaveLength(2);
    expect(chain.ran("other")).toHaveLength(Math.floor(seconds / 600));
    expect(chain.keeper.task("job")).toMatchObject({ state: "paused", dueAtMs: undefined });
    expect(chain.keeper.report()).toMatchObject({ service: "served", paused: false, causes: [] });

    await chain.keeper.setPaused("job", false);
    await chain.run(45);
    const ticks = [...chain.ran("job").map(({ key }) => Number(key)), ...skippedTicks(chain)].sort();
    expect(ticks).toEqual(ticks.map((_, index) => ticks[0] + index * 10_000));
    expect(chain.nowMs - ticks.at(-1)).toBeLessThan(14_000);
    expect(chain.history("skipped").length).toBeLessThanOrEqual(4);
    expect([chain.history("missed"), alertsOf(chain)]).toEqual([[], []]);
  },
);

test.each([
  ["a block trigger", { trigger: { kind: "block", period: 5 } }],
  ["a condition", { ...every(10), when: () => true }],
  ["catch_up", { ...every(60), catchUp: true, graceMs: 60_000 }],
])("a job with %s resumes with no alert", async (_, job) => {
  const chain = new FakeChain({ job });
  await chain.run(25);
  await chain.keeper.setPaused("job", true);
  await chain.run(400);
  const before = chain.ran().length;
  await chain.keeper.setPaused("job", false);
  await chain.run(30);
  expect(chain.ran().length).toBeGreaterThanOrEqual(before + (job.catchUp ? 7 : 2));
  expect([chain.history("missed"), alertsOf(chain)]).toEqual([[], []]);
});

test("a tick that is missed after the pause has ended is not excused by it", async () => {
  const chain = new FakeChain({ job: every(10) });
  await chain.keeper.setPaused("job", true);
  await chain.run(100);
  await chain.keeper.setPaused("job", false);
  chain.pass(300_000);
  await chain.run(5);
  expect(chain.alerts("missed_tick")).toMatchObject([{ status: "problem" }]);
});

test("a paused job's runs wait, and one that expires is recorded and can be retried", async () => {
  const chain = new FakeChain({ job: { ...WEBHOOK, graceMs: 120_000 } });
  await chain.keeper.setPaused("job", true);
  post(chain, "old");
  await chain.run(300);
  post(chain, "new");
  await chain.run(10);
  expect(chain.ran()).toEqual([]);
  expect(chain.history("missed")).toMatchObject([{ reason: "the run old: the job was paused" }]);
  await chain.keeper.setPaused("job", false);
  await chain.run(10);
  await chain.keeper.retryNow("job", "old");
  await chain.run(10);
  expect([chain.ran().map(({ key }) => key), alertsOf(chain)]).toEqual([["new", "old"], []]);
});

test("a pause withdraws the job's unmined transaction, and no other job's", async () => {
  const chain = new FakeChain({ job: WEBHOOK, other: WEBHOOK });
  await chain.run(3);
  chain.isHalted = true;
  post(chain, "a");
  chain.keeper.submit("other", "b", { kind: "webhook", body: "{}" });
  await chain.run(3);
  await chain.keeper.setPaused("job", true);
  await chain.run(5);
  chain.isHalted = false;
  await chain.run(10);
  expect(chain.ran().map(({ job }) => job)).toEqual(["other"]);
});

test("pausing a failing job keeps its reason, and does not announce a recovery", async () => {
  const chain = new FakeChain({ job: every(10) });
  chain.revertsInSimulation = () => "not allowed";
  await chain.run(15);
  await chain.keeper.setPaused("job", true);
  await chain.run(120);
  expect(await chain.keeper.retryNow("job")).toMatchObject({ outcome: "paused" });
  expect(chain.alerts("job_failing")).toMatchObject([{ status: "problem" }]);
  await chain.keeper.setPaused("job", false);
  expect(chain.keeper.task("job")).toMatchObject({ state: "failing", reason: "not allowed" });
});

test("only the config ends enabled = false, and only the operator ends the operator's pause", async () => {
  const chain = new FakeChain({ job: { ...every(10), enabled: false } });
  await chain.run(200);
  expect(await chain.keeper.setPaused("job", false)).toMatchObject({ outcome: "disabled" });
  expect(chain.keeper.task("job")).toMatchObject({ state: "paused", facts: { enabled: false } });
  expect(chain.ran()).toEqual([]);
  chain.restart({ job: every(10) });
  await chain.run(25);
  expect([chain.ran().length, alertsOf(chain)]).toEqual([3, []]);

  await chain.keeper.setPaused("job", true);
  await chain.keeper.resume();
  chain.restart({ job: every(5) });
  await chain.run(30);
  expect(chain.ran()).toHaveLength(3);
});
