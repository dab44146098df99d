// The whole keeper with the shipped defaults, against refusals, wrong answers and a slow node.
import { numberToHex, parseEther, parseGwei } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { beforeAll, describe, expect, test } from "vitest";
import { startAnvil } from "../../../devnet/anvil.ts";
import { callNode } from "../../../devnet/call-node.ts";
import { FaultProxy } from "../../../devnet/fault-proxy.ts";
import { startGeth } from "../../../devnet/geth.ts";
import { GETH_POOL, limitPool } from "../../../devnet/profiles/pool.ts";
import { onCall, rewriteResult, rpcError, rpcResult } from "../../../devnet/rpc-faults.ts";
import { openKeeper } from "../../support/harness.ts";
import { miningClock } from "../support/mining-clock.ts";
import { SEND, transactionOf } from "../support/scene.ts";

const ON_GETH = process.env.EDGEKEEPER_TEST_EVM === "geth";
/** Adds one to the storage slot that the call's first argument names. */
const COUNTER = { address: "0x00000000000000000000000000000000000c0de5", code: "0x6004358054600101905500" };
const FUNDS = parseEther("100");
const keys = Array.from({ length: 24 }, generatePrivateKey);

let node;
let clock;
beforeAll(async () => {
  const addresses = keys.map(privateKeyToAddress);
  if (ON_GETH) {
    const funded = Object.fromEntries(addresses.map((address) => [address, { balance: FUNDS }]));
    node = await startGeth({ manualMining: true, accounts: { ...funded, [COUNTER.address]: COUNTER } });
  } else {
    node = await startAnvil({ manualMining: true });
    await callNode(node.url, "anvil_setCode", COUNTER.address, COUNTER.code);
    for (const address of addresses)
      await callNode(node.url, "anvil_setBalance", address, numberToHex(FUNDS));
  }
  clock = await miningClock(node);
  return node.stop;
});

let lastSlot = 0;
function job(more = "", every = "10s") {
  const slot = ++lastSlot;
  const table = `every = "${every}"\nto = "${COUNTER.address}"\ncall = "count(uint256)"\nargs = [${slot}]\n${more}`;
  const runs = async () =>
    Number(
      await callNode(
        node.url,
        "eth_getStorageAt",
        COUNTER.address,
        numberToHex(slot, { size: 32 }),
        "latest",
      ),
    );
  return { slot, table, runs };
}

/** Opens a keeper with a new key, two seconds after a ten-second tick. Blocks come `offsetSeconds` after each tick. */
async function open(jobs, { settings = "", rpc = [node.url], fetch = undefined, offsetSeconds = 0 } = {}) {
  await node.mine(10 * Math.ceil((clock.nowMs() + 1_000) / 10_000) + offsetSeconds);
  clock = await miningClock(node);
  await clock.sleep(2_200 - (clock.nowMs() % 10_000));
  const proxy = new FaultProxy(node.url);
  if (!ON_GETH) limitPool(proxy, GETH_POOL);
  const toml = [
    `[networks.net]\nchain = "evm"\nchain_id = ${node.chainId}\nrpc = ${JSON.stringify(rpc)}\nkey = "\${KEY}"\n${settings}`,
    ...Object.entries(jobs).map(([name, { table }]) => `[networks.net.jobs.${name}]\n${table}`),
  ].join("\n");
  return {
    proxy,
    ...openKeeper({ toml, variables: { KEY: keys.pop() }, clock, fetch: fetch ?? proxy.fetch }),
  };
}

const isOf =
  ({ slot }) =>
  (call) =>
    transactionOf(call).data?.endsWith(numberToHex(slot, { size: 32 }).slice(2));
const DEAR = 'min_tip = "300 gwei"';

test.each([
  ["the node's fee cap", "gas_limit = 5000000", DEAR, undefined, /exceeds the configured cap/],
  ["words that no client is known to use", "", "", rpcError(-32603, "computer says no"), /computer says no/],
])(
  "a job that is refused for %s fails alone, and the other loses no tick",
  async (_, more, settings, fault, reason) => {
    const [big, small] = [job(more), job()];
    const { keeper, proxy, runFor, events } = await open({ big, small }, { settings });
    if (fault) onCall(proxy, SEND, fault, { when: isOf(big) });
    await runFor(14_000);
    expect(events("execute_failed")[0].reason).toMatch(
      new RegExp(`^the node refused it: .*${reason.source}`),
    );
    expect(keeper.task("big").reason).toMatch(reason);
    await runFor(33_000);
    expect([await big.runs(), await small.runs()]).toEqual([0, 4]);
  },
);

test("a bid that is over the node's fee cap is lowered, if the market's price is under it", async () => {
  const big = job("gas_limit = 5000000");
  const { proxy, runFor, events } = await open({ big });
  const dearer = rewriteResult((block) => ({ ...block, baseFeePerGas: numberToHex(parseGwei("150")) }));
  onCall(proxy, "eth_getBlockByNumber", dearer);
  await runFor(27_000);
  expect([await big.runs(), events("send_refused").length, events("execute_failed")]).toEqual([2, 1, []]);
});

test("a price over max_gas_price fails no job, even if it is over the node's fee cap too", async () => {
  const big = job("gas_limit = 5000000");
  const { proxy, runFor, events } = await open({ big }, { settings: 'max_gas_price = "190 gwei"' });
  const refusal = rpcError(-32000, "tx fee (1.63 ether) exceeds the configured cap (1.00 ether)");
  onCall(proxy, SEND, refusal, { times: 1 });
  await runFor(17_000);
  expect(events("send_refused")).toHaveLength(1);
  const failures = events("execute_failed").length;
  const spike = rewriteResult((block) => ({ ...block, baseFeePerGas: numberToHex(parseGwei("900")) }));
  onCall(proxy, "eth_getBlockByNumber", spike);
  await runFor(20_000);
  expect(events("execute_failed")).toHaveLength(failures);
  expect(events("deferred").at(-1).reason).toContain("max_gas_price");
});

test("a call that one node refuses and another mines runs once", async () => {
  const twice = job("", "30s");
  const { proxy, runUntil, runFor, events } = await open({ twice });
  const passOn = async (_, forward) => {
    await forward();
    return { error: { code: -32000, message: "transaction type not supported" } };
  };
  onCall(proxy, SEND, passOn, { when: isOf(twice) });
  onCall(proxy, SEND, rpcResult("0x"), { when: (call) => !isOf(twice)(call) });
  await runUntil(() => events("cancelling").length > 0, { pollMs: 1_000 });
  await runFor(20_000);
  expect([await twice.runs(), events("executed").length]).toEqual([1, 1]);
});

test("a job whose period is the block time runs in every block", async () => {
  const eager = job("", "2s");
  const { runFor, events } = await open({ eager });
  await runFor(30_000);
  const blocks = events("executed").map(({ block }) => block);
  expect(blocks.length).toBeGreaterThanOrEqual(12);
  expect(blocks.at(-1) - blocks[0]).toBe(blocks.length - 1);
});

test("behind a first node that answers in 6 s, no tick is lost", async () => {
  const small = job();
  async function fetch(url, init) {
    if (url.includes("slow")) await clock.sleep(6_000);
    return globalThis.fetch(node.url, init);
  }
  const { runFor, requests } = await open({ small }, { rpc: [`${node.url}/slow`, node.url], fetch });
  await runFor(45_000);
  expect([await small.runs(), requests.filter((url) => url.includes("slow")).length]).toEqual([4, 1]);
});

const plus = (amount) => (quantity) => numberToHex(BigInt(quantity) + amount);
const inBlock = (field, change) => (block) => ({ ...block, [field]: change(block[field]) });

describe.each([0, 1])("with blocks %i s after each tick", (offsetSeconds) => {
  test.each([
    ["the nonce", "eth_getTransactionCount", plus(1_000n)],
    ["the height", "eth_getBlockByNumber", inBlock("number", plus(1_000_000n))],
    ["the time", "eth_getBlockByNumber", inBlock("timestamp", plus(86_400n))],
    ["the base fee", "eth_getBlockByNumber", inBlock("baseFeePerGas", plus(FUNDS))],
    ["the balance", "eth_getBalance", () => "0x0"],
  ])("one wrong answer about %s, just as a job is due, costs at most one tick", async (_, method, change) => {
    const small = job();
    const { proxy, keeper, runFor } = await open({ small }, { offsetSeconds });
    await runFor(7_000);
    const lie = onCall(proxy, method, rewriteResult(change), { times: 1 });
    await runFor(40_000);
    expect(await small.runs()).toBeGreaterThanOrEqual(3);
    expect([lie.hits, keeper.report().causes]).toEqual([1, []]);
  });
});

test.each([100n, 1_000_000n])(
  "a block job is back within a minute of a height overstated by %i",
  async (blocks) => {
    const eager = job("", "2 blocks");
    const { proxy, runFor } = await open({ eager });
    await runFor(5_000);
    const lie = onCall(proxy, "eth_getBlockByNumber", rewriteResult(inBlock("number", plus(blocks))), {
      times: 1,
    });
    await runFor(50_000);
    const before = await eager.runs();
    await runFor(12_000);
    expect([lie.hits, (await eager.runs()) - before]).toEqual([1, 3]);
  },
);
