// How a keeper avoids losing money: by standing by, by declining cycles, and by backing off what does not pay.
import { erc20Abi, parseEther } from "viem";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { deployContract } from "../../devnet/evm-registry.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { BLOCK_MS, CYCLE_MS, Subject, World } from "./world.ts";

let world: World;
beforeAll(async () => {
  world = await World.start();
});
beforeEach(() => world.reset());
afterAll(() => world.anvil.stop());

const stateOf = ({ keeper }, id) => keeper.task(`${id}`)?.state;
const cycleIndex = async () => (await world.read("getCycleInfo"))[0];
const timeOf = async ({ blockNumber }) => (await world.admin.getBlock({ blockNumber })).timestamp;
const NEVER_DUE = { cron: "0 0 1 1 *" };

describe("a spare", () => {
  const STANDBY = 'standby = "20s"';

  test("sends nothing while another keeper runs the tasks and turns the cycle", async () => {
    await world.register();
    await world.register({ cron: "* * * * *" });
    await world.nextCycle();
    await world.skip(CYCLE_MS - 20_000);
    world.beforeBlock = async () => {
      const [[index, start, duration], next] = [
        await world.read("getCycleInfo"),
        await world.read("getTasksToProcess", [9n]),
      ];
      if (next.length > 0) await world.send(world.rival, "processTasks", [index + 1n, next]);
      else if ((await world.admin.getBlock()).timestamp >= start + duration)
        await world.send(world.rival, "monitorCycleEnd");
      else await world.send(world.rival, "execute", [[0n, 1n]]);
    };
    const run = world.keeper(STANDBY);
    await run.runFor(70_000);
    expect(await cycleIndex()).toBe(3n);
    expect(run.events("sent")).toEqual([]);
    expect(run.keeper.report().service).toBe("served");
  });

  test("runs a tick that nobody else has, once it has waited", async () => {
    await world.register({ cron: "* * * * *" });
    await world.nextCycle();
    await world.write(world.rival, "execute", [[0n]]);
    const run = world.keeper(STANDBY);
    await run.runUntil(() => run.events("executed").length === 1, { withinMs: 100_000 });
    const [, ours] = await world.events("TaskExecuted");
    const lateSecs = Number((await timeOf(ours)) - ours.args.tick);
    expect(lateSecs).toBeGreaterThanOrEqual(20);
    expect(lateSecs).toBeLessThanOrEqual(26);
  });

  test("turns a cycle that nobody else has, and waits only before its first step", async () => {
    await world.register(NEVER_DUE);
    await world.skip(CYCLE_MS);
    const run = world.keeper(STANDBY);
    await run.runFor(16_000);
    expect(run.events("sent")).toEqual([]);
    await run.runFor(14_000);
    expect(await cycleIndex()).toBe(2n);
  });

  test("does not wait for an operator's retry", async () => {
    await world.register();
    await world.nextCycle();
    const run = world.keeper(STANDBY);
    await run.runFor(BLOCK_MS);
    expect(await run.keeper.retryNow("0")).toMatchObject({ outcome: "sent" });
  });
});

describe("only_paid_cycles", () => {
  const CHOOSY = "only_paid_cycles = true";

  test("turns a cycle under the default fees, for more than it costs, though the owner has taken its earnings", async () => {
    await world.register(NEVER_DUE);
    await world.nextCycle();
    await withdrawEarnings();
    await world.skip(CYCLE_MS);
    const run = world.keeper(CHOOSY);
    await run.runUntil(() => run.events("chore_done").length === 2);
    const total = (field) => sum(run.events("chore_done").map((line) => BigInt(line[field])));
    expect(total("reward")).toBeGreaterThan(total("fee"));
  });

  test("declines a cycle that the registry has nothing to pay for, and says so", async () => {
    await world.register(NEVER_DUE);
    await withdrawEarnings();
    await world.skip(CYCLE_MS + 180_000);
    const run = world.keeper(CHOOSY);
    await run.runFor(5 * BLOCK_MS);
    expect(run.events("sent")).toEqual([]);
    expect(run.keeper.task("_cycle")).toMatchObject({
      state: "unprofitable",
      reason: expect.stringMatching(/pays about 0 ETH and costs about .*only_paid_cycles/),
    });
  });

  test("declines a cycle whose reward is capped below its cost", async () => {
    await world.register(NEVER_DUE);
    const terms = await world.read("getKeeperTerms");
    await world.write(world.admin, "updateKeeperTerms", [{ ...terms, maxRewardPerTask: 1n }]);
    await world.skip(CYCLE_MS);
    const run = world.keeper(CHOOSY);
    await run.runFor(5 * BLOCK_MS);
    expect(run.events("sent")).toEqual([]);
  });

  async function withdrawEarnings() {
    const held = { address: world.token, abi: erc20Abi, functionName: "balanceOf", args: [world.registry] };
    const earned = (await world.admin.readContract(held)) - (await world.read("getTotalLockedBalance"));
    await world.write(world.admin, "withdrawFees", [earned, world.admin.account.address]);
  }
});

describe("a task that passes in simulation and does not pay", () => {
  test("is backed off alone, since anybody may have turned its predicate false", async () => {
    const other = await world.act(() => deployContract(world.admin, Subject.bytecode));
    await world.register();
    await world.register({ target: other });
    await world.nextCycle();
    world.frontRun(() => world.sendSet({ open: false }));
    const run = world.keeper();
    await run.runUntil(() => run.events("task_backed_off").length > 0);
    await world.set({ open: true });
    const sent = run.events("sent").length;
    await run.runFor(3 * BLOCK_MS);
    const later = run.events("sent").slice(sent);
    expect(new Set(later.flatMap(({ tasks }) => tasks))).toEqual(new Set(["1"]));
    expect([stateOf(run, 0), run.events("owner_backed_off")]).toEqual(["failing", []]);
    await run.runUntil(async () =>
      (await world.events("TaskExecuted")).some(({ args }) => args.taskIndex === 0n),
    );
  });

  test("backs off its owner at once if the owner changed it", async () => {
    await world.register();
    await world.nextCycle();
    const terms = await world.read("getTaskTerms", [0n]);
    const larger = { ...terms, maxGasAmount: 5_000_000n, automationFeeCapForCycle: parseEther("1") };
    world.frontRun(() => world.send(world.alice, "updateTask", [0n, larger]));
    const run = world.keeper();
    await run.runUntil(() => run.events("owner_backed_off").length > 0);
    expect(run.events("owner_backed_off")[0].reason).toContain("its owner changed it");
  });
});
