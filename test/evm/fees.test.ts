// How keepers misprice, overspend and run short in the field.
import { encodeFunctionData, numberToHex, parseEther, parseGwei } from "viem";
import { expect } from "vitest";
import { onCall, rewriteResult, rpcResult } from "../../devnet/rpc-faults.ts";
import { CONTRACTS, SEND, SUBJECT, slots, swallow, transactionOf } from "./support/scene.ts";
import { scenario } from "./support/stage.ts";

const EAGER = 'bump_after = "1s"';
const refusal = (message: string) => ({ error: { code: -32000, message } });

scenario(
  "E10: each replacement raises the tip and the cap by a tenth, rounding up",
  { settings: EAGER },
  async (net) => {
    const pool = [];
    onCall(net.proxy, "eth_maxPriorityFeePerGas", rpcResult("0x3"));
    // geth's rule, which anvil does not have.
    onCall(net.proxy, SEND, (call, forward) => {
      const [held, offered] = [pool.at(-1), transactionOf(call)];
      if (held?.raw === offered.raw) return refusal("already known");
      const outbids = (fee) => offered[fee] * 10n >= held[fee] * 11n;
      if (held && !["maxFeePerGas", "maxPriorityFeePerGas"].every(outbids))
        return refusal("replacement transaction underpriced");
      return pool.push(offered) > 3 ? forward() : swallow(call);
    });
    await net.write("want", 1, 1);
    await net.expectEachRanOnce(1);
    expect(pool.slice(0, 4).map((send) => send.maxPriorityFeePerGas)).toEqual([3n, 4n, 5n, 6n]);
    expect(net.logged("send_refused")).toEqual([]);
  },
);

scenario(
  "E11: a transaction that is taken and never mined is bumped as it ages",
  { settings: EAGER },
  async (net) => {
    const isCheap = (send) => send.maxPriorityFeePerGas < parseGwei("1.4");
    onCall(net.proxy, SEND, swallow, { when: (call) => isCheap(transactionOf(call)) });
    await net.write("want", 1, 1);
    await net.expectEachRanOnce(1);
    expect(net.logged("bumped").length).toBeGreaterThanOrEqual(2);
    expect(await net.nonce()).toBe(1);
  },
);

scenario(
  "E12: a transaction dropped while fees pass the cap is rebroadcast at the cap",
  { settings: `${EAGER}\nmax_gas_price = "4 gwei"` },
  async (net) => {
    const spike = async (call) => {
      await net.setBaseFee(parseGwei("100000"));
      return swallow(call);
    };
    onCall(net.proxy, SEND, spike, { times: 1 });
    await net.write("want", 1, 1);
    await net.waitFor("send_refused", {}, 3);
    await net.setBaseFee(parseGwei("1"));
    await net.expectEachRanOnce(1);
    const caps = net.sends().map((send) => send.maxFeePerGas);
    expect([caps.at(-1), caps.every((cap) => cap <= parseGwei("4"))]).toEqual([parseGwei("4"), true]);
  },
);

scenario(
  "E13: funds for three of four send three, alert, and send the last on a top-up",
  { jobs: slots(4, { more: 'value = "3 ETH"' }) },
  async (net) => {
    await net.write("want", 1, 4);
    await net.waitFor("executed", {}, 3);
    await net.waitFor("alert", { kind: "low_balance", status: "problem" });
    expect(net.signed()).toBe(3);
    await net.client.setBalance({ address: net.address, value: parseEther("10") });
    await net.expectEachRanOnce(4);
    await net.waitFor("alert", { kind: "low_balance", status: "recovered" });
    expect(net.logged("execute_failed")).toEqual([]);
  },
);

scenario(
  "E14: a target that swallows an inner out-of-gas still does its work",
  { jobs: slots(1, { call: "swallow(uint256)" }) },
  async (net) => {
    const data = encodeFunctionData({ abi: CONTRACTS.Subject.abi, functionName: "swallow", args: [1] });
    const estimate = await net.client.estimateGas({ to: SUBJECT, data });
    await net.write("want", 1, 1);
    await net.expectEachRanOnce(1);
    const { gasUsed } = await net.client.getTransactionReceipt({ hash: net.logged("executed")[0].tx_id });
    expect(gasUsed).toBeGreaterThan(estimate * 2n);
  },
);

scenario(
  "E17: a rollup's data fee is booked, and reserved for the next transaction",
  { settings: 'daily_spend = "0.025 ETH"' },
  async (net) => {
    const l1Fee = parseEther("0.01");
    const addFee = rewriteResult((receipt) => receipt && { ...receipt, l1Fee: numberToHex(l1Fee) });
    onCall(net.proxy, "eth_getTransactionReceipt", addFee);
    await net.write("want", 1, 1);
    const executed = await net.waitFor("executed");
    const { gasUsed, effectiveGasPrice } = await net.client.getTransactionReceipt({ hash: executed.tx_id });
    expect(BigInt(executed.fee)).toBe(gasUsed * effectiveGasPrice + l1Fee);
    await net.write("want", 1, 1);
    await net.waitFor("alert", { kind: "spend_cap" });
    expect(net.signed()).toBe(1);
  },
);

for (const [base, baseFeePerGas] of [
  ["absent", undefined],
  ["zero", "0x0"],
]) {
  scenario(`E18: where the base fee is ${base}, pricing is legacy`, {}, async (net) => {
    onCall(
      net.proxy,
      "eth_getBlockByNumber",
      rewriteResult((block) => ({ ...block, baseFeePerGas })),
    );
    await net.write("want", 1, 1);
    await net.expectEachRanOnce(1);
    expect(net.sends()[0]).toMatchObject({ type: "legacy", chainId: 31337 });
  });
}

scenario("E18: min_tip meets a chain's floor", { settings: 'min_tip = "25 gwei"' }, async (net) => {
  const isCheap = (call) => transactionOf(call).maxPriorityFeePerGas < parseGwei("25");
  const floor = onCall(net.proxy, SEND, () => refusal("gas tip cap below minimum"), { when: isCheap });
  await net.write("want", 1, 1);
  await net.expectEachRanOnce(1);
  expect(floor.hits).toBe(0);
});

const TREASURY = "0x0000000000000000000000000000000000007ea5";
const sweep = `sweep = { to = "${TREASURY}", above = "20 ETH", reserve = "2 ETH" }\nalign_seconds = 1`;

scenario(
  "the sweep pays a wallet that is a contract, and leaves the reserve",
  { settings: sweep },
  async (net) => {
    await net.client.setCode({ address: TREASURY, bytecode: CONTRACTS.Wallet.deployedBytecode });
    await net.client.setBalance({ address: net.address, value: parseEther("30") });
    const { amount } = await net.waitFor("sweep");
    const [{ value }] = net.sends();
    expect([await net.client.getBalance({ address: TREASURY }), amount]).toEqual([value, Number(value)]);
    const left = await net.client.getBalance({ address: net.address });
    expect(left).toBeGreaterThanOrEqual(parseEther("2"));
    expect(left).toBeLessThan(parseEther("2.001"));
    await net.until(() => net.keeper.history({ limit: 10 }).some(({ outcome }) => outcome === "swept"));
  },
);
