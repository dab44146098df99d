// Which block a tick lands in, and what a run costs. The chain makes a block every two seconds.
import { describe, expect, test } from "vitest";
import { callsOf, onCall, rpcError } from "../../../devnet/rpc-faults.ts";
import { compileSolidity } from "../../../scripts/solc.ts";
import { startWorld } from "../../evm-jobs/world.ts";
import { callOf, registryWith } from "./registry-suite.ts";
import { useWorld } from "./world.ts";

const { Clockwork } = compileSolidity(["test/evm/scenarios/Clockwork.sol"]);
const DECLARED = 'block_time = "2s"';
const TICK = 'call = "tick(uint256)"\nargs = [1]';
const world = await startWorld();

/** Starts early in a period, so that the keeper is ready before the first tick. */
async function keep(
  body,
  { settings = DECLARED, jobs = 1, every = "10s", prepare = async (_target) => {} } = {},
) {
  await world.clock.sleep(10_000 - (world.clock.nowMs() % 10_000));
  const target = await world.deploy(Clockwork);
  await prepare(target);
  const tables = Array.from({ length: jobs }, (_, index) => [
    `job${index}`,
    `every = "${every}"\nto = "${target.address}"\n${body.replace("[1]", `[${index}]`)}`,
  ]);
  const keeper = await world.keeper(Object.fromEntries(tables), { settings });
  /** For each run, how many blocks came after the first one that is stamped at or after its tick. */
  async function blocksLate() {
    const stamps = new Map(
      (await target.logs("Ran")).map((log) => [log.transactionHash, Number(log.args.stamp)]),
    );
    return keeper
      .events("executed")
      .map(({ tx_id, tick }) => Math.floor((stamps.get(tx_id) * 1_000 - Date.parse(tick)) / 2_000));
  }
  return { ...keeper, target, blocksLate };
}

describe("with block_time, a tick lands in the first block that is stamped at or after it", () => {
  test.each([
    ["a plain call", TICK],
    ["a call that reverts before its time", 'call = "work()"'],
    ["a condition that turns true with the clock", 'call = "work()"\nwhen = { call = "due()" }'],
    ["skip_on_revert", 'call = "work()"\nskip_on_revert = true'],
  ])("%s", async (_, body) => {
    const { executed, blocksLate, events } = await keep(body);
    await executed(4);
    expect(await blocksLate()).toEqual([0, 0, 0, 0]);
    expect([...events("execute_failed"), ...events("deferred")]).toEqual([]);
  });

  test("whether or not the tick falls on a block's own second", async () => {
    const { executed, blocksLate } = await keep(TICK, { every: "7s" });
    await executed(4);
    expect(await blocksLate()).toEqual([0, 0, 0, 0]);
  });

  test("among so many conditions that they are checked in bundles", async () => {
    const settings = `${DECLARED}\nbatch_size = 8`;
    const { executed, blocksLate } = await keep(`${TICK}\nwhen = { call = "due()" }`, { jobs: 12, settings });
    await executed(12);
    expect(await blocksLate()).toEqual(Array(12).fill(0));
  });
});

test("without block_time, a tick waits to see a block of its time, and lands in the next", async () => {
  const { executed, blocksLate } = await keep('call = "work()"', { settings: "" });
  await executed(4);
  expect(await blocksLate()).toEqual([1, 1, 1, 1]);
});

describe("an early attempt that does not succeed counts for nothing, and the real block decides", () => {
  test.each([
    ["a false condition", 'call = "enter()"\nwhen = { call = "isOpen()" }'],
    ["a revert", 'call = "enter()"'],
    ["a revert under skip_on_revert", 'call = "enter()"\nskip_on_revert = true'],
  ])("%s", async (_, body) => {
    const { runUntil, target, executed, blocksLate, keeper } = await keep(body);
    world.proxy.takeRequests();
    await runUntil(() => world.calls("eth_simulateV1").length + world.calls("eth_call").length > 0);
    await target.write("open");
    await executed(1);
    expect(await blocksLate()).toEqual([1]);
    expect(keeper.history({ limit: 9 }).map(({ outcome }) => outcome)).toEqual(["executed"]);
    expect(keeper.report().totals.outcomes).toMatchObject({ failed: 0, skipped: 0, missed: 0 });
  });

  test("a call that always reverts is reported in its own words, even if it ticks in every block", async () => {
    const { runFor, keeper } = await keep('call = "enter()"', { every: "2s" });
    await runFor(12_000);
    expect(keeper.task("job0")).toMatchObject({
      state: "failing",
      reason: expect.stringContaining("closed"),
    });
  });

  test("a node that cannot run a call at the next block's time only costs that block", async () => {
    onCall(world.proxy, "eth_simulateV1", rpcError(-32601, "the method does not exist"));
    const { executed, blocksLate, events } = await keep('call = "work()"');
    await executed(2);
    expect(await blocksLate()).toEqual([1, 1]);
    expect(events("execute_failed")).toEqual([]);
  });
});

describe("with block_time, a registry's cron task", () => {
  const getWorld = useWorld();

  test("lands in the first block of its tick, unless its call would fail there", async () => {
    const scene = await getWorld().newScene();
    const calls = [callOf("work", 1), callOf("revertBare")];
    const registry = await registryWith(
      getWorld(),
      scene,
      calls.map((call) => ({ call, cron: "* * * * *" })),
    );
    const run = await scene.open({ settings: `${registry.settings}\n${DECLARED}` });
    await run.runUntil(async () => (await scene.runs(1)) >= 3, { withinMs: 300_000, pollMs: 10_000 });
    const blocksLate = async ({ blockNumber, args }) =>
      Number((await getWorld().owner.getBlock({ blockNumber })).timestamp - args.tick) >> 1;
    const runsOf = async (index) =>
      (await registry.events("TaskExecuted")).filter(({ args }) => args.taskIndex === registry.ids[index]);
    // The first tick falls on the start of the task's first cycle, which the keeper has to begin first.
    expect(await Promise.all((await runsOf(0)).slice(1).map(blocksLate)), run.log()).toEqual([0, 0]);
    expect(await blocksLate((await runsOf(1)).at(-1)), run.log()).toBeGreaterThan(0);
  });
});

describe("what a run costs", () => {
  test.each([DECLARED, ""])("a job every 10 s, in steady state, with %j", async (settings) => {
    const { executed, requests, sql } = await keep(TICK, { settings });
    await executed(2);
    world.proxy.takeRequests();
    const before = { requests: requests.length, rows: sql.rowsWritten };
    await executed(14, 200_000);
    const calls = world.proxy.requests.flatMap(callsOf).length;
    // Now and then the keeper looks a little too soon, to learn whether blocks come earlier. The harness sets no alarm.
    const used = [requests.length - before.requests, calls, sql.rowsWritten - before.rows];
    expect(used.map((count) => Math.round(count / 12))).toEqual([3, 8, 3]);
  });

  test("many jobs at one tick take a simulation and a send each, and few other calls", async () => {
    const { executed } = await keep(TICK, { jobs: 40 });
    world.proxy.takeRequests();
    await executed(40);
    const counts = ["eth_estimateGas", "eth_getTransactionReceipt"].map(
      (method) => world.calls(method).length,
    );
    expect(counts).toEqual([1, 0]);
  });

  test("receipts are asked for one by one from a node that has no eth_getBlockReceipts", async () => {
    onCall(world.proxy, "eth_getBlockReceipts", rpcError(-32601, "the method does not exist"));
    const { executed, events } = await keep(TICK, { jobs: 15 });
    world.proxy.takeRequests();
    await executed(15);
    expect([world.calls("eth_getBlockReceipts").length, events("node_fault")]).toEqual([1, []]);
  });

  test("a target that asks for more gas than it uses is estimated every time", async () => {
    const prepare = (target) => target.write("needGas", 900_000n);
    const { executed, keeper } = await keep(TICK, { prepare, jobs: 2 });
    await executed(6);
    expect(keeper.report().totals.outcomes.failed).toBe(0);
  });

  test("a target that begins to ask for more gas than it uses costs one revert, and no run", async () => {
    const { executed, target, keeper } = await keep(TICK, { every: "20s" });
    await executed(1);
    await target.write("needGas", 900_000n);
    await executed(4, 100_000);
    expect(keeper.report().totals.outcomes).toMatchObject({ failed: 1, missed: 0 });
  });
});
