// What the pool refuses after simulation has passed. geth refuses these itself, and anvil through a proxy.
import { parseEther, parseGwei } from "viem";
import { describe, expect, test } from "vitest";
import { GETH_POOL, limitPool } from "../../../devnet/profiles/pool.ts";
import { expectOnlyItFails, withGasLimit } from "./expectations.ts";
import { callOf, registryWith } from "./registry-suite.ts";
import { ON_GETH, useWorld } from "./world.ts";

describe("geth's pool", () => {
  const getWorld = useWorld();
  async function newScene(options = {}) {
    const scene = await getWorld().newScene(options);
    if (!ON_GETH) limitPool(scene.proxy, GETH_POOL);
    return scene;
  }

  test("a gas limit over the chain's cap fails that job alone", async () => {
    const scene = await newScene();
    await expectOnlyItFails(scene, { job: withGasLimit(scene, 16_900_000), reason: /16,?777,?216/ });
  });

  test("a fee over the node's cap fails that job alone", async () => {
    const scene = await newScene();
    const settings =
      'min_tip = "300 gwei"\nmax_gas_price = "1000 gwei"\nmax_fee = "10 ETH"\ndaily_spend = "50 ETH"';
    await expectOnlyItFails(scene, { settings, job: withGasLimit(scene, 5_000_000), reason: /cap/ });
  });

  test("a registry's batches are sized under the node's fee cap", async () => {
    const scene = await newScene();
    const task = (slot) => ({ call: callOf("work", slot), when: callOf("isAfter", 0), maxGas: 6_000_000n });
    const registry = await registryWith(getWorld(), scene, [1, 2, 3].map(task));
    limitPool(scene.proxy, { feeCapWei: parseEther("0.4") });
    const run = await scene.open({
      settings: `${registry.settings}\nmin_tip = "50 gwei"\nmax_fee = "10 ETH"`,
    });
    const allRan = async () => (await Promise.all([1, 2, 3].map(scene.runs))).every((runs) => runs >= 2);
    await run.runUntil(allRan, { withinMs: 120_000, pollMs: 10_000 });
  });

  // These are last, since geth keeps the floor.
  test("a tip floor is learnt from the refusal", async () => {
    const scene = await newScene();
    const minTipWei = parseGwei("7");
    await (ON_GETH ? getWorld().node.setMinTip(minTipWei) : limitPool(scene.proxy, { minTipWei }));
    const run = await scene.open({ jobs: { small: scene.job("10s", "work(uint256)", [1]) } });
    await run.runFor(47_000);
    expect(await scene.runs(1), run.log()).toBe(4);
  });

  test("a refused call is raised to the floor, though later nonces hold the rest of the balance", async () => {
    const scene = await newScene({ funds: parseEther("0.002") });
    const minTipWei = parseGwei("9");
    await (ON_GETH ? getWorld().node.setMinTip(minTipWei) : limitPool(scene.proxy, { minTipWei }));
    const jobs = Array.from({ length: 30 }, (_, index) => [
      `job${index}`,
      scene.job("30s", "work(uint256)", [1]),
    ]);
    const run = await scene.open({ settings: 'min_tip = "2 gwei"', jobs: Object.fromEntries(jobs) });
    await run.runFor(45_000);
    expect(await scene.runs(1), run.log()).toBeGreaterThan(0);
  });
});

describe("a full pool, which keeps 16 transactions of one account", () => {
  const getWorld = useWorld({ gethFlags: ["--txpool.globalslots", "16", "--txpool.globalqueue", "1"] });

  test("takes more work than that in turn", async () => {
    const scene = await getWorld().newScene();
    if (!ON_GETH) limitPool(scene.proxy, { accountSlots: 16 });
    const jobs = Array.from({ length: 20 }, (_, index) => [
      `job${index}`,
      scene.job("30s", "work(uint256)", [1]),
    ]);
    const run = await scene.open({ jobs: Object.fromEntries(jobs) });
    await run.runFor(50_000);
    expect([await scene.runs(1), run.events("execute_failed")], run.log()).toEqual([20, []]);
    expect(scene.sends().length).toBeGreaterThan(20);
  });
});
