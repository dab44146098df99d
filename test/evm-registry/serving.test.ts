import { parseEther, parseGwei } from "viem";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { READY, TICK } from "../../devnet/evm-registry.ts";
import { encodePayload, encodePredicate } from "../../keeper/chains/evm/registry/payloads.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { BLOCK_MS, CYCLE_MS, World } from "./world.ts";

let world: World;
beforeAll(async () => {
  world = await World.start();
});
beforeEach(() => world.reset());
afterAll(() => world.anvil.stop());

const stateOf = ({ keeper }, id) => keeper.task(`${id}`)?.state;
const alerts = (run, kind) => run.events("alert").filter((alert) => alert.kind === kind);
const history = ({ keeper }) => keeper.history({ limit: 200 });

async function active(count, task = {}, owner = world.alice) {
  for (let made = 0; made < count; made++) await world.register(task, owner);
  await world.nextCycle();
}

describe("running tasks", () => {
  test("an empty registry costs a scan a boundary, and its cycles are left alone", async () => {
    await world.skip(2 * CYCLE_MS);
    const run = world.keeper();
    await run.runUntil(() => run.events("scan").length === 1);
    const before = run.requests.length;
    await run.runUntil(() => run.events("scan").length === 3, { withinMs: 130_000, pollMs: 60_000 });
    expect(run.requests.length - before).toBe(4);
    expect(run.events("sent")).toEqual([]);
    expect(run.keeper.report().service).toBe("served");
  });

  test.each([
    ["a plain account", () => world.alice.account.address],
    ["another contract", () => world.token],
  ])("%s is refused as a registry", async (_, address) => {
    const run = world.keeper("", { registry: address() });
    await run.keeper.tick();
    expect(run.events("fatal")[0].reason).toMatch(/is not an automation registry.*Correct registry/);
  });

  test("a key with an EIP-7702 delegation is told why it cannot run tasks", async () => {
    await active(1);
    await world.node.setCode({ ...world.me.account, bytecode: `0xef0100${world.target.slice(2)}` });
    const run = world.keeper();
    await run.runFor(3 * BLOCK_MS);
    expect(run.events("fatal")).toMatchObject([{ reason: expect.stringContaining("Remove its EIP-7702") }]);
    expect(run.events("sent")).toEqual([]);
  });

  test("predicate tasks run in every block, in one batch and one history entry, at a profit", async () => {
    await active(5);
    const before = await world.admin.getBalance(world.me.account);
    const run = world.keeper();
    await run.runFor(10 * BLOCK_MS);
    const blocks = Map.groupBy(await world.events("TaskExecuted"), (log) => log.blockNumber);
    expect([...blocks.values()].map((logs) => logs.length)).toEqual(Array(10).fill(5));
    expect(await world.events("TaskSkipped")).toEqual([]);
    expect(history(run).every(({ tasks, earned, fee }) => tasks.length === 5 && earned > fee)).toBe(true);
    expect(await world.admin.getBalance(world.me.account)).toBeGreaterThan(before);
    expect(run.keeper.report().today.spent).toBe(0n);
  });

  test("a false predicate sends nothing, and is served in the block after it turns true", async () => {
    await world.set({ open: false });
    await active(1);
    const run = world.keeper();
    await run.runFor(5 * BLOCK_MS);
    expect(run.events("sent")).toEqual([]);
    expect(run.keeper.task("0")).toMatchObject({ state: "waiting", reason: "its predicate is false" });
    const { blockNumber } = await world.set({ open: true });
    await run.runFor(2 * BLOCK_MS);
    expect((await world.events("TaskExecuted"))[0].blockNumber).toBe(blockNumber + 1n);
  });

  test.each([
    ["in step with ours", 0],
    ["a day ahead", 86_400_000],
  ])(
    "a cron task runs on each tick, and nothing is asked between, with the chain's clock %s",
    async (_, aheadMs) => {
      await active(1, { cron: "* * * * *" });
      world.aheadMs = aheadMs;
      const run = world.keeper("align_seconds = 3600");
      await run.runUntil(() => run.events("executed").length === 4, { withinMs: 300_000, pollMs: 60_000 });
      const [, ...runs] = await world.events("TaskExecuted");
      for (const { args, blockNumber } of runs) {
        const { timestamp } = await world.admin.getBlock({ blockNumber });
        expect(timestamp - args.tick).toBeLessThanOrEqual(3n);
      }
      expect(await world.events("TaskSkipped")).toEqual([]);
      expect(run.requests.length).toBeLessThan(4 * 14);
    },
  );

  test("a node with no overrides still has tasks run in every block", async () => {
    await active(1);
    world.proxy.add(async (request, forward) => {
      const calls = [JSON.parse(request.body.toString())].flat();
      for (const call of calls) if (call.method === "eth_call") call.params.length = 2;
      return forward(JSON.stringify(calls));
    });
    const run = world.keeper();
    await run.runFor(5 * BLOCK_MS);
    expect(await world.events("TaskExecuted")).toHaveLength(5);
  });

  test("a target that burns all its gas only on chain cannot revert the batch", async () => {
    await active(3, { maxGas: 500_000n });
    world.frontRun(() => world.sendSet({ greedy: true }));
    const run = world.keeper();
    await run.runUntil(() => history(run).length > 0);
    const [{ tasks, earned, fee }] = history(run);
    expect([tasks.length, earned > fee]).toEqual([3, true]);
  });

  test("a reverting call is paid for, shown as failing with its reason, and recovers", async () => {
    await active(1);
    await world.set({ refusing: true });
    const run = world.keeper();
    await run.runFor(12 * BLOCK_MS);
    expect(run.keeper.task("0")).toMatchObject({ state: "failing", reason: "execution reverted: not today" });
    expect(await world.events("TaskFailed")).toHaveLength(3);
    await world.set({});
    await run.runUntil(() => stateOf(run, 0) !== "failing");
  });

  test("only tasks that pay min_profit run", async () => {
    await world.register({ gasPriceCap: parseGwei("0.5") });
    await active(1);
    const run = world.keeper();
    await run.runFor(3 * BLOCK_MS);
    expect(new Set((await world.events("TaskExecuted")).map(({ args }) => args.taskIndex))).toEqual(
      new Set([1n]),
    );
    expect(run.keeper.task("0")).toMatchObject({ state: "unprofitable", feeNeeded: expect.any(BigInt) });

    const choosy = world.keeper('min_profit = "0.01 ETH"');
    await choosy.runFor(3 * BLOCK_MS);
    expect([choosy.events("sent"), stateOf(choosy, 1)]).toEqual([[], "unprofitable"]);
  });

  test("a system task and the cycle are served whatever min_profit is", async () => {
    await world.write(world.admin, "grantAuthorization", [world.bob.account.address]);
    const expiry = BigInt(Math.floor(world.nowMs / 1_000) + 86_400);
    const calls = [encodePayload(world.target, TICK), encodePredicate(world.target, READY)];
    await world.write(world.bob, "registerSystemTask", [...calls, expiry, 100_000n, 0n, []]);
    await world.skip(CYCLE_MS);
    const run = world.keeper('min_profit = "1 ETH"');
    await run.runUntil(() => run.events("executed").length > 0);
    expect(run.keeper.report().today.spent).toBeGreaterThan(0n);
  });

  test("batches shrink to fit daily_spend and max_fee", async () => {
    await active(8);
    const run = world.keeper('daily_spend = "0.002 ETH"\nmax_fee = "0.0007 ETH"');
    await run.runUntil(() => run.events("executed").length >= 2);
    expect(run.events("sent").every(({ tasks }) => tasks.length < 4)).toBe(true);
  });

  test("jobs keep their place in the air and their share of daily_spend", async () => {
    await active(6, { maxGas: 9_000_000n / 2n });
    const job = `[networks.local.jobs.own]\nevery = "2s"\nto = "${world.target}"\ncall = "tick()"`;
    const run = world.keeper(`max_in_flight = 2\n${job}`);
    await run.runFor(6 * BLOCK_MS);
    expect(run.events("executed").filter((line) => line.job).length).toBeGreaterThanOrEqual(4);
    expect(run.events("executed").filter((line) => line.tasks).length).toBeGreaterThanOrEqual(4);
    expect(run.events("missed")).toEqual([]);

    const poor = world.keeper(`daily_spend = "0.008 ETH"\n${job}`);
    await poor.runFor(4 * BLOCK_MS);
    expect(new Set(poor.events("sent").flatMap(({ tasks }) => tasks))).toEqual(new Set(["own"]));
    expect(poor.keeper.task("0").reason).toMatch(/daily_spend has no room/);
  });

  test("pages that run out of gas are read on, so costly predicates hide no task", async () => {
    await active(6, { maxGas: 200_000n });
    await world.set({ broken: true, greedy: true });
    world.proxy.add((request, forward) =>
      forward(request.body.toString().replaceAll('"0x17d7840"', '"0xf4240"')),
    );
    const run = world.keeper("watch_only = true");
    await run.keeper.once();
    expect(run.keeper.report().troubled.failing).toHaveLength(6);
    expect(run.requests.length).toBeGreaterThan(3);
  });
});

describe("losses", () => {
  test("a lost race is one history entry, counts against daily_spend, and backs nobody off", async () => {
    await active(3);
    world.frontRun(() => world.send(world.rival, "execute", [[0n, 1n, 2n]]));
    const run = world.keeper();
    await run.runUntil(() => run.events("executed").length > 0);
    const losses = history(run).filter(({ outcome }) => outcome !== "executed");
    expect(losses).toMatchObject([{ outcome: "race_lost", tasks: ["0", "1", "2"] }]);
    expect(run.keeper.report().today.spent).toBe(losses[0].fee);
    expect(run.keeper.report().troubled.failing).toEqual([]);
  });

  test("an owner with three tasks that pass in simulation and do not pay is backed off as a whole", async () => {
    for (let made = 0; made < 3; made++) await world.register();
    await world.register({ cron: "* * * * *" });
    await world.register({ cron: "* * * * *" }, world.bob);
    await world.nextCycle();
    world.frontRun(() => world.sendSet({ open: false }));
    const run = world.keeper();
    await run.runUntil(() => run.events("owner_backed_off").length > 0);
    expect([0, 3, 4].map((id) => stateOf(run, id))).toEqual(["failing", "failing", "waiting"]);

    await world.set({ open: true });
    const sent = run.events("sent").length;
    await run.runFor(3 * BLOCK_MS);
    expect(
      run
        .events("sent")
        .slice(sent)
        .flatMap(({ tasks }) => tasks),
    ).not.toContain("0");
    expect(await run.keeper.retryNow("0")).toMatchObject({ outcome: "sent" });
  });
});

describe("chores", () => {
  test("a new task has an overdue cycle ended for it, once", async () => {
    await world.register();
    await world.skip(CYCLE_MS);
    const run = world.keeper();
    await run.runUntil(() => run.events("executed").length > 0);
    expect(run.events("chore_done").map(({ chore }) => chore)).toEqual(["end 1", "process 1 2 from 0"]);
    expect((await world.read("getCycleInfo"))[0]).toBe(2n);
  });

  test("a chore is in the history with what it did and cost, and is no execution", async () => {
    await world.register({ cron: "0 0 1 1 *" });
    await world.skip(CYCLE_MS);
    const run = world.keeper();
    await run.runUntil(() => run.events("chore_done").length === 2);
    expect(history(run)).toMatchObject([
      { outcome: "chore", tasks: ["_cycle"], reason: "took tasks through the transition between cycles" },
      { outcome: "chore", tasks: ["_cycle"], reason: "ended the cycle" },
    ]);
    const { totals, today } = run.keeper.report();
    expect(totals.outcomes).toMatchObject({ executed: 0, chore: 2 });
    // The rewards cover the fees, so nothing counts against daily_spend.
    expect(totals.earned).toBeGreaterThan(sum(history(run).map(({ fee }) => fee)));
    expect(today.spent).toBe(0n);
    expect(alerts(run, "executed")).toEqual([]);
  });

  test("a cycle that a rival ends first is a lost race", async () => {
    await world.register({ cron: "0 0 1 1 *" });
    await world.skip(CYCLE_MS);
    world.frontRun(() => world.send(world.rival, "monitorCycleEnd"));
    const run = world.keeper();
    await run.runUntil(() => history(run).length === 2);
    expect(history(run).map(({ outcome }) => outcome)).toEqual(["chore", "race_lost"]);
  });

  test("a task that a rival removes first is a lost race", async () => {
    await active(1);
    await world.write(world.admin, "updateChainLimits", [{ txGasLimitCap: 1, minGasPrice: 0n }]);
    world.frontRun(() => world.send(world.rival, "removeRegisteredTask", [2n, 0n, 1, ""]));
    const run = world.keeper();
    await run.runUntil(() => history(run).length > 0);
    expect(history(run)).toMatchObject([{ outcome: "race_lost", tasks: ["0"] }]);
  });

  test.each([
    ["between two scans", 30],
    ["as a scan sees it begin", 46],
    ["as a scan sees it end", 44],
  ])("a predicate task loses two blocks to a transition %s, and no gas is wasted", async (_, second) => {
    await world.register();
    // The steps below bring the clock to that second of a minute, for the keeper to start at.
    await world.skip(120_000 - (Math.floor(world.nowMs / 1_000) % 60) * 1_000 + (second + 8) * 1_000);
    await world.nextCycle();
    await world.skip(CYCLE_MS - 6 * BLOCK_MS);
    expect(new Date(world.nowMs).getUTCSeconds()).toBe(second);
    const run = world.keeper();
    const from = await world.admin.getBlockNumber({ cacheTime: 0 });
    await run.runFor(12 * BLOCK_MS);
    expect((await world.read("getCycleInfo"))[0]).toBe(3n);
    const runs = (await world.events("TaskExecuted")).filter(({ blockNumber }) => blockNumber > from);
    expect(runs.length).toBeGreaterThanOrEqual(10);
    expect(await world.events("TaskSkipped")).toEqual([]);
  });

  test("a suspension is processed to its end", async () => {
    await active(2, { cron: "0 0 1 1 *" });
    await world.write(world.admin, "disableAutomation");
    const run = world.keeper();
    await run.runUntil(async () => (await world.read("totalTasks")) === 0n);
  });

  test("a broken predicate is marked, cleared when it mends, and removed after its grace", async () => {
    await active(1);
    await world.set({ broken: true });
    const run = world.keeper();
    const chores = () => run.events("chore_done").map(({ chore }) => chore);
    await run.runUntil(() => chores().length === 1);
    expect(stateOf(run, 0)).toBe("failing");
    await world.set({ open: false });
    await run.runUntil(() => chores().length === 2);
    await world.set({ broken: true });
    await run.runUntil(() => chores().length === 4, { withinMs: 180_000, pollMs: 10_000 });
    expect(chores()).toEqual(["mark", "clear", "mark", "remove"]);
    expect(history(run).map(({ outcome, reason }) => `${outcome}: ${reason}`)).toEqual([
      "chore: removed the task",
      "chore: marked its predicate as broken",
      "chore: cleared the mark on its predicate",
      "chore: marked its predicate as broken",
    ]);
    expect(await world.read("totalTasks")).toBe(0n);
    expect(new Set(run.events("sent").map((line) => line.tx_id)).size).toBe(4);
  });

  test("a task that the limits no longer admit is removed", async () => {
    await active(1);
    await world.write(world.admin, "updateChainLimits", [{ txGasLimitCap: 1, minGasPrice: 0n }]);
    const run = world.keeper();
    await run.runUntil(async () => (await world.events("TaskRemovedByGasConfigUpdate")).length === 1);
  });
});

describe("watching", () => {
  test("a transition left undone is a stall, until somebody does it", async () => {
    await world.register({ cron: "0 0 1 1 *" });
    await world.skip(CYCLE_MS + 180_000);
    const run = world.keeper("watch_only = true");
    await run.keeper.once();
    expect(run.keeper.report()).toMatchObject({
      service: "unserved",
      troubled: { stalled: [{ id: "_cycle" }] },
    });
    await world.nextCycle();
    await run.keeper.once();
    expect(run.keeper.report()).toMatchObject({ service: "served", tasks: 1 });
  });

  test("an unserved task stalls after two minutes, or two of its intervals", async () => {
    await world.register();
    await world.register({ cron: "*/30 * * * *" });
    await world.nextCycle();
    await world.write(world.rival, "execute", [[0n, 1n]]);
    const run = world.keeper("watch_only = true");
    const statesAfter = async (ms) => {
      await world.skip(ms);
      await run.keeper.once();
      return [stateOf(run, 0), stateOf(run, 1)];
    };
    expect((await statesAfter(100_000))[0]).toBe("due");
    expect((await statesAfter(30_000))[0]).toBe("stalled");
    expect(alerts(run, "unserviced")).toMatchObject([{ task: "0", status: "problem" }]);
    expect((await statesAfter(1_800_000))[1]).toBe("due");
    expect((await statesAfter(3_600_000))[1]).toBe("stalled");
  });

  test("a task that would revert is failing, and no stall", async () => {
    await active(1);
    await world.set({ refusing: true });
    await world.skip(180_000);
    const run = world.keeper("watch_only = true");
    await run.keeper.once();
    expect(stateOf(run, 0)).toBe("failing");
  });

  test("tells of registrations, strangers, runs and their keeper, and cancellations, once each", async () => {
    await world.register({ cron: "0 0 1 1 *" });
    const run = world.keeper(`watch_only = true\nours = ["${world.alice.account.address}"]`);
    const news = async () => {
      const from = run.events("alert").length;
      await run.keeper.once();
      return run
        .events("alert")
        .slice(from)
        .filter(({ status }) => status === "event");
    };
    expect(await news()).toEqual([]);
    await world.register({}, world.bob);
    expect(await news()).toMatchObject([
      { kind: "registered", task: "1" },
      { kind: "stranger", task: "1" },
    ]);
    await world.nextCycle();
    const { transactionHash } = await world.write(world.rival, "execute", [[1n]]);
    const text = expect.stringContaining(world.rival.account.address);
    expect(await news()).toMatchObject([{ kind: "executed", task: "1", text, tx_id: transactionHash }]);
    await world.write(world.bob, "cancelTasks", [[1n]]);
    await world.write(world.alice, "stopTasks", [[0n]]);
    expect((await news()).map(({ kind, task }) => `${kind} ${task}`)).toEqual(["cancelled 0", "cancelled 1"]);
    await world.nextCycle();
    expect(await news()).toEqual([]);
  });

  test("raises a short runway, then run dry, then revived", async () => {
    await active(1, { cron: "* * * * *", value: parseEther("0.001") });
    const run = world.keeper("watch_only = true");
    await run.keeper.once();
    expect(alerts(run, "short_runway")).toHaveLength(1);
    await world.write(world.alice, "requestGasWithdrawal", [parseEther("1")]);
    await world.skip(60_000);
    await run.keeper.once();
    expect(stateOf(run, 0)).toBe("starved");
    await world.write(world.alice, "depositGas", [], { value: parseEther("100") });
    await run.keeper.once();
    expect(alerts(run, "run_dry").map(({ status }) => status)).toEqual(["problem", "recovered"]);
  });
});
