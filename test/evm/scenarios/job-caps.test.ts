// A job's own caps, on first bids and on replacements, and its totals against the chain's receipts.
import { parseGwei } from "viem";
import { expect, test } from "vitest";
import { onCall } from "../../../devnet/rpc-faults.ts";
import { SEND, swallow } from "../support/scene.ts";
import { useWorld } from "./world.ts";

const world = useWorld();
const TIP = 'min_tip = "10 gwei"';

test("a job's caps take the place of the network's, lower or higher, and its totals are the chain's", async () => {
  const scene = await world().newScene();
  for (const slot of [1, 2, 3, 4]) await scene.want(slot);
  const job = (slot, more) => scene.job("1m", "work(uint256)", [slot], more);
  const { keeper, runUntil, events } = await scene.open({
    settings: `${TIP}\nmax_fee = "0.00001 ETH"`,
    jobs: {
      plain: job(1),
      raised: job(2, 'max_fee = "1 ETH"\nvalue = "0.01 ETH"'),
      slow: job(3, 'max_fee = "1 ETH"\nmax_gas_price = "10 gwei"'),
      thrifty: job(4, 'max_fee = "1 ETH"\ndaily_spend = "0.00001 ETH"'),
    },
  });
  await runUntil(() => events("executed").length > 0, { withinMs: 150_000 });
  expect(await Promise.all([1, 2, 3, 4].map(scene.runs))).toEqual([0, 1, 0, 0]);
  expect(Object.fromEntries(events("deferred").map(({ job, reason }) => [job, reason]))).toEqual({
    plain: expect.stringContaining("max_fee is 0.00001 ETH"),
    slow: expect.stringContaining("max_gas_price is 10 gwei"),
    thrifty: expect.stringContaining("the job's daily_spend"),
  });

  const [entry] = keeper.history({ limit: 1, task: "raised" });
  const { gasUsed, effectiveGasPrice } = await world().owner.getTransactionReceipt({ hash: entry.txId });
  const [fee, value] = [gasUsed * effectiveGasPrice, 10n ** 16n];
  expect(entry).toMatchObject({ gas: gasUsed, fee, value });
  expect(keeper.days({ beforeMs: Date.UTC(3000, 0), limit: 1 })[0].jobs).toEqual(
    new Map([["raised", { executed: 1, failed: 0, fees: fee, value, gas: gasUsed }]]),
  );
});

test.each([['max_gas_price = "20 gwei"'], ['max_fee = "0.004 ETH"'], ['daily_spend = "0.004 ETH"']])(
  "replacements stop at a job's %s",
  async (cap) => {
    const scene = await world().newScene();
    await scene.want(1);
    const { runUntil, events } = await scene.open({
      settings: `${TIP}\nbump_after = "2s"`,
      jobs: { job: scene.job("1m", "work(uint256)", [1], `gas_limit = 200000\n${cap}`) },
    });
    onCall(scene.proxy, SEND, swallow, { times: 10 });
    await runUntil(() => events("executed").length > 0, { withinMs: 150_000 });
    const highest = scene.sends().at(-1).maxFeePerGas;
    expect(events("bumped").length).toBeGreaterThan(1);
    expect(highest).toBeLessThanOrEqual(parseGwei("20"));
    expect(highest).toBeGreaterThan(parseGwei("18"));
    expect(await scene.runs(1)).toBe(1);
  },
);
