import { concat, zeroAddress } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { startAnvil } from "../../devnet/anvil.ts";
import { dataGasOf } from "../../devnet/profiles/arbitrum.ts";
import { rewriteSimulatedGas } from "../../devnet/profiles/calls.ts";
import { FREE_GAS_FLAGS, quoteFreeGas } from "../../devnet/profiles/quirks.ts";
import { onCall, rewriteResult } from "../../devnet/rpc-faults.ts";
import { deployTarget, openSimulator } from "./simulator.ts";
import { PASSES, simulationSuite } from "./suite.ts";

const anvil = await startAnvil();
const call = await deployTarget(anvil);
afterAll(() => anvil.stop());

simulationSuite(anvil, call);

const NOBODY = privateKeyToAddress(generatePrivateKey());
const withBytes = (count) => ({
  ...call("ping"),
  data: concat([call("ping").data, `0x${"00".repeat(count)}`]),
});

describe.each([
  ["Monad", 143],
  ["a chain that is not in the table", 987_654],
])("%s, which reports the gas limit as used,", (_, chainId) => {
  const open = () => {
    const simulator = openSimulator(anvil, { chainId });
    rewriteSimulatedGas(simulator.proxy, (_used, { gas }) => BigInt(gas));
    return simulator;
  };

  test("gets a limit a fifth over the estimate", async () => {
    const { gas } = await open().simulate(call("ping"));
    expect(gas).toBeGreaterThan(25_000n);
    expect(gas).toBeLessThan(27_000n);
  });

  test("still refuses an address with no code", async () => {
    expect((await open().simulate({ ...call("ping"), to: NOBODY })).reason).toContain("no contract at");
  });
});

describe("on Arbitrum", () => {
  const open = () => {
    const simulator = openSimulator(anvil, { chainId: 42161 });
    const withData = (gas, { params }) => `0x${(BigInt(gas) + dataGasOf(params[0])).toString(16)}`;
    onCall(simulator.proxy, "eth_estimateGas", rewriteResult(withData));
    return simulator;
  };

  test("a call and a plain transfer have gas for their data, with a margin", async () => {
    for (const each of [call("ping"), { to: NOBODY, data: "0x", value: 1n }]) {
      expect((await open().simulate(each)).gas).toBeGreaterThan(((21_000n + dataGasOf(each)) * 6n) / 5n);
    }
  });

  test("an address with no code is refused", async () => {
    expect((await open().simulate({ ...call("ping"), to: NOBODY })).reason).toContain("no contract at");
  });

  test("a transaction over 95,000 bytes is refused, which other chains take", async () => {
    expect(await openSimulator(anvil, { chainId: 42161 }).simulate(withBytes(95_000))).toMatchObject({
      cause: "task",
      reason: expect.stringContaining("Arbitrum One takes no transaction over 95000 bytes"),
    });
    expect(await openSimulator(anvil).simulate(withBytes(95_000))).toMatchObject(PASSES);
  });
});

test("a gas_limit over a known chain's cap is refused, and an unknown chain's node is left to say", async () => {
  const large = call("ping", [], { gasLimit: 16_900_000n });
  expect(await openSimulator(anvil, { chainId: 1 }).simulate(large)).toMatchObject({
    cause: "task",
    reason: expect.stringContaining("over the 16777216 that Ethereum allows"),
  });
  expect(await openSimulator(anvil, { chainId: 143 }).simulate(large)).toMatchObject({ gas: 16_900_000n });
  expect(await openSimulator(anvil).simulate(large)).toMatchObject({ gas: 16_900_000n });
});

test("a precompile has no code and is called, but the zero address is not", async () => {
  const { simulate } = openSimulator(anvil);
  expect(await simulate({ ...call("ping"), to: zeroAddress.replace(/0$/, "2") })).toMatchObject(PASSES);
  expect((await simulate({ ...call("ping"), to: zeroAddress })).reason).toContain("no contract at");
});

test("an empty account can work where gas is free, and only there", async () => {
  const free = await startAnvil({ args: FREE_GAS_FLAGS });
  onTestFinished(() => free.stop());
  const key = generatePrivateKey();
  const { proxy, balance, simulate } = openSimulator(free, { key });
  quoteFreeGas(proxy);
  expect(await balance()).toEqual({ balance: 0n, spendable: 0n, isGasFree: true });
  expect(await simulate({ to: NOBODY, data: "0x", value: 0n })).toMatchObject({ fees: { cap: 0n } });
  expect((await openSimulator(anvil, { key }).balance()).isGasFree).toBeUndefined();
});
