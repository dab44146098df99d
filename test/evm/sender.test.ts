// The sender one step at a time, on an anvil that mines only when told to.
import { type Hex, keccak256, numberToHex, type PrivateKeyAccount, parseEther, parseGwei } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { afterAll, beforeEach, expect, test } from "vitest";
import { onCall, rewriteResult, rpcResult } from "../../devnet/rpc-faults.ts";
import { NodeFault } from "../../keeper/core/errors.ts";
import { MINUTE_MS } from "../../keeper/core/time.ts";
import { Rig } from "./support/rig.ts";
import { SEND, SUBJECT, startScene, transactionOf } from "./support/scene.ts";

const scene = await startScene({ args: ["--no-mining"] });
const { client, proxy } = scene;
afterAll(scene.stop);

const RECEIPT = "eth_getTransactionReceipt";
const COUNT = "eth_getTransactionCount";
const mine = (blocks = 1) => client.mine({ blocks });
const swallow = (call) => ({ result: keccak256(call.params[0]) });
const statuses = (rig) => rig.ended.map(({ status }) => status);

let slot = 0;
let key: Hex;
let account: PrivateKeyAccount;
beforeEach(async () => {
  slot += 1;
  key = generatePrivateKey();
  account = privateKeyToAccount(key);
  proxy.clear();
  proxy.takeRequests();
  await client.request({ method: "anvil_dropAllTransactions" });
  await client.setBalance({ address: account.address, value: parseEther("10") });
  await scene.setBaseFee(parseGwei("1"));
});

const options = (settings = "confirmations = 1", more = "") => {
  const job = `every = "1d"\nto = "${SUBJECT}"\ncall = "work(uint256)"\nargs = [${slot}]\n${more}`;
  return { settings, jobs: { job } };
};
const newRig = (settings?: string, more?: string) => new Rig({ key, proxy }, options(settings, more));
async function land(rig) {
  await rig.send();
  await mine();
  await rig.track();
}

test("a receipt gives the fee that the account paid, and the value apart", async () => {
  const rig = newRig(undefined, 'value = "0.25 ETH"');
  await land(rig);
  const [{ receipt }] = rig.ended;
  expect(receipt.value).toBe(parseEther("0.25"));
  expect(await client.getBalance(account)).toBe(parseEther("9.75") - receipt.fee);
});

test("a transaction that reverts in its block is dead, with its fee, and its nonce is spent", async () => {
  const rig = newRig();
  const held = onCall(proxy, SEND, swallow);
  await rig.send();
  await scene.write("refuse", slot, "too late");
  held.remove();
  await client.sendRawTransaction({ serializedTransaction: scene.sends()[0].raw });
  await mine();
  await rig.track();
  const fee = parseEther("10") - (await client.getBalance(account));
  expect(rig.ended).toMatchObject([{ status: "failed", fee, failure: { cause: "target" } }]);

  await scene.write("refuse", slot, "");
  expect((await rig.send())[0].signed.nonce).toBe(1);
});

test("a receipt is final only at its confirmations, and an unchanged flight is not reported", async () => {
  const rig = newRig("confirmations = 3");
  await land(rig);
  expect([...rig.flights.values()]).toMatchObject([{ mined: true }]);
  await mine();
  expect(await rig.track()).toEqual([]);
  await mine();
  await rig.track();
  expect(statuses(rig)).toEqual(["confirmed"]);
});

test("a prompt job is stored once, and settled by one receipt", async () => {
  const rig = newRig("confirmations = 2");
  await rig.send();
  await mine();
  expect([await rig.track(), rig.requests]).toEqual([[], 1]);
  await mine();
  await rig.track();
  expect([statuses(rig), rig.requests]).toEqual([["confirmed"], 2]);
});

test("a job that ticks in every block has its flight marked mined by the look that sees its block", async () => {
  const job = `every = "1s"\nto = "${SUBJECT}"\ncall = "work(uint256)"\nargs = [${slot}]`;
  const rig = new Rig({ key, proxy }, { settings: "confirmations = 2", jobs: { job } });
  await rig.send();
  await mine();
  rig.skip(1_000);
  await rig.track();
  expect([...rig.flights.values()]).toMatchObject([{ mined: true }]);
});

test.each([
  ["the head", 1, 0],
  ["the head's parent", 2, 0],
  ["an older block", 1, 5],
])("a receipt in %s has that block's own time", async (_, confirmations, unseenBlocks) => {
  const rig = newRig(`confirmations = ${confirmations}`);
  await rig.send();
  for (let blocks = 0; blocks < confirmations; blocks++) {
    await client.increaseTime({ seconds: 1 });
    await client.mine({ blocks: 1 + unseenBlocks, interval: 1 });
    await rig.track();
  }
  const [{ receipt }] = rig.ended;
  const { timestamp } = await client.getBlock({ blockNumber: BigInt(receipt.height) });
  expect([receipt.timeMs, rig.requests]).toEqual([Number(timestamp) * 1_000, unseenBlocks > 0 ? 3 : 2]);
});

test.each([
  ["a public chain", { chainId: 8453 }, []],
  ["a public chain that is said to mine on demand", { chainId: 8453, setting: true }, ["confirmed"]],
  ["a local chain that is said not to", { chainId: 31337, setting: false }, []],
])("whether a minute with no block waives confirmations on %s", async (_, { chainId, setting }, ended) => {
  const rig = newRig("confirmations = 3");
  await land(rig);
  onCall(proxy, "eth_chainId", rpcResult(numberToHex(chainId)));
  const onDemand = setting === undefined ? "" : `mines_on_demand = ${setting}`;
  rig.configure({ key, proxy }, { ...options(`confirmations = 3\n${onDemand}`), chainId });
  rig.aheadMs = MINUTE_MS;
  await rig.track();
  expect(statuses(rig)).toEqual(ended);
});

test("on a local chain that has stopped making blocks, the last one becomes final", async () => {
  const rig = newRig("confirmations = 3");
  await land(rig);
  rig.aheadMs = MINUTE_MS;
  await rig.track();
  expect(statuses(rig)).toEqual(["confirmed"]);
});

test("a receipt from a block that the chain has left is not believed", async () => {
  const rig = newRig("confirmations = 3");
  const [flight] = await rig.send();
  await mine();
  onCall(proxy, RECEIPT, rpcResult(await client.request({ method: RECEIPT, params: flight.txIds })));
  await rig.track();
  await client.request({ method: "anvil_reorg", params: [1, []] });
  await mine(2);
  expect(await rig.track()).toMatchObject([{ status: "pending", resend: true, flight: { mined: false } }]);
});

test("a reorg past the confirmations leaves a gap, which a no-op fills", async () => {
  const rig = newRig();
  await land(rig);
  await client.request({ method: "anvil_reorg", params: [1, []] });
  await rig.send();
  rig.aheadMs = 31_000;
  await rig.track();
  await mine();
  await rig.track();
  expect(
    rig.ended.slice(1).map(({ status, flight }) => [status, flight.signed.nonce, flight.occurrences.length]),
  ).toEqual([
    ["confirmed", 0, 0],
    ["confirmed", 1, 1],
  ]);
});

test("a gap wider than max_in_flight is filled too", async () => {
  const rig = newRig("confirmations = 1\nmax_in_flight = 1");
  await land(rig);
  await land(rig);
  await client.request({ method: "anvil_reorg", params: [2, []] });
  await rig.send();
  rig.aheadMs = 31_000;
  await rig.track();
  await mine();
  expect(await client.getTransactionCount(account)).toBe(3);
});

test("a call that is mined in place of its no-op has landed", async () => {
  const rig = newRig();
  await rig.send();
  onCall(proxy, SEND, swallow);
  await rig.track(() => false);
  await mine();
  await rig.track(() => false);
  expect(rig.ended).toMatchObject([
    { status: "confirmed", receipt: { txId: keccak256(scene.sends()[0].raw) } },
  ]);
});

test("a call that the balance no longer covers gives its nonce to a no-op", async () => {
  const rig = newRig(undefined, 'value = "5 ETH"');
  onCall(proxy, SEND, swallow, { times: 1 });
  await rig.send();
  await client.setBalance({ address: account.address, value: parseEther("1") });
  await mine();
  rig.aheadMs = 31_000;
  await rig.track();
  await mine();
  await rig.track();
  expect([statuses(rig), await client.getTransactionCount(account)]).toEqual([["failed"], 1]);
});

test("with no cap set, the price of a transaction that is never mined stops rising", async () => {
  const rig = newRig();
  onCall(proxy, SEND, swallow);
  await rig.send();
  for (let bumps = 0; bumps < 20; bumps++) {
    rig.aheadMs += MINUTE_MS;
    await rig.track();
  }
  const caps = scene.sends().map((send) => send.maxFeePerGas);
  expect(caps.at(-1)).toBeGreaterThan(caps[0] * 6n);
  expect(caps.at(-1)).toBeLessThanOrEqual(caps[0] * 8n);
});

test("a bump that daily_spend has no room for is not signed", async () => {
  const rig = newRig();
  const [flight] = await rig.send();
  rig.affords = () => false;
  rig.aheadMs = MINUTE_MS;
  expect(await rig.track()).toMatchObject([{ resend: true, flight: { txIds: flight.txIds } }]);
});

test("a node that overstates the nonce moves nothing and convicts nobody", async () => {
  const rig = newRig();
  await land(rig);
  onCall(proxy, COUNT, rpcResult("0xf4240"));
  await rig.open().sender.checkKey();
  const [flight] = await rig.send();
  for (let looks = 0; looks < 3; looks++) await rig.track();
  await mine();
  await rig.track();
  expect([flight.signed.nonce, statuses(rig), rig.pauses]).toEqual([1, ["confirmed", "confirmed"], []]);
});

test("a key used elsewhere between two ticks pauses jobs before the second one runs", async () => {
  const rig = newRig();
  await land(rig);
  await client.sendTransaction({ account, to: account.address });
  await mine();
  await land(rig);
  await rig.track();
  expect(rig.pauses).toEqual([expect.stringContaining("nonce 1 of")]);
  expect(await scene.runs(slot)).toBe(1);
  expect((await rig.send())[0].signed.nonce).toBe(2);
});

test("a key used elsewhere is noticed with nothing in flight, and not by merely reading the head", async () => {
  const rig = newRig();
  await land(rig);
  await mine(5);
  const hash = await client.sendTransaction({ account, to: account.address });
  await mine(5);
  const chain = rig.open();
  await chain.clock.head();
  expect(rig.pauses).toEqual([]);
  await chain.sender.checkKey();
  expect(rig.pauses).toEqual([expect.stringContaining(hash)]);
  expect((await rig.send())[0].signed.nonce).toBe(2);
});

test("the transaction that took a nonce is found among many blocks, and named", async () => {
  const rig = newRig();
  onCall(proxy, SEND, swallow);
  await rig.send();
  await mine(17);
  const hash = await client.sendTransaction({ account, to: account.address });
  await mine(25);
  await rig.track();
  expect(rig.pauses).toEqual([expect.stringContaining(hash)]);
});

test("a flight that is in a block and never gets a receipt ends as done", async () => {
  const rig = newRig();
  onCall(proxy, RECEIPT, rpcResult(null));
  await land(rig);
  rig.aheadMs = 14 * MINUTE_MS;
  expect(await rig.track()).toEqual([]);
  rig.aheadMs = 16 * MINUTE_MS;
  await rig.track();
  expect([statuses(rig), rig.pauses]).toEqual([["confirmed"], []]);
});

test("a failed lookup is not a missing receipt, yet its flight ends in time", async () => {
  const rig = newRig();
  onCall(proxy, RECEIPT, rpcResult({ status: "perhaps" }));
  await expect(land(rig)).rejects.toThrow("a malformed reply");
  for (const minutes of [16, 32]) {
    rig.aheadMs = minutes * MINUTE_MS;
    await rig.track();
  }
  expect([statuses(rig), rig.pauses, scene.sends().length]).toEqual([["confirmed"], [], 1]);
});

test("a flight whose nonce went to a transaction that no node can show ends, and pauses jobs", async () => {
  const rig = newRig();
  onCall(proxy, RECEIPT, rpcResult(null));
  onCall(proxy, "eth_getBlockByNumber", rpcResult(null), { when: ({ params }) => params[1] });
  await land(rig);
  expect(rig.pauses).toEqual([]);
  rig.aheadMs = 16 * MINUTE_MS;
  await rig.track();
  expect([statuses(rig), rig.pauses.length]).toEqual([["failed"], 1]);
});

test.each([
  ["overstated", "0x3e9"],
  ["understated", "0x0"],
])("a first nonce that is %s once is never signed", async (_, wrong) => {
  await client.setNonce({ address: account.address, nonce: 1 });
  const rig = newRig();
  onCall(proxy, COUNT, rpcResult(wrong), { times: 1 });
  await land(rig);
  expect([statuses(rig), scene.sends().map(({ nonce }) => nonce)]).toEqual([["confirmed"], [1]]);
});

test("a first nonce that is invented twice is replaced and given up within a minute", async () => {
  const rig = newRig();
  onCall(proxy, COUNT, rpcResult("0x3e8"), { times: 2 });
  await land(rig);
  rig.aheadMs = 31_000;
  await rig.track();
  await rig.track();
  await land(rig);
  expect([statuses(rig), await scene.runs(slot)]).toEqual([["failed", "confirmed"], 1]);
  expect(scene.sends().findLast(({ nonce }) => nonce === 1_000).data).toBeUndefined();
  expect(rig.ended[0].failure.cause).toBe("race");
});

test("an invented height stops the keeper only until the next block", async () => {
  const rig = newRig();
  const higher = (height) => numberToHex(Number(height) + 1_000_000);
  await rig.send();
  await mine();
  onCall(
    proxy,
    RECEIPT,
    rewriteResult((receipt) => ({ ...receipt, blockNumber: higher(receipt.blockNumber) })),
  );
  onCall(
    proxy,
    "eth_getBlockByNumber",
    rewriteResult((block) => ({ ...block, number: higher(block.number) })),
  );
  await rig.track();
  proxy.clear();
  await expect(rig.send()).rejects.toThrow(NodeFault);
  await client.increaseTime({ seconds: 1 });
  await mine();
  await land(rig);
  expect(statuses(rig)).toEqual(["confirmed", "confirmed"]);
});

test("after a change of key, old flights are settled or outwaited, and never resent", async () => {
  const rig = newRig();
  onCall(proxy, SEND, swallow, { when: (call) => transactionOf(call).nonce === 1 });
  await rig.send();
  await rig.send();
  await mine();
  rig.configure({ key: generatePrivateKey(), proxy }, options());
  await rig.track(() => false);
  rig.aheadMs = 16 * MINUTE_MS;
  await rig.track(() => false);
  expect([statuses(rig), scene.sends().length]).toEqual([["confirmed", "failed"], 2]);
});
