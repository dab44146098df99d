// A profile that imitated nothing would let every scenario pass, so each is shown to differ from anvil.
import { numberToHex, parseGwei } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { describe, expect, onTestFinished, test } from "vitest";
import { startAnvil } from "../../devnet/anvil.ts";
import { deployContract, walletOn } from "../../devnet/evm-registry.ts";
import { FaultProxy } from "../../devnet/fault-proxy.ts";
import { PROFILES } from "../../devnet/profiles/index.ts";
import { meter, shed } from "../../devnet/profiles/metered.ts";
import { limitPool } from "../../devnet/profiles/pool.ts";
import * as quirks from "../../devnet/profiles/quirks.ts";
import { fakeClock } from "../support/fake-clock.ts";

/** Runtime code that returns `block.number`, that reverts with no data, that loops for ever, and that logs. */
const CODE = { number: "435f5260205ff3", reverts: "5f5ffd", loops: "5b5f56", logs: "5f5fa0" };
const NOBODY = "0x00000000000000000000000000000000000000aa";

const post = (proxy, body) =>
  proxy.fetch("http://node", { method: "POST", headers: JSON_TYPE, body: JSON.stringify(body) });
const JSON_TYPE = { "content-type": "application/json" };
const batchOf = (size) =>
  Array.from({ length: size }, (_, id) => ({ jsonrpc: "2.0", id, method: "eth_chainId" }));

async function start(profile = { apply() {} }) {
  const anvil = await startAnvil();
  onTestFinished(anvil.stop);
  const wallet = walletOn(anvil, anvil.keys[0]);
  const at = {};
  for (const [name, code] of Object.entries(CODE)) {
    at[name] = await deployContract(wallet, `0x7f${code.padEnd(64, "0")}5f5260205ff3`);
  }
  const proxy = new FaultProxy(anvil.url);
  const clock = fakeClock();
  await profile.apply(proxy, { url: anvil.url, clock });
  const ask = async (method, ...params) =>
    (await post(proxy, { jsonrpc: "2.0", id: 1, method, params })).json();
  const fees = { maxFeePerGas: parseGwei("200"), maxPriorityFeePerGas: parseGwei("30") };
  const send = async (changes = {}) => {
    const transaction = { chainId: anvil.chainId, to: NOBODY, gas: 500_000n, ...fees, ...changes };
    return ask(
      "eth_sendRawTransaction",
      await privateKeyToAccount(anvil.keys[1]).signTransaction(transaction),
    );
  };
  const receiptOf = async ({ result: hash }) => {
    await wallet.waitForTransactionReceipt({ hash });
    return (await ask("eth_getTransactionReceipt", hash)).result;
  };
  return { anvil, proxy, clock, at, ask, send, receiptOf };
}

describe("chains", () => {
  test("Arbitrum shares block numbers, adds data gas, limits size and sequences sends", async () => {
    const { anvil, clock, at, ask, send, receiptOf } = await start(PROFILES.arbitrum);
    const numbers = [];
    for (const seconds of [4_000_000_008, 4_000_000_018, 4_000_000_020]) {
      await PROFILES.arbitrum.beforeBlock(anvil.url, seconds);
      await anvil.mine(seconds);
      numbers.push(
        Number((await ask("eth_call", { to: at.number }, "latest", {}, { number: "0x99" })).result),
      );
    }
    expect(numbers).toEqual([333_333_334, 333_333_334, 333_333_335]);
    expect(Number((await ask("eth_estimateGas", { to: NOBODY })).result)).toBe(221_000);
    expect((await send({ gas: 100_000n })).error.message).toBe("intrinsic gas too low");
    expect((await send({ data: `0x${"00".repeat(95_000)}` })).error.message).toMatch(/^oversized data/);
    const sentAtMs = clock.nowMs();
    expect(await receiptOf(await send())).toMatchObject({ gasUsed: numberToHex(221_000) });
    expect(clock.nowMs() - sentAtMs).toBe(250);
  });

  test("Monad reports the limit as used, and its refusals as internal errors", async () => {
    const { at, ask, send, receiptOf } = await start(PROFILES.monad);
    const simulation = { blockStateCalls: [{ calls: [{ to: NOBODY, gas: "0x1000000" }] }] };
    expect((await ask("eth_simulateV1", simulation, "latest")).result[0].calls[0].gasUsed).toBe("0x1000000");
    expect(await receiptOf(await send())).toMatchObject({ gasUsed: numberToHex(500_000) });
    expect((await send({ gas: 400_000n })).error).toEqual({ code: -32603, message: "nonce too low" });
    const { error } = await ask("eth_call", { to: at.loops, gas: "0x10000" }, "latest");
    expect(error).toEqual({ code: -32603, message: "out of gas" });
  });

  test("Polygon has a fee cap, and a tip floor above the tip that it suggests", async () => {
    const { ask, send } = await start(PROFILES.polygon);
    const tip = BigInt((await ask("eth_maxPriorityFeePerGas")).result);
    expect((await send({ maxPriorityFeePerGas: tip })).error.message).toMatch(/minimum needed 25000000000$/);
    expect((await send({ gas: 8_150_000n })).error.message).toBe(
      "tx fee (1.63 ether) exceeds the configured cap (1.00 ether)",
    );
  });

  test("Frontier reports a bare revert as an internal error", async () => {
    const { at, ask } = await start(PROFILES.frontier);
    const message = "VM Exception while processing transaction: revert";
    expect((await ask("eth_call", { to: at.reverts }, "latest")).error).toEqual({
      code: -32603,
      message,
      data: "0x",
    });
  });

  test("Besu has its own codes for too little money and too much gas", async () => {
    const { send } = await start(PROFILES.besu);
    expect((await send({ value: 10n ** 30n })).error.code).toBe(-32004);
    expect((await send({ gas: 16_900_000n })).error.code).toBe(-32005);
  });
});

test("each single fault changes the call that it is about", async () => {
  const { proxy, at, ask, send, receiptOf } = await start();
  const under = async (rule, asking) => {
    const reply = await asking();
    rule.remove();
    return reply.error?.message ?? reply.result ?? reply.status;
  };
  const estimate = () => ask("eth_estimateGas", { to: NOBODY }, "latest");
  const past = () => ask("eth_getCode", at.logs, "0x0");
  expect(await under(quirks.estimateTakesNoBlock(proxy), estimate)).toMatch("too many arguments");
  expect(await under(quirks.batchCapAsRateLimit(proxy), () => post(proxy, batchOf(4)))).toBe(400);
  expect(await under(quirks.laggingBackend(proxy), past)).toBe("header not found");
  expect(await under(quirks.onlyLatest(proxy, "refused"), past)).toMatch("only the latest");
  expect(await under(quirks.onlyLatest(proxy, "ignored"), past)).toMatch(CODE.logs);
  expect(await under(quirks.quoteFreeGas(proxy), () => ask("eth_gasPrice"))).toBe("0x0");
  expect(await under(limitPool(proxy, { accountSlots: 16 }), () => send({ nonce: 16 }))).toBe(
    "txpool is full",
  );

  for (const nonce of [0, 1]) await receiptOf(await send({ to: at.logs, nonce }));
  const logs = () => ask("eth_getLogs", { fromBlock: "0x0" });
  expect(await under(quirks.capLogRange(proxy, 5), logs)).toMatch("5 block range");
  expect(await under(quirks.capLogResults(proxy, 1), logs)).toMatch("more than 1 results");
  expect(await under(quirks.laggingLogs(proxy), logs)).toHaveLength(1);
});

describe("a metered provider", () => {
  const echo = async (request) => {
    const calls = request.method === "POST" ? await request.json() : [];
    return Response.json(calls.map(({ id }) => ({ id, result: "0x1" })));
  };
  const throttled = { code: -32005, message: "Too Many Requests" };

  test.each([
    [false, { jsonrpc: "2.0", id: 2, error: throttled }],
    [true, throttled],
  ])("counts each call of a batch, and refuses the rest inside a 200 (bare: %s)", async (bare, refusal) => {
    const [proxy, clock] = [new FaultProxy(echo), fakeClock()];
    const counts = meter(proxy, { callsPerSecond: 2, bare, clock });
    const reply = await post(proxy, batchOf(3));
    expect([reply.status, (await reply.json())[2]]).toEqual([200, refusal]);
    clock.jump(999);
    await post(proxy, batchOf(2));
    clock.jump(1);
    await post(proxy, batchOf(2));
    expect(counts).toMatchObject({ served: 4, refused: 3 });
  });

  test("refuses other requests by status, and stays closed for its Retry-After", async () => {
    const [proxy, clock] = [new FaultProxy(echo), fakeClock()];
    const counts = meter(proxy, { callsPerSecond: 1, retryAfterSeconds: 3, clock });
    const replies = [];
    for (const ms of [0, 0, 2_000, 1_000]) {
      clock.jump(ms);
      replies.push(await proxy.fetch("http://node/v2/status"));
    }
    expect(replies.map(({ status }) => status)).toEqual([200, 429, 429, 200]);
    expect([replies[1].headers.get("retry-after"), counts.early]).toEqual(["3", 1]);
  });

  test("sheds its share of requests", async () => {
    const proxy = new FaultProxy(echo);
    shed(proxy);
    for (let sent = 0; sent < 100; sent++) await proxy.fetch("http://node/v2/status");
    expect(proxy.requests.filter(({ status }) => status === 403)).toHaveLength(9);
  });
});
