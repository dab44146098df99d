// The keeper in workerd, on anvil, held to the registry's rules by arithmetic of the test's own.
import { erc20Abi, parseEther } from "viem";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { min, sum } from "../../keeper/core/bigints.ts";
import { startKeeper } from "../support/keeper.ts";
import { CYCLE_MS, registryToml, Subject, World } from "./world.ts";

const CYCLE_SECS = BigInt(CYCLE_MS / 1_000);

let world: World;
let config, terms;
beforeAll(async () => {
  world = await World.start();
  [config, terms] = await Promise.all([world.read("getConfig"), world.read("getKeeperTerms")]);
});
beforeEach(() => world.reset());
afterAll(() => world.anvil.stop());

async function keeperWith(key) {
  const toml = registryToml(world.anvil, world.registry, "confirmations = 1");
  const keeper = await startKeeper({ toml, variables: { KEY: key } });
  onTestFinished(() => keeper.stop());
  return keeper;
}

const eventually = (holds) => vi.waitUntil(holds, { timeout: 60_000, interval: 20 });
const scan = (keeper) => keeper.post("/networks/local/scan");
const timeOf = async ({ blockNumber }) => (await world.admin.getBlock({ blockNumber })).timestamp;
const tokensOf = (address) =>
  world.admin.readContract({
    address: world.token,
    abi: erc20Abi,
    functionName: "balanceOf",
    args: [address],
  });

/** A task of 100,000 gas, in a registry with no congestion. */
function feeFor(secs) {
  const share = (secs * 100_000n * 10n ** 8n) / config.registryMaxGasCap;
  return (config.automationBaseFeeWeiPerSec * share) / 10n ** 8n;
}

/** What each run should have paid, from its block's base fee and its transaction's price. */
async function owedFor({ args, blockNumber, transactionHash }) {
  const { baseFeePerGas } = await world.admin.getBlock({ blockNumber });
  const { effectiveGasPrice } = await world.admin.getTransactionReceipt({ hash: transactionHash });
  const most = baseFeePerGas + terms.maxTipWei;
  return args.gasUsed * min(effectiveGasPrice, most) + (args.gasUsed * most) / 5n;
}

async function gasPaidBy(address, fromBlock) {
  let paid = 0n;
  for (let block = await world.admin.getBlockNumber({ cacheTime: 0 }); block > fromBlock; block--) {
    const receipts = await world.admin.getBlockReceipts({ blockNumber: block });
    const own = receipts.filter(({ from }) => from === address.toLowerCase());
    paid += sum(own.map(({ gasUsed, effectiveGasPrice }) => gasUsed * effectiveGasPrice));
  }
  return paid;
}

test("tasks live through cycles to expiry, cancellation and stop, and every balance follows the rules", async () => {
  const { alice, bob, me } = world;
  const expiring = await world.register({ lifeSecs: 2_100 });
  const cancelled = await world.register({ cron: "*/5 * * * *" }, bob);
  const stopped = await world.register({}, bob);
  const { expiryTime } = await world.read("getTaskDetails", [expiring]);
  const before = {
    block: await world.admin.getBlockNumber({ cacheTime: 0 }),
    coin: await world.admin.getBalance(me.account),
  };
  const keeper = await keeperWith(world.anvil.keys[4]);

  /**
   * Mines a block whenever the keeper has sent something, until the chain shows what is waited for. The leaps
   * in time teach the keeper that blocks are slow, so it is told when to look.
   */
  const mineUntil = (holds) =>
    eventually(async () => {
      if ((await world.pooled()) > 0) await world.act(() => world.node.mine({ blocks: 1 }));
      else await scan(keeper);
      return holds();
    });
  const liveThrough = async (cycle, tasks) => {
    await world.skip(CYCLE_MS);
    await mineUntil(async () => (await world.read("getCycleInfo"))[0] === cycle);
    const seen = (await world.events("TaskExecuted")).length;
    await mineUntil(async () => {
      const runs = (await world.events("TaskExecuted")).slice(tasks.includes(cancelled) ? 0 : seen);
      return tasks.every((task) => runs.some(({ args }) => args.taskIndex === task));
    });
  };

  await liveThrough(2n, [expiring, cancelled, stopped]);
  await liveThrough(3n, [expiring, stopped]);
  await world.write(bob, "cancelTasks", [[cancelled]]);
  const [, cycleStart] = await world.read("getCycleInfo");
  const stoppedAt = await timeOf(await world.write(bob, "stopTasks", [[stopped]]));
  await liveThrough(4n, [expiring]);
  const [, lastStart] = await world.read("getCycleInfo");
  await liveThrough(5n, []);
  await keeper.stop();
  await world.act(() => world.node.mine({ blocks: 1 }));
  expect(await world.read("totalTasks")).toBe(0n);

  const flatFee = config.flatRegistrationFeeWei;
  const alicePaid = flatFee + 2n * feeFor(CYCLE_SECS) + feeFor(expiryTime - lastStart);
  const bobPaid = 2n * flatFee + 4n * feeFor(CYCLE_SECS) - feeFor(cycleStart + CYCLE_SECS - stoppedAt) / 2n;
  expect(expiryTime - lastStart).toBeLessThan(CYCLE_SECS);
  expect(await tokensOf(alice.account.address)).toBe(parseEther("100") - alicePaid);
  expect(await tokensOf(bob.account.address)).toBe(parseEther("100") - bobPaid);
  const rewards = sum((await world.events("KeeperRewarded")).map(({ args }) => args.amount));
  expect((await tokensOf(world.registry)) + rewards).toBe(alicePaid + bobPaid);
  expect(await world.read("getTotalLockedBalance")).toBe(0n);

  const runs = await world.events("TaskExecuted");
  const owed = await Promise.all(runs.map(owedFor));
  for (const { account } of [alice, bob]) {
    const spent = sum(owed.filter((_, index) => runs[index].args.owner === account.address));
    expect((await world.read("getGasAccount", [account.address])).balance).toBe(parseEther("1") - spent);
  }
  expect(await world.admin.getBalance({ address: world.registry })).toBe(parseEther("2") - sum(owed));
  const gas = await gasPaidBy(me.account.address, before.block);
  // Some of the rewards may have been unwrapped.
  const held = (await world.admin.getBalance(me.account)) + (await tokensOf(me.account.address));
  expect(held).toBe(before.coin + sum(owed) + rewards - gas);
});

test("two keepers race for 50 ticks, and each tick runs once", { timeout: 240_000 }, async () => {
  await world.register({ cron: "* * * * *" });
  await world.nextCycle();
  await world.write(world.admin, "execute", [[0n]]);
  const keepers = await Promise.all([world.anvil.keys[3], world.anvil.keys[4]].map(keeperWith));
  const ticks = [];
  while (ticks.length < 50) {
    const { nextTick } = await world.read("getCronInfo", [0n]);
    ticks.push(nextTick);
    await world.act(async () => {
      const { timestamp } = await world.admin.getBlock();
      await world.node.setNextBlockTimestamp({ timestamp: nextTick > timestamp ? nextTick : timestamp + 1n });
      await world.node.mine({ blocks: 1 });
    });
    // No block is made until both have bid for the tick.
    const sent = keepers.map((keeper) => keeper.events.length);
    await Promise.all(keepers.map(scan));
    await Promise.all(
      keepers.map((keeper, index) => keeper.waitFor("sent", { tasks: ["0"] }, { since: sent[index] })),
    );
    await world.act(() => world.node.mine({ blocks: 1 }));
  }

  const [, ...runs] = await world.events("TaskExecuted");
  expect(runs.map(({ args }) => args.tick)).toEqual(ticks);
  expect(ticks.at(-1) - ticks[0]).toBe(49n * 60n);
  expect(
    await world.admin.readContract({ address: world.target, abi: Subject.abi, functionName: "runs" }),
  ).toBe(51n);
  const told = (name) => keepers.flatMap((keeper) => keeper.logged(name, { tasks: ["0"] })).length;
  await eventually(() => told("executed") === 50 && told("race_lost") === 50);
  for (const keeper of keepers) expect((await keeper.get("/check")).body.networks[0].failing).toEqual([]);
});
