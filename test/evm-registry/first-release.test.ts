// What was written for the first release's registry still works, and that registry is still served.
import { parseEther } from "viem";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { executorAbi } from "../../contracts/evm/artifacts/executor-abi.ts";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { wrappedCoinAbi } from "../../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { deployRegistry } from "../../keeper/chains/evm/registry/deploy.ts";
import { deployFirstRelease } from "./first-release.ts";
import release from "./fixtures/release-1.json" with { type: "json" };
import { BLOCK_MS, CYCLE_MS, World } from "./world.ts";

let world: World;
beforeAll(async () => {
  world = await World.start(deployFirstRelease);
});
beforeEach(() => world.reset());
afterAll(() => world.anvil.stop());

test("every item of its ABIs is unchanged", () => {
  expect(registryAbi).toEqual(expect.arrayContaining(release.registryAbi));
  expect(executorAbi).toEqual(expect.arrayContaining(release.executorAbi));
});

test.each([
  ["cycles of a second", { cycleDurationSecs: 1n }],
  ["tasks that live for an hour", { taskDurationCapSecs: 3_600n }],
  ["the largest capacities", { taskCapacity: 65_535, sysTaskCapacity: 65_535 }],
  [
    "a vast gas cap and the steepest congestion",
    {
      registryMaxGasCap: 2n ** 127n,
      congestionThresholdPercentage: 0,
      congestionExponent: 64,
      maxCongestionExponent: 64,
    },
  ],
])("settings that it took still deploy: %s", async (_, config) => {
  const { registry } = await world.act(() => deployRegistry(world.admin, { config }));
  const read = { address: registry, abi: registryAbi, functionName: "getConfig" };
  expect(await world.admin.readContract(read)).toMatchObject(config);
});

test("the keeper turns its cycles, and runs both kinds of task", async () => {
  await world.register();
  await world.register({ cron: "* * * * *" });
  await world.skip(CYCLE_MS);
  const run = world.keeper();
  await run.runFor(6 * BLOCK_MS);
  const ran = (await world.events("TaskExecuted")).map(({ args }) => args.taskIndex);
  expect(new Set(ran)).toEqual(new Set([0n, 1n]));
  expect(run.keeper.report().service).toBe("served");
});

test("only_paid_cycles declines the cycles that its default fees do not cover, and takes those that fees do", async () => {
  await world.register({ cron: "0 0 1 1 *" });
  await world.skip(CYCLE_MS);
  const run = world.keeper("only_paid_cycles = true");
  await run.runFor(5 * BLOCK_MS);
  expect(run.events("sent")).toEqual([]);

  const gift = { address: world.token, abi: wrappedCoinAbi, functionName: "transfer" };
  await world.act(() => world.alice.writeContract({ ...gift, args: [world.registry, parseEther("1")] }));
  await run.runUntil(async () => (await world.read("getCycleInfo"))[0] === 2n);
});
