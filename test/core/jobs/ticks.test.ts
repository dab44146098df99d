import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { calendarSchedule, cronSchedule, onceSchedule } from "../../../keeper/core/schedule.ts";
import { every, FakeChain, START_MS, WEBHOOK } from "./fake-chain.ts";

const ticksBetween = (firstMs, lastMs, periodMs) =>
  Array.from({ length: (lastMs - firstMs) / periodMs + 1 }, (_, index) => firstMs + index * periodMs);

/** Every tick that a `missed` line covers. */
const missedTicks = (chain, periodMs) =>
  chain.logs
    .filter(({ event }) => event === "missed")
    .flatMap((line) => ticksBetween(Date.parse(line.first_tick), Date.parse(line.tick), periodMs));

describe("a missed tick is recorded with its cause, and raises one alert", () => {
  test.each([
    ["a halted chain", { isHalted: true }, { isHalted: false }, /no block|had not been mined/],
    ["a dead node", { isDown: true }, { isDown: false }, /HTTP 503/],
    [
      "a price over the cap",
      { isHeldBack: () => "max_gas_price is 5" },
      { isHeldBack: () => undefined },
      /max_gas_price/,
    ],
    ["a revert", { revertsInSimulation: () => "closed" }, { revertsInSimulation: () => undefined }, /closed/],
  ])("%s", async (_name, fault, cure, cause) => {
    const chain = new FakeChain({ job: every(10) });
    await chain.run(25);
    Object.assign(chain, fault);
    await chain.run(100);
    Object.assign(chain, cure);
    await chain.run(180);

    const missed = chain.history("missed");
    expect(missed.map(({ reason }) => reason)).toEqual(missed.map(() => expect.stringMatching(cause)));
    const accounted = [...chain.ran().map(({ key }) => Number(key)), ...missedTicks(chain, 10_000)].sort();
    expect(accounted).toEqual(ticksBetween(START_MS + 9_000, accounted.at(-1), 10_000));
    expect(missedTicks(chain, 10_000).length).toBeGreaterThanOrEqual(8);
    expect(new Set(chain.ran().map(({ height }) => height)).size).toBe(chain.ran().length);
    const alerts = ["missed_tick", "job_failing"].flatMap((kind) => chain.alerts(kind));
    expect(alerts.map(({ status }) => status)).toEqual(["problem", "recovered"]);
    expect(chain.keeper.report()).toMatchObject({ service: "served", causes: [] });
  });

  test("a keeper that was not running", async () => {
    const chain = new FakeChain({ job: every(10) });
    await chain.run(25);
    chain.pass(300_000);
    await chain.run(20);
    expect(chain.history("missed").map(({ reason }) => reason)).toEqual(
      expect.arrayContaining([expect.stringMatching(/^the ticks from .* the keeper was not running$/)]),
    );
    expect(missedTicks(chain, 10_000)).toHaveLength(29);
  });

  test("a pause", async () => {
    const chain = new FakeChain({ job: every(10) });
    await chain.run(5);
    await chain.keeper.pause();
    await chain.run(40);
    await chain.keeper.resume();
    await chain.run(10);
    expect(chain.history("missed")).toMatchObject([
      { reason: expect.stringContaining("the network was paused") },
    ]);
  });
});

describe("a changed schedule", () => {
  const cron = (text) => ({ trigger: { kind: "schedule", schedule: cronSchedule(text) } });

  test("runs a tick that came due under both while no pass was running", async () => {
    const chain = new FakeChain({ job: cron("5 9 * * *") });
    await chain.run(200);
    chain.pass(130_000);
    chain.restart({ job: cron("5,35 9 * * *") });
    await chain.run(30);
    expect(chain.ran().map(({ key }) => new Date(Number(key)).toISOString())).toEqual([
      "2027-01-04T09:05:00.000Z",
    ]);
  });

  test("does not run a tick again, nor one from before the change", async () => {
    const chain = new FakeChain({ job: cron("5 9 * * *") });
    await chain.run(400);
    chain.restart({ job: cron("1,5,6 9 * * *") });
    await chain.run(60);
    expect([chain.ran().length, chain.history("missed").length]).toEqual([1, 0]);
  });

  test.each([
    ["a later `until`", every(20), [19, 99, 119]],
    ["another period", every(30), [19, 89, 119]],
  ])("with %s adds no tick from the time when the job had ended", async (_, revived, seconds) => {
    const chain = new FakeChain({ job: { ...every(20), catchUp: true, untilMs: START_MS + 25_000 } });
    await chain.run(85);
    chain.restart({ job: { ...revived, catchUp: true, untilMs: START_MS + 120_000 } });
    await chain.run(60);
    expect(chain.ran().map(({ key }) => (key - START_MS) / 1_000)).toEqual(seconds);
    expect(chain.history("missed")).toEqual([]);
  });

  test("keeps the ticks that came due before the old `until`, while no pass was running", async () => {
    const chain = new FakeChain({ job: { ...every(20), catchUp: true, untilMs: START_MS + 45_000 } });
    await chain.run(5);
    chain.pass(90_000);
    chain.restart({ job: { ...every(30), catchUp: true } });
    await chain.run(30);
    expect(chain.ran().map(({ key }) => (key - START_MS) / 1_000)).toEqual([19, 39, 119]);
  });

  test("does not repeat a tick that was sent ahead of its time under the old one", async () => {
    const chain = new FakeChain({ job: every(20) });
    chain.leastGapMs = 2_000;
    await chain.run(30, () => chain.logs.some(({ event }) => event === "sent"));
    expect(chain.nowMs).toBeLessThan(START_MS + 19_000);
    chain.restart({ job: every(10) });
    await chain.run(16);
    expect(chain.ran().map(({ key }) => (key - START_MS) / 1_000)).toEqual([19, 29]);
  });

  test("keeps the backlog of a job that catches up", async () => {
    const chain = new FakeChain({ job: { ...every(10), catchUp: true } });
    chain.revertsInSimulation = () => "closed";
    await chain.run(55);
    chain.revertsInSimulation = () => undefined;
    chain.restart({ job: { ...every(3_600), catchUp: true } });
    await chain.run(120);
    expect(chain.ran()).toHaveLength(5);
  });

  test("of a job that leaves the config drops its open tick, on the record", async () => {
    const chain = new FakeChain({ job: every(60) });
    chain.revertsInSimulation = () => "closed";
    await chain.run(70);
    chain.restart({ other: every(3_600) });
    await chain.run(5);
    expect(chain.history("dropped")).toMatchObject([
      { tasks: ["job"], reason: expect.stringContaining("left the config") },
    ]);
  });
});

describe("a call that passes simulation and reverts when mined", () => {
  const hoursOf = (chain) =>
    chain.mined.map(({ timeMs }) => Math.floor((timeMs - START_MS + 1_000) / 3_600_000));

  test("is paid for three times, and then later ticks wait twice as long each time", async () => {
    const chain = new FakeChain({ job: every(3_600) }, { alignSeconds: 600 });
    chain.revertsWhenMined = () => "too late";
    await chain.run(17 * 3_600);
    expect(hoursOf(chain)).toEqual([1, 1, 1, 2, 4, 8, 16]);
    expect(chain.history("missed").at(-1).reason).toMatch(/backing off after \d paid failures: too late/);
  });

  test("runs on every tick again once one succeeds", async () => {
    const chain = new FakeChain({ job: every(3_600) }, { alignSeconds: 600 });
    chain.revertsWhenMined = () => "too late";
    await chain.run(2.5 * 3_600);
    chain.revertsWhenMined = () => undefined;
    await chain.run(4 * 3_600);
    expect(hoursOf(chain)).toEqual([1, 1, 1, 2, 4, 5, 6]);
  });

  test("runs at once when an operator retries it", async () => {
    const chain = new FakeChain({ job: every(3_600) });
    chain.revertsWhenMined = () => "too late";
    await chain.run(1.5 * 3_600);
    chain.revertsWhenMined = () => undefined;
    expect(await chain.keeper.retryNow("job")).toMatchObject({ outcome: "sent" });
    await chain.run(3_600);
    expect(chain.ran().map(({ key }) => (Number(key) - START_MS + 1_000) / 3_600_000)).toEqual([1, 2]);
  });
});

test("a conditional job that waits for deep confirmations misses nothing", async () => {
  const chain = new FakeChain({ job: { ...every(15), when: () => true } });
  Object.assign(chain, { blockMs: 12_000, confirmations: 12 });
  await chain.run(900);
  expect(chain.ran().length).toBeGreaterThanOrEqual(5);
  expect([chain.history("missed"), chain.alerts("missed_tick")]).toEqual([[], []]);
  expect(chain.keeper.report().totals.outcomes.skipped).toBeGreaterThan(0);
});

test("a job that catches up is not behind while its ticks wait for confirmations", async () => {
  const chain = new FakeChain({ job: { ...every(30), catchUp: true, graceMs: 20_000 } });
  Object.assign(chain, { blockMs: 12_000, confirmations: 6 });
  await chain.run(200);
  expect(chain.ran().length).toBeGreaterThan(4);
  expect(chain.alerts("missed_tick")).toEqual([]);
});

test("a conditional job that no pass served for an hour has missed those ticks", async () => {
  const chain = new FakeChain({ job: { ...every(15), when: () => true } });
  chain.confirmations = 12;
  await chain.run(20);
  chain.pass(3_600_000);
  await chain.run(10);
  expect(chain.history("missed")[0].reason).toContain("the keeper was not running");
});

test("when more is due than max_in_flight carries, the longest unserved go first, and health names the limit", async () => {
  const names = Array.from({ length: 50 }, (_, index) => `job${index}`);
  const chain = new FakeChain(Object.fromEntries(names.map((name) => [name, every(10)])));
  chain.maxInFlight = 4;
  await chain.run(100);
  const runs = names.map((name) => chain.ran(name).length);
  expect(Math.max(...runs) - Math.min(...runs)).toBeLessThanOrEqual(1);
  expect(chain.history("missed").at(-1).reason).toContain("max_in_flight");
  expect(chain.keeper.report().causes).toMatchObject([{ text: expect.stringContaining("max_in_flight") }]);

  chain.maxInFlight = 64;
  await chain.run(300);
  expect(chain.keeper.report().causes).toEqual([]);
});

test.each([
  [every(20), [19, 39, 59, 79, 89, 119]],
  [{ trigger: { kind: "schedule", schedule: calendarSchedule("* * * * *", "Asia/Tokyo") } }, [59, 89, 119]],
])(
  "a changed schedule keeps every tick that came due under the old one, and adds none",
  async (old, seconds) => {
    const chain = new FakeChain({ job: { ...old, catchUp: true } });
    await chain.run(5);
    chain.pass(80_000);
    chain.restart({ job: { ...every(30), catchUp: true } });
    await chain.run(45);
    expect(chain.ran().map(({ key }) => (key - START_MS) / 1_000)).toEqual(seconds);
  },
);

test("an old tick gives way to those that were passed over, while the newest is sent early", async () => {
  const chain = new FakeChain({ job: every(10) });
  Object.assign(chain, { leastGapMs: 2_000, revertsInSimulation: () => "not now" });
  await chain.run(12);
  chain.pass(25_500);
  chain.revertsInSimulation = () => undefined;
  await chain.run(6);
  expect(chain.ran().map(({ key }) => key - START_MS)).toEqual([39_000]);
});

test("a job's last tick can be retried, though the tick before it was missed later", async () => {
  const chain = new FakeChain({ job: { ...every(20), graceMs: 30_000, untilMs: START_MS + 45_000 } });
  await chain.run(30, () => chain.logs.some(({ event }) => event === "sent"));
  Object.assign(chain, { isHalted: true, isUntraceable: true });
  await chain.run(200);
  chain.isUntraceable = false;
  await chain.run(70);
  expect(missedTicks(chain, 20_000).map((tickMs) => tickMs - START_MS)).toEqual([39_000, 19_000]);
  chain.isHalted = false;
  await chain.run(4);
  expect(await chain.keeper.retryNow("job")).toMatchObject({ outcome: "sent" });
  await chain.run(10);
  expect(chain.ran().map(({ key }) => key - START_MS)).toEqual([39_000]);
});

test("a range of missed ticks leaves out one that ran between them", async () => {
  const chain = new FakeChain({ job: every(10) });
  Object.assign(chain, { confirmations: 10, revertsWhenMined: () => "not now" });
  await chain.run(15);
  chain.revertsWhenMined = () => undefined;
  await chain.run(10);
  chain.pass(30_000);
  await chain.run(5);
  expect(chain.ran()[0].key - START_MS).toBe(19_000);
  const secondOf = (time) => (Date.parse(time) - START_MS) / 1_000;
  const missed = chain.logs.filter(({ event }) => event === "missed");
  expect(missed.map((line) => `${secondOf(line.first_tick)} to ${secondOf(line.tick)}`).sort()).toEqual([
    "29 to 39",
    "9 to 9",
  ]);
});

describe("funds", () => {
  test("an earlier key's flight holds none of the new key's balance", async () => {
    const job = { ...every(60), calls: () => [{ value: 600n }] };
    const chain = new FakeChain({ old: job });
    Object.assign(chain, { balance: 1_000n, signer: "an earlier key" });
    await chain.run(70, () => chain.keeper.report().flights > 0);
    expect(chain.keeper.report().flights).toBe(1);
    Object.assign(chain, { signer: "keeper", isHalted: true });
    chain.restart({ old: job, fresh: { ...job, ...WEBHOOK } });
    await chain.keeper.submit("fresh", "1", { kind: "webhook", body: "{}" });
    await chain.keeper.tick();
    expect(chain.keeper.report().flights).toBe(2);
    expect(chain.alerts("low_balance")).toEqual([]);
  });

  test("a flight that was signed on an overstated balance holds none of the true one", async () => {
    const jobs = { dear: { ...WEBHOOK, calls: () => [{ value: 5_000n }] }, cheap: every(10) };
    const chain = new FakeChain(jobs);
    Object.assign(chain, { isHalted: true, balance: 9_000n });
    await chain.keeper.submit("dear", "1", { kind: "webhook", body: "{}" });
    await chain.run(2);
    chain.balance = 1_000n;
    chain.restart({ ...jobs });
    await chain.run(45);
    expect(chain.logs.filter(({ event }) => event === "sent").flatMap(({ tasks }) => tasks)).toContain(
      "cheap",
    );
    expect(chain.alerts("low_balance")).toEqual([]);
  });

  test("health recovers by itself once the work is afforded", async () => {
    let value = 5_000n;
    const chain = new FakeChain({ job: { ...every(10), calls: () => [{ value }] } });
    chain.balance = 1_000n;
    await chain.run(35);
    expect(chain.keeper.report().causes).toMatchObject([{ kind: "low_balance" }]);
    value = 0n;
    await chain.run(10);
    expect(chain.keeper.report().causes).toEqual([]);
  });

  test("a capped job beside a cheap one raises spend_cap once", async () => {
    const jobs = { dear: { ...every(10), calls: () => [{ value: 5_000n }] }, cheap: every(5) };
    const chain = new FakeChain(jobs, { dailySpend: 1_000n });
    await chain.run(105);
    expect(chain.ran("cheap").length).toBeGreaterThan(15);
    expect(chain.alerts("spend_cap").map(({ status }) => status)).toEqual(["problem"]);
    expect(chain.history("missed")[0].reason).toContain("daily_spend has no room");
  });

  const dear = { ...every(600), graceMs: 20_000, calls: () => [{ value: 5_000n }] };
  test.each([
    ["leaves the cap", { dear }, 1_000n, ["problem"]],
    ["raises the cap too little", { dear }, 2_000n, ["problem"]],
    ["moves the cap to the job", { dear: { ...dear, dailySpend: 1_000n } }, undefined, ["problem"]],
    ["raises the cap enough", { dear }, 9_000n, ["problem", "recovered"]],
    ["removes the job", { cheap: every(600) }, 1_000n, ["problem", "recovered"]],
  ])("spend_cap tells the truth after a deploy that %s", async (_, jobs, dailySpend, statuses) => {
    const chain = new FakeChain({ dear }, { dailySpend: 1_000n });
    await chain.run(700, () => chain.history("missed").length > 0);
    chain.restart(jobs, { dailySpend });
    await chain.run(400);
    expect(chain.alerts("spend_cap").map(({ status }) => status)).toEqual(statuses);
  });

  test("work that waits for each flight to free its share of the cap raises spend_cap once", async () => {
    const job = { ...every(10), calls: () => [{ value: 600n }] };
    const chain = new FakeChain({ first: job, second: job }, { dailySpend: 1_000n });
    // A reverted call keeps its value, so only the flights hold the cap.
    chain.revertsWhenMined = () => "not now";
    await chain.run(60);
    expect(new Set(chain.mined.map(({ job }) => job)).size).toBe(2);
    expect(chain.alerts("spend_cap").map(({ status }) => status)).toEqual(["problem"]);
  });
});

test.each([
  ["keeper", 1],
  ["an earlier key", 0],
])("when flights signed by %s reach no block, the nodes are blamed %i times", async (signer, alerts) => {
  const chain = new FakeChain({ job: { ...every(30), graceMs: 20_000 } });
  Object.assign(chain, { signer, isHalted: true });
  await chain.run(240);
  expect(chain.history("dropped").length).toBeGreaterThan(3);
  expect(chain.alerts("nodes_down")).toHaveLength(alerts);
});

test("skip_on_revert takes a revert for not due, with no failure and no alert", async () => {
  const chain = new FakeChain({ job: { ...every(5), skipOnRevert: true } });
  chain.revertsInSimulation = () => (Math.floor(chain.nowMs / 5_000) % 6 === 0 ? undefined : "not yet");
  await chain.run(120);
  expect(chain.ran()).toHaveLength(3);
  expect(
    chain.logs.filter(({ event, status }) => event === "execute_failed" || status === "problem"),
  ).toEqual([]);
  expect(chain.keeper.task("job")).toMatchObject({ failures: 0, reason: expect.stringContaining("not yet") });
});

test.each([
  ["is still to come runs once", 30_000, 1, []],
  ["has passed is recorded as missed, and runs only if an operator retries it", -30_000, 0, [/had passed/]],
])("an `at` that %s", async (_name, inMs, runs, causes) => {
  const schedule = onceSchedule(START_MS + inMs);
  const chain = new FakeChain({ job: { trigger: { kind: "schedule", schedule } } });
  await chain.run(200);
  expect(chain.ran()).toHaveLength(runs);
  expect(chain.history("missed").map(({ reason }) => reason)).toEqual(
    causes.map((cause) => expect.stringMatching(cause)),
  );
  await chain.keeper.retryNow("job");
  await chain.run(10);
  expect(chain.ran()).toHaveLength(1);
});

test("a period in blocks runs once at each multiple, and `until` ends it", async () => {
  const chain = new FakeChain({
    job: { trigger: { kind: "block", period: 10 }, untilMs: START_MS + 70_000 },
  });
  await chain.run(200);
  expect(chain.ran().map(({ key, height }) => [key, height])).toEqual([
    ["block:110", 111],
    ["block:120", 121],
    ["block:130", 131],
  ]);
});

test("a job on every block misses nothing while its call is being confirmed", async () => {
  const chain = new FakeChain({ job: { trigger: { kind: "block", period: 1 }, when: () => true } });
  chain.confirmations = 3;
  await chain.run(200);
  expect(chain.ran().length).toBeGreaterThan(30);
  expect(chain.history("missed")).toEqual([]);
});

test("whatever happens, each tick either runs once or is recorded as missed", async () => {
  const trouble = fc.record({
    kind: fc.constantFrom("calm", "halt", "outage", "revert", "held", "crash", "down"),
    seconds: fc.integer({ min: 1, max: 150 }),
  });
  const world = fc.record({
    period: fc.constantFrom(3, 10, 45),
    graceMs: fc.constantFrom(5_000, 600_000),
    blockMs: fc.constantFrom(1_000, 2_000, 12_000),
    catchUp: fc.boolean(),
    troubles: fc.array(trouble, { maxLength: 5 }),
  });
  const property = fc.asyncProperty(world, async ({ period, graceMs, blockMs, catchUp, troubles }) => {
    const chain = new FakeChain({ job: { ...every(period), graceMs, catchUp } });
    chain.blockMs = blockMs;
    await chain.run(1);
    for (const { kind, seconds } of [...troubles, { kind: "calm", seconds: 200 }]) {
      Object.assign(chain, { isHalted: kind === "halt", isDown: kind === "outage" });
      chain.revertsInSimulation = () => (kind === "revert" ? "closed" : undefined);
      chain.isHeldBack = () => (kind === "held" ? "too dear" : undefined);
      if (kind === "crash") chain.restart();
      if (kind === "down") chain.pass(seconds * 1_000);
      else await chain.run(seconds);
    }
    const periodMs = period * 1_000;
    const ran = chain.ran();
    const firstMs = Math.ceil(START_MS / periodMs) * periodMs;
    const lastMs = Math.floor((chain.nowMs - 100_000) / periodMs) * periodMs;
    const accounted = [...ran.map(({ key }) => Number(key)), ...missedTicks(chain, periodMs)];
    expect(accounted.filter((tickMs) => tickMs <= lastMs).sort()).toEqual(
      ticksBetween(firstMs, lastMs, periodMs),
    );
    expect(ran.filter(({ key, timeMs }) => timeMs < Number(key))).toEqual([]);
    if (catchUp) expect(missedTicks(chain, periodMs)).toEqual([]);
    else expect(new Set(ran.map(({ height }) => height)).size).toBe(ran.length);
  });
  await fc.assert(property, { seed: 13, numRuns: 25 });
});
