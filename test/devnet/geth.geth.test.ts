import { parseGwei } from "viem";
import { describe, expect, onTestFinished, test } from "vitest";
import { deployCounter, mined, TICK, walletOn } from "../../devnet/evm-registry.ts";
import { startGeth } from "../../devnet/geth.ts";

const NOBODY = "0x00000000000000000000000000000000000000aa";

async function start(options) {
  const geth = await startGeth(options);
  onTestFinished(geth.stop);
  return { geth, wallet: walletOn(geth, geth.keys[0]) };
}

describe.each([
  ["on demand", {}],
  ["every second", { blockTimeSeconds: 1 }],
])("mining %s", (_, mining) => {
  test.each([
    [false, 43_000n, 50_000n],
    [true, 110_000n, 150_000n],
  ])("with Amsterdam %s, a call that fills a new slot takes %i to %i gas", async (amsterdam, min, max) => {
    const { wallet } = await start({ ...mining, amsterdam });
    const to = await deployCounter(wallet, 1n);
    const { gasUsed } = await mined(wallet, wallet.sendTransaction({ to, data: TICK }));
    expect(gasUsed).toBeGreaterThan(min);
    expect(gasUsed).toBeLessThan(max);
  });
});

test.each([false, true])("mines by hand at the time given, with Amsterdam %s", async (amsterdam) => {
  const accounts = { [NOBODY]: { balance: 5n, code: "0x00" } };
  const { geth, wallet } = await start({ manualMining: true, amsterdam, chainId: 8453, accounts });
  const hash = await wallet.sendTransaction({ to: NOBODY, value: 1n });
  expect(await wallet.getBalance({ address: NOBODY })).toBe(5n);
  await geth.mine(4_000_000_000);
  expect(await wallet.getBlock()).toMatchObject({ timestamp: 4_000_000_000n, transactions: [hash] });
  expect([await wallet.getChainId(), await wallet.getCode({ address: NOBODY })]).toEqual([8453, "0x00"]);
});

test("refuses a tip under the floor, and stops", async () => {
  const { geth, wallet } = await start({});
  await geth.setMinTip(parseGwei("1"));
  const cheap = { to: NOBODY, gas: 21_000n, maxPriorityFeePerGas: 1n, maxFeePerGas: parseGwei("5") };
  await expect(wallet.sendTransaction(cheap)).rejects.toThrow("minimum needed 1000000000");
  await geth.stop();
  await expect(fetch(geth.url)).rejects.toThrow("fetch failed");
});

test("says why geth did not start", async () => {
  await expect(startGeth({ args: ["--no-such-flag"] })).rejects.toThrow(/did not start.*no-such-flag/s);
});
