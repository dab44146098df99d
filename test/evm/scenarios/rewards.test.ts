// What a keeper does about a registry's fee token: its own rewards, and the wallets that pay the fees.
import { erc20Abi, parseEther } from "viem";
import { beforeAll, expect, test } from "vitest";
import { openRegistry } from "../../../clients/evm/index.ts";
import { wrappedCoinAbi } from "../../../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { deployContract, fundOwner, registerTask } from "../../../devnet/evm-registry.ts";
import { deployRegistry } from "../../../keeper/chains/evm/registry/deploy.ts";
import { sum } from "../../../keeper/core/bigints.ts";
import { compileSolidity } from "../../../scripts/solc.ts";
import { callOf } from "./registry-suite.ts";
import { startWorld } from "./world.ts";

const { Dollar } = compileSolidity(["test/cli/creators/Subjects.sol"]);
const RARELY = "0 0 29 2 *";
const TREASURY = "0x00000000000000000000000000000000000beef1";

let world;
beforeAll(async () => {
  world = await startWorld();
  return world.stop;
});

const tokensOf = (address, holder) =>
  world.owner.readContract({ address, abi: erc20Abi, functionName: "balanceOf", args: [holder] });
const write = (address, abi, functionName, ...args) =>
  world.owner.writeContract({ address, abi, functionName, args });

test("rewards count as earnings and are unwrapped, and the keeper's other tokens stay", async () => {
  const { owner } = world;
  const scene = await world.newScene();
  const deployed = await deployRegistry(owner, { config: { cycleDurationSecs: 40n } });
  await fundOwner(owner, deployed);
  await write(deployed.token, wrappedCoinAbi, "transfer", scene.address, 12_345n);
  await registerTask(owner, deployed.registry, {
    target: scene.target,
    call: callOf("work", 1),
    cron: RARELY,
  });
  const before = await owner.getBalance({ address: scene.address });

  const run = await scene.open({ settings: `registry = "${deployed.registry}"` });
  await run.runUntil(() => run.events("rewards_unwrapped").length > 0, { withinMs: 150_000 });
  const rewards = sum(run.events("chore_done").map(({ reward }) => BigInt(reward)));
  const { totals, funds } = run.keeper.report();
  expect([totals.earned, BigInt(run.events("rewards_unwrapped")[0].amount)]).toEqual([rewards, rewards]);
  expect(await tokensOf(deployed.token, scene.address)).toBe(12_345n);
  const after = await owner.getBalance({ address: scene.address });
  expect(after - before).toBe(totals.earned - totals.fees);
  expect(after).toBeGreaterThan(before);
  expect(funds.balance).toBe(after);
});

test("rewards in another token are no earnings, and the sweep moves them", async () => {
  const { owner } = world;
  const scene = await world.newScene();
  const token = await deployContract(owner, Dollar.bytecode);
  const config = {
    cycleDurationSecs: 20n,
    flatRegistrationFeeWei: 1_000n,
    automationBaseFeeWeiPerSec: 0n,
    congestionBaseFeeWeiPerSec: 0n,
  };
  const { registry: address } = await deployRegistry(owner, { token, config });
  const registry = await openRegistry({ client: owner, address });
  await (
    await registry.planRegister({
      call: { to: scene.target, data: callOf("work", 1) },
      cron: RARELY,
      runs: 1,
    })
  ).send();

  const sweep = `sweep = { to = "${TREASURY}", every = "30s", reserve = "1000 ETH", tokens = ["${token}"] }`;
  const run = await scene.open({ settings: `registry = "${address}"\n${sweep}` });
  await run.runUntil(() => run.events("sweep").length > 0, { withinMs: 100_000 });
  expect(run.events("sweep")).toMatchObject([{ token, amount: 1_000 }]);
  expect([await tokensOf(token, TREASURY), run.keeper.report().totals.earned]).toEqual([1_000n, 0n]);
  expect(run.events("rewards_unwrapped")).toEqual([]);
});

test("an alert comes before a fee runway ends, but not for a task that expires first", async () => {
  const { owner } = world;
  const scene = await world.newScene();
  const deployed = await deployRegistry(owner);
  await fundOwner(owner, deployed, parseEther("1"));
  const task = { target: scene.target, call: callOf("work", 1), cron: RARELY };
  const endless = await registerTask(owner, deployed.registry, task);
  await registerTask(owner, deployed.registry, { ...task, maxGas: 1_000n, lifeSecs: 36 * 3_600 });
  // The brief task takes one of these, which leaves the endless one three cycles.
  const registry = await openRegistry({ client: owner, address: deployed.registry });
  const { fees } = await registry.planRegister({
    call: { to: task.target, data: task.call },
    cron: RARELY,
    gas: 100_000n,
  });
  await write(deployed.token, erc20Abi, "approve", deployed.registry, 4n * fees.feePerCycle);
  expect((await registry.inspectTask(endless)).task.feeRunway).toEqual({ cycles: 3n, runsOut: true });

  const run = await scene.open({ settings: `registry = "${deployed.registry}"` });
  const alerts = () => run.events("alert").filter(({ kind }) => kind === "short_fee_runway");
  await run.runUntil(() => alerts().length > 0);
  expect(alerts()).toMatchObject([
    { task: `${endless}`, text: expect.stringMatching(/dropped in about 3d 23h, and lose its deposit/) },
  ]);

  await (await registry.planDeposit({ cycles: 30 })).send();
  world.clock.isHalted = true;
  await world.clock.sleep(3_600_000);
  world.clock.isHalted = false;
  await run.runUntil(() => alerts().length > 1, { withinMs: 130_000 });
  expect(alerts()[1]).toMatchObject({ task: `${endless}`, status: "recovered" });
});
