import { createClient, custom, numberToHex, pad, parseGwei } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { expect, test } from "vitest";
import { dailyFigures, leastCycleFee, settingsFor } from "../../keeper/chains/evm/registry/defaults.ts";
import { readMarket } from "../../keeper/chains/evm/registry/market.ts";

const marketAt = (gasPrice, dataFee = 0n) => ({ gasPrice, tip: gasPrice / 10n, dataFee });
const MARKET = marketAt(parseGwei("1"));

test.each(["0.01", "1", "30"])(
  "at %s gwei a keeper gains, and at three times that, with few tasks or many",
  (gwei) => {
    const price = parseGwei(gwei);
    const settings = settingsFor(marketAt(price, 50_000n * price));
    for (const times of [1n, 3n]) {
      const market = marketAt(times * price, times * 50_000n * price);
      for (const tasks of [1, 10, 400])
        expect(dailyFigures(settings, market, tasks).keeperProfit).toBeGreaterThan(0n);
    }
  },
);

test("a cycle costs the smallest task the same, whatever its length and the registry's size", () => {
  const usual = Number(leastCycleFee(settingsFor(MARKET).config));
  const { config } = settingsFor(MARKET, {
    config: { cycleDurationSecs: 600n, registryMaxGasCap: 7_000_000n },
  });
  expect(Number(leastCycleFee(config)) / usual).toBeCloseTo(1, 6);
});

test("fees that are given are kept, and the figures show the loss that they bring", () => {
  const config = { cycleDurationSecs: 600n, automationBaseFeeWeiPerSec: 1_714_530_600_000n };
  const { taskFees, keeperProfit } = dailyFigures(settingsFor(MARKET, { config }), MARKET);
  expect(taskFees).toBe(144n * 1_285_897_950_000n);
  expect(keeperProfit).toBeLessThan(0n);
});

/** A node whose base fee is 9 wei and whose gas price is 10, unless `answers` say otherwise. */
function marketOf(chainId, answers = {}) {
  const replies = {
    eth_chainId: numberToHex(chainId),
    eth_gasPrice: "0xa",
    eth_getBlockByNumber: { baseFeePerGas: "0x9" },
    eth_call: "0x",
    ...answers,
  };
  const transport = custom({ request: async ({ method }) => replies[method] });
  return readMarket(createClient({ account: privateKeyToAccount(pad("0x01")), transport }));
}

test("the market is what a keeper would pay, on each kind of chain", async () => {
  expect(await marketOf(1)).toEqual({ gasPrice: 10n, tip: 1n, dataFee: 0n });
  expect(await marketOf(56, { eth_getBlockByNumber: {} })).toEqual({ gasPrice: 10n, tip: 10n, dataFee: 0n });
  expect((await marketOf(137)).tip).toBe(parseGwei("25"));
  // The oracle quotes 128 bytes, and a transaction that runs one task has 228.
  expect((await marketOf(8453, { eth_call: pad(numberToHex(128 * 7)) })).dataFee).toBe(228n * 7n);
  expect((await marketOf(42161, { eth_estimateGas: numberToHex(21_500) })).dataFee).toBe(5_000n);
});
