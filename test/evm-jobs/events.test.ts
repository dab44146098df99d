import { numberToHex, stringify } from "viem";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { callNode } from "../../devnet/call-node.ts";
import { capLogRange, capLogResults, laggingLogs } from "../../devnet/profiles/quirks.ts";
import { onCall, rewriteResult, rpcError } from "../../devnet/rpc-faults.ts";
import { DAY_MS, MINUTE_MS } from "../../keeper/core/time.ts";
import { answered, answering, CONTRACTS, IS_GETH, newAddress, REQUESTED, startWorld } from "./world.ts";

const world = await startWorld();
const { clock, proxy } = world;
const upTo = (count) => Array.from({ length: count }, (_, id) => id);
/** Long enough for every block so far to be read a second time. */
const SECOND_READING_MS = 2 * MINUTE_MS + 10_000;
const healthOf = ({ keeper }) => stringify(keeper.report());

let oracle;
beforeEach(async () => {
  oracle = await world.deploy(CONTRACTS.Oracle);
});

test("each log after the job's start is answered once, in order, and not before its confirmations", async () => {
  await oracle.write("request", 99, 1);
  const keeper = await world.keeper({ job: answering(oracle) }, { settings: "confirmations = 3" });
  const { blockNumber } = await oracle.write("request", 0, 12);
  await keeper.executed(12);
  await keeper.runFor(SECOND_READING_MS);

  expect(await answered(oracle)).toEqual(upTo(12));
  const [first] = await oracle.logs("Answered");
  expect(first.blockNumber).toBe(blockNumber + 3n);
  expect(first.args.who).toBe(world.client.account.address);
});

test("one request serves every job, and each job gets only its own addresses and values", async () => {
  const [other, sink] = [await world.deploy(CONTRACTS.Oracle), await world.deploy(CONTRACTS.Oracle)];
  const user = world.client.account.address;
  const keeper = await world.keeper({
    some: answering(oracle, { on: "where = { id = [1, 3] }" }),
    nobody: answering(oracle, { on: `where = { who = "${newAddress()}" }` }),
    both: answering(sink, {
      address: `["${oracle.address}", "${other.address}"]`,
      on: `where = { 1 = "${user}" }`,
    }),
    shop: `on = { event = "Ordered(string indexed shop, (uint256 n, string text) order)", address = "${oracle.address}", where = { shop = "mill" } }
      to = "${other.address}"\ncall = "fill((uint256 id, string item))"\nargs = ["{event.order}"]`,
  });
  await oracle.write("request", 0, 4);
  await other.write("request", 4, 1);
  await oracle.write("order", "mill", { id: 2n ** 200n + 1n, item: "flour" });
  await oracle.write("order", "forge", { id: 1n, item: "nails" });
  await keeper.executed(8);
  proxy.takeRequests();
  await keeper.runFor(10_000);

  expect([await answered(oracle), await answered(sink)]).toEqual([[1, 3], upTo(5)]);
  expect(await other.read("last")).toEqual([2n ** 200n + 1n, "flour"]);
  expect(world.calls("eth_getLogs")).toHaveLength(5);
});

test("a job with from_block reads the past, and a changed filter goes on from where the old one stopped", async () => {
  await oracle.write("request", 99, 1);
  const { blockNumber } = await oracle.write("request", 0, 2);
  const on = `from_block = ${blockNumber}`;
  const before = await world.keeper({ job: answering(oracle, { on: `${on}, where = { id = 0 }` }) });
  await before.executed(1);
  await oracle.write("request", 2, 1);
  const after = await world.keeper({ job: answering(oracle, { on }) }, { sql: before.sql });
  await after.runFor(SECOND_READING_MS);
  expect(await answered(oracle)).toEqual([0, 2]);
});

const firstOnly = (count) => rewriteResult((logs) => logs.slice(0, count));
const withoutTimes = rewriteResult((logs) => logs.map(({ blockTimestamp: _, ...log }) => log));

describe("after days of downtime", () => {
  test.each([
    ["caps ranges", () => capLogRange(proxy, 5)],
    ["caps results below one block's", () => capLogResults(proxy, 2)],
    ["leaves the time out of its logs", () => onCall(proxy, "eth_getLogs", withoutTimes)],
  ])("every log is answered once, with a small queue and a provider that %s", async (_, applyFault) => {
    const jobs = { job: answering(oracle, { more: "max_queued = 5" }) };
    const { sql } = await world.keeper(jobs);
    for (const block of upTo(6)) {
      await oracle.write("request", 3 * block, 3);
      await clock.nextBlock();
    }
    clock.isHalted = true;
    await clock.sleep(3 * DAY_MS);
    clock.isHalted = false;
    await clock.nextBlock();

    applyFault();
    const keeper = await world.keeper(jobs, { sql });
    await keeper.executed(18);
    expect(await answered(oracle)).toEqual(upTo(18));
    expect(keeper.events("node_fault")).toEqual([]);
  });
});

test("a reply that is cut short at 1,000 logs, with no error, loses none", async () => {
  const keeper = await world.keeper({
    job: answering(oracle, { on: `where = { who = "${world.address}" }` }),
    last: answering(oracle, { on: "where = { id = 1001 }" }),
  });
  await oracle.write("request", 0, 998);
  await oracle.write("request", 998, 4);
  await clock.nextBlock();
  onCall(proxy, "eth_getLogs", firstOnly(1_000));
  await keeper.executed(1, 20_000);
  expect(await answered(oracle)).toEqual([1_001]);
});

test("a log that a lagging backend left out is found by the second reading", async () => {
  const keeper = await world.keeper({ job: answering(oracle) });
  const lag = laggingLogs(proxy, { blocks: 3 });
  await oracle.write("request", 0, 2);
  await keeper.runFor(20_000);
  expect(lag.hits).toBeGreaterThan(0);
  expect(await answered(oracle)).toEqual([]);

  await keeper.executed(2, SECOND_READING_MS);
  expect(await answered(oracle)).toEqual([0, 1]);
});

test("a log that a reorg removes before its confirmations is not answered", async () => {
  const keeper = await world.keeper({ job: answering(oracle) }, { settings: "confirmations = 4" });
  const fork = await callNode(world.node.url, IS_GETH ? "eth_blockNumber" : "evm_snapshot");
  const nonce = await world.client.getTransactionCount({ address: world.client.account.address });
  await oracle.write("request", 7, 1);
  await keeper.runFor(2_000);
  await callNode(world.node.url, IS_GETH ? "debug_setHead" : "evm_revert", fork);
  // The same nonce at a higher price keeps the first request out of the new chain.
  const replacing = { nonce, maxPriorityFeePerGas: 10n ** 10n, maxFeePerGas: 10n ** 11n };
  const request = {
    address: oracle.address,
    abi: CONTRACTS.Oracle.abi,
    functionName: "request",
    args: [8, 1],
  };
  // geth's pool learns of the new head a moment later.
  await world.mined(vi.waitFor(() => world.client.writeContract({ ...request, ...replacing }), 30_000));
  await keeper.executed(1);
  await keeper.runFor(10_000);
  expect(await answered(oracle)).toEqual([8]);
});

test("logs that cannot be decoded, and an event whose call reverts, hold up no other", async () => {
  const unindexed = answering(oracle).replace(REQUESTED, REQUESTED.replace(" indexed", ""));
  const keeper = await world.keeper({ job: answering(oracle), unindexed });
  await oracle.write("forge", 50, "0x01");
  await oracle.write("close", 0);
  await oracle.write("request", 0, 3);
  await keeper.executed(2);
  await keeper.runFor(SECOND_READING_MS);

  expect(await answered(oracle)).toEqual([1, 2]);
  const dropped = (job) =>
    keeper.logs.filter((line) => line.job === job && /cannot be read/.test(line.reason));
  expect(dropped("job")).toMatchObject([{ reason: expect.stringContaining("does not decode as Requested") }]);
  expect(dropped("unindexed")[0].reason).toContain("has 1 indexed parameters, and on.event has 0");
});

test("a block with more events than a queue holds is recorded, and costs no other job anything", async () => {
  const other = await world.deploy(CONTRACTS.Oracle);
  const keeper = await world.keeper({
    flooded: answering(oracle, { more: "max_queued = 4" }),
    calm: answering(other),
  });
  await oracle.write("request", 0, 10);
  await other.write("request", 0, 1);
  await keeper.executed(5);
  expect([await answered(oracle), await answered(other)]).toEqual([upTo(4), [0]]);
  expect(keeper.logs.filter(({ reason }) => /^6 events.*max_queued/.test(reason))).toHaveLength(1);
});

test("a block whose logs no node will return is recorded as missed, for the job that has them only", async () => {
  const other = await world.deploy(CONTRACTS.Oracle);
  const keeper = await world.keeper({ flooded: answering(oracle), calm: answering(other) });
  capLogResults(proxy, 5);
  onCall(proxy, "eth_getBlockReceipts", rpcError(-32601, "the method does not exist"));
  const nonce = await world.client.getTransactionCount({ address: world.client.account.address });
  const request = ({ address }, count, nonce) =>
    world.client.writeContract({
      address,
      abi: CONTRACTS.Oracle.abi,
      functionName: "request",
      args: [0, count],
      nonce,
    });
  await request(oracle, 10, nonce);
  const { blockNumber } = await world.mined(request(other, 1, nonce + 1));
  await keeper.runFor(SECOND_READING_MS);

  expect(await answered(other)).toEqual([0]);
  expect(
    keeper.logs.filter(({ reason }) => reason?.includes(`events of block ${blockNumber}`)),
  ).toMatchObject([{ job: "flooded" }]);
});

test("history that the node no longer has stalls only its own job, and health says so", async () => {
  const pruned = { when: ({ params }) => params[0].fromBlock === numberToHex(1) };
  onCall(proxy, "eth_getLogs", rpcError(4444, "pruned history unavailable"), pruned);
  const keeper = await world.keeper({
    live: answering(oracle),
    old: answering(oracle, { on: "from_block = 1, where = { id = 5 }" }),
  });
  await oracle.write("request", 0, 1);
  await keeper.executed(1, 20_000);
  await keeper.runFor(3 * MINUTE_MS);
  expect(healthOf(keeper)).toMatch(/from block 1 on have not been read.*pruned history/);
});

test("a node that overstates the head for a moment makes the keeper skip no block", async () => {
  const keeper = await world.keeper({ job: answering(oracle) });
  const ahead = rewriteResult((block) => ({ ...block, number: numberToHex(Number(block.number) + 500) }));
  onCall(proxy, "eth_getBlockByNumber", ahead, { times: 1 });
  onCall(proxy, "eth_getLogs", () => ({ result: [] }), { times: 1 });
  await keeper.runFor(6_000);
  await oracle.write("request", 0, 1);
  await keeper.executed(1, 2 * MINUTE_MS);
  expect(await answered(oracle)).toEqual([0]);
});

test("a job whose first look meets an overstated head answers what came after it, and nothing older", async () => {
  await oracle.write("request", 99, 1);
  let isLying = true;
  const ahead = rewriteResult((block) => ({ ...block, number: numberToHex(Number(block.number) + 500) }));
  onCall(proxy, "eth_getBlockByNumber", ahead, { when: ({ params }) => isLying && params[0] === "latest" });
  const keeper = await world.keeper({ job: answering(oracle) });
  await oracle.write("request", 0, 1);
  await keeper.runFor(6_000);
  isLying = false;
  await keeper.runFor(SECOND_READING_MS);
  expect(await answered(oracle)).toEqual([0]);
});

test("events_every spaces the looks", async () => {
  const keeper = await world.keeper({ job: answering(oracle) }, { settings: 'events_every = "20s"' });
  proxy.takeRequests();
  await oracle.write("request", 0, 1);
  await keeper.runFor(55_000);
  expect(await answered(oracle)).toEqual([0]);
  expect(world.calls("eth_getLogs").length).toBeLessThanOrEqual(3);
});

test("a condition is asked about each event", async () => {
  const more = 'when = { call = "isOpen(uint256)", args = ["{event.id}"] }';
  const keeper = await world.keeper({ job: answering(oracle, { more }) });
  await oracle.write("close", 1);
  await oracle.write("request", 0, 3);
  await keeper.executed(2);
  expect(await answered(oracle)).toEqual([0, 2]);
  expect(keeper.events("execute_failed")).toEqual([]);
});
