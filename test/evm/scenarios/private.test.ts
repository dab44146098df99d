// `send_rpc`, through a mock relay. After each test, the public node must have been sent none of the relay's bytes.
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { afterEach, beforeAll, describe, expect, test } from "vitest";
import { callNode } from "../../../devnet/call-node.ts";
import { answer } from "../../../devnet/fault-proxy.ts";
import { SEND, withoutMethods } from "../../../devnet/profiles/calls.ts";
import { MockRelay } from "../../../devnet/relay.ts";
import { callsOf, capBatch, onCall, rewriteResult, rpcError, rpcResult } from "../../../devnet/rpc-faults.ts";
import { callOf, registryWith } from "./registry-suite.ts";
import { startWorld, Target } from "./world.ts";

const TOKEN = "RelayToken0123456789";
/** An empty chain's base fee falls so fast that, without a tip to match it, a bid would soon be too high to raise. */
const STEADY_PRICE = { settings: 'min_tip = "2 gwei"' };
let world;
let scene;
let relays: MockRelay[] = [];
/** A test that removes `send_rpc` sets this, since the keeper may then sign a new call for the public node. */
let allowsPublicCalls;

beforeAll(async () => {
  world = await startWorld({ beforeBlock: () => Promise.all(relays.map((relay) => relay.build())) });
  return world.stop;
});

afterEach(() => {
  const sentPrivately = relays.flatMap(({ proxy }) => proxy.requests.flatMap(callsOf));
  const signed = sentPrivately
    .filter(({ method }) => method === SEND)
    .map(({ params }) => params[0].slice(2));
  const seenPublicly = scene.proxy.requests.map(({ body }) => body.toString()).join();
  expect(signed.filter((raw) => seenPublicly.includes(raw))).toEqual([]);
  if (!allowsPublicCalls) expect(scene.sends().filter((tx) => !isNoop(tx))).toEqual([]);
  expect(sentPrivately.filter(({ method }) => method !== SEND && method !== "eth_chainId")).toEqual([]);
});

const isNoop = ({ to, data, value }) => to === scene.address.toLowerCase() && data === "0x" && !value;
const work = (slot, more = "", every = "1m") => scene.job(every, "work(uint256)", [slot], more);
const isWork = (slot) => (transaction) => transaction.data === callOf("work", slot);

async function newScene(relayCount = 1) {
  relays = [];
  allowsPublicCalls = false;
  scene = await world.newScene();
  relays = Array.from({ length: relayCount }, () => new MockRelay(world.node.url));
  return relays;
}

/** The keeper has two public nodes, so that it has one to turn to. Each relay is at a path of its own. */
function optionsFor(jobs, { settings = "", isPrivate = true } = {}) {
  const urls = relays.map((_, index) => `${world.node.url}/relay${index}/${TOKEN}`);
  const fetch = (url, init) => (relays[urls.indexOf(url)] ?? scene).proxy.fetch(world.node.url, init);
  const sendRpc = isPrivate ? `send_rpc = ${JSON.stringify(urls)}` : "";
  return {
    jobs,
    settings: `${sendRpc}\n${settings}`,
    rpc: [world.node.url, `${world.node.url}/second`],
    fetch,
  };
}

/** Opens the keeper, and runs it until just after the next minute's tick. */
async function open(jobs, options = {}) {
  for (const relay of relays) relay.open();
  const run = await scene.open(optionsFor(jobs, options));
  await run.runFor(58_500);
  return run;
}

const blamed = (run) => run.events("node_fault").map(({ node }) => node);

test("jobs, a registry and the sweep all go through the relay, and each call is sent once", async () => {
  const [relay] = await newScene();
  const registry = await registryWith(world, scene, [{ call: callOf("work", 2), cron: "* * * * *" }]);
  const treasury = privateKeyToAccount(generatePrivateKey()).address;
  const sweep = `sweep = { to = "${treasury}", above = "1 ETH", reserve = "50 ETH" }`;
  const run = await open({ swap: work(1) }, { settings: `${registry.settings}\n${sweep}` });
  await run.runFor(20_000);
  expect([await scene.runs(1), (await scene.runs(2)) > 0, run.events("sweep").length], run.log()).toEqual([
    1,
    true,
    1,
  ]);
  expect([relay.taken.filter(isWork(1)).length, scene.sends(), run.keeper.report().causes]).toEqual([
    1,
    [],
    [],
  ]);
});

describe("a call that the relay holds unseen", () => {
  test("is not resent in each block, is bumped only to the relay, and blames no node", async () => {
    const [relay] = await newScene();
    relay.treats = () => "hold";
    const run = await open({ swap: work(1) }, STEADY_PRICE);
    await run.runFor(25_000);
    expect(relay.taken).toHaveLength(1);
    await run.runFor(15_000);
    const [first, bumped] = relay.taken;
    expect([relay.taken.length, bumped.maxFeePerGas > first.maxFeePerGas]).toEqual([2, true]);
    relay.treats = () => "include";
    await run.runFor(8_000);
    expect([await scene.runs(1), run.events("executed").length, blamed(run)], run.log()).toEqual([1, 1, []]);
  });

  test("is sent again each bump_after once it is at its cap", async () => {
    const [relay] = await newScene();
    relay.treats = () => "hold";
    const settings = 'min_tip = "50 gwei"\nmax_gas_price = "52 gwei"\nbump_after = "10s"';
    const run = await open({ swap: work(1) }, { settings });
    await run.runFor(28_000);
    expect(relay.taken.map(({ raw }) => raw)).toEqual(Array(3).fill(relay.taken[0].raw));
  });

  test("stays private through a restart, and runs once", async () => {
    const [relay] = await newScene();
    relay.treats = () => "hold";
    const jobs = { swap: work(1) };
    const run = scene.reopen(await open(jobs, STEADY_PRICE), optionsFor(jobs, STEADY_PRICE));
    await run.runFor(36_000);
    expect(run.events("bumped")).toHaveLength(1);
    relay.treats = () => "include";
    await run.runFor(8_000);
    expect([await scene.runs(1), relay.taken.length], run.log()).toEqual([1, 2]);
  });

  test("gives its nonce to a no-op when send_rpc is removed, and its run is then signed anew", async () => {
    const [relay] = await newScene();
    relay.treats = () => "hold";
    allowsPublicCalls = true;
    const jobs = { swap: work(1) };
    const run = scene.reopen(await open(jobs), optionsFor(jobs, { isPrivate: false }));
    await run.runFor(20_000);
    relay.treats = () => "include";
    await run.runFor(6_000);
    const byNonce = new Map(scene.sends().map((tx) => [tx.nonce, isNoop(tx)]));
    expect([[...byNonce.values()], await scene.runs(1), relay.taken.length], run.log()).toEqual([
      [true, false],
      1,
      1,
    ]);
  });

  test("runs once if the relay mines it in place of its no-op", async () => {
    const [relay] = await newScene();
    relay.treats = () => "hold";
    onCall(scene.proxy, SEND, rpcResult("0x"));
    const run = await open({ swap: work(1, 'grace = "10s"') });
    await run.runUntil(() => run.events("cancelling").length > 0, { pollMs: 1_000 });
    relay.treats = () => "include";
    await run.runFor(10_000);
    expect([await scene.runs(1), run.events("executed").length, run.keeper.report().flights]).toEqual([
      1, 1, 0,
    ]);
  });

  test("is no sign of a stranger when a node overstates the nonce", async () => {
    const [relay] = await newScene();
    const run = await open({ swap: work(1, "", "30s") });
    await run.runFor(20_000);
    relay.treats = () => "hold";
    const lie = onCall(
      scene.proxy,
      "eth_getTransactionCount",
      rewriteResult((count) => `0x${(Number(count) + 1).toString(16)}`),
    );
    await run.runFor(24_000);
    lie.remove();
    relay.treats = () => "include";
    await run.runFor(8_000);
    expect([await scene.runs(1), run.keeper.report().causes], run.log()).toEqual([3, []]);
  });
});

describe("a call that the relay drops", () => {
  test.each([true, false])(
    "frees its nonce when its run expires, and later calls follow (the relay keeps early nonces: %s)",
    async (keepsEarlyNonces) => {
      const [relay] = await newScene();
      Object.assign(relay, { keepsEarlyNonces, treats: (tx) => (isWork(1)(tx) ? "drop" : "include") });
      const run = await open({ a: work(1, 'grace = "40s"'), b: work(2), c: work(3) });
      await run.runFor(38_000);
      expect([scene.sends(), await scene.runs(2), relay.taken.filter(isWork(2)).length]).toEqual([[], 0, 1]);
      await run.runFor(19_000);
      expect([await Promise.all([1, 2, 3].map(scene.runs)), blamed(run)], run.log()).toEqual([[0, 1, 1], []]);
      expect(run.events("missed")).toMatchObject([{ job: "a", reason: expect.stringMatching("send_rpc") }]);
    },
  );

  test("because it has come to revert costs a no-op, and then fails in the contract's words", async () => {
    const [relay] = await newScene();
    relay.treats = () => "hold";
    const run = await open({ swap: scene.job("1m", "workWhileOpen(uint256)", [1], 'grace = "20s"') });
    await world.owner.writeContract({ address: scene.target, abi: Target.abi, functionName: "close" });
    relay.treats = () => "include";
    await run.runFor(64_000);
    const nonce = Number(await callNode(world.node.url, "eth_getTransactionCount", scene.address, "latest"));
    expect([nonce, await scene.runs(1), run.keeper.task("swap").reason]).toEqual([
      1,
      0,
      expect.stringMatching("closed"),
    ]);
  });

  test("holds its nonce for five minutes at most, though its run never expires", async () => {
    const [relay] = await newScene();
    relay.treats = () => "drop";
    const run = await open({ swap: work(1, "catch_up = true") }, { settings: "max_in_flight = 1" });
    await run.runFor(295_000);
    expect(scene.sends()).toEqual([]);
    await run.runUntil(() => scene.sends().length > 0, { withinMs: 25_000, pollMs: 1_000 });
    expect(run.keeper.task("swap")).toMatchObject({
      failures: 1,
      reason: expect.stringMatching("did not get it mined"),
    });
    relay.treats = () => "include";
    await run.runUntil(async () => (await scene.runs(1)) > 0, { withinMs: 20_000, pollMs: 2_000 });
  });

  test("goes to the next relay, which then gets later calls first", async () => {
    const [first, second] = await newScene(2);
    first.treats = () => "drop";
    const run = await open({ swap: work(1) });
    await run.runFor(70_000);
    expect([await scene.runs(1), first.taken.length, second.taken.length], run.log()).toEqual([2, 1, 2]);
    expect(blamed(run)).toEqual(["relay 1"]);
  });
});

describe("a relay that fails", () => {
  test("is named by health, and no nonce is spent until it is back", async () => {
    const [relay] = await newScene();
    const outage = relay.proxy.add(answer(502, `no upstream for /${TOKEN}`));
    const run = await open({ swap: work(1) });
    await run.runFor(70_000);
    expect(run.keeper.report().causes).toMatchObject([
      {
        text: expect.stringMatching(/^No relay has answered.*relay 1: HTTP 502/),
        fix: expect.stringMatching("send_rpc"),
      },
    ]);
    expect([scene.sends(), run.keeper.report().flights, run.keeper.task("swap").failures]).toEqual([
      [],
      0,
      0,
    ]);
    expect(run.events("node_fault")[0].reason).not.toContain(TOKEN);
    outage.remove();
    await run.runFor(40_000);
    expect([await scene.runs(1), run.keeper.report().causes], run.log()).toEqual([1, []]);
  });

  test("on sends alone gets the same bytes again, and its echo of them is kept out of the log", async () => {
    const [relay] = await newScene();
    const when = ({ body }) => body.includes(SEND);
    relay.proxy.add(({ body }) => new Response(`cannot handle ${body}`, { status: 500 }), { when, times: 3 });
    const run = await open({ swap: work(1) });
    await run.runFor(10_000);
    const reasons = run.logs.map(({ reason }) => reason).join();
    expect([await scene.runs(1), relay.taken.length], run.log()).toEqual([1, 1]);
    expect(reasons).toContain("cannot handle");
    expect(reasons).not.toContain(relay.taken[0].raw.slice(0, 40));
  });

  test("to take a call, and is then removed, leaves those bytes unsent", async () => {
    const [relay] = await newScene();
    relay.proxy.add(answer(502, "down"), { when: ({ body }) => body.includes(SEND) });
    allowsPublicCalls = true;
    const jobs = { swap: work(1) };
    const run = scene.reopen(await open(jobs), optionsFor(jobs, { isPrivate: false }));
    await run.runFor(40_000);
    expect([isNoop(scene.sends()[0]), await scene.runs(1)], run.log()).toEqual([true, 1]);
  });

  test("after taking a call does not keep the no-op from freeing its nonce", async () => {
    const [relay] = await newScene();
    let isDown = false;
    relay.proxy.add(answer(502, "down"), { when: () => isDown });
    relay.treats = () => "drop";
    const run = await open({ swap: work(1, 'grace = "40s"') });
    isDown = true;
    await run.runFor(57_000);
    expect([scene.sends().length > 0, run.keeper.report().flights], run.log()).toEqual([true, 0]);
  });

  test("gives way to the next relay", async () => {
    const [first, second] = await newScene(2);
    first.proxy.add(answer(503, "down"));
    await (await open({ swap: work(1) })).runFor(6_000);
    expect([await scene.runs(1), second.taken.length]).toEqual([1, 1]);
  });

  test("by refusing a call fails that job in its words", async () => {
    const [relay] = await newScene();
    onCall(relay.proxy, SEND, rpcError(-32000, "address is on a blocklist"));
    const run = await open({ swap: work(1) });
    expect(run.events("execute_failed")[0].reason).toBe("the relay refused it: address is on a blocklist");
  });

  test("by serving another chain is sent nothing", async () => {
    const [relay] = await newScene();
    onCall(relay.proxy, "eth_chainId", rpcResult("0x1"));
    const run = await open({ swap: work(1) });
    expect(relay.taken).toEqual([]);
    expect(run.keeper.report().causes).toMatchObject([{ text: expect.stringMatching("Correct send_rpc") }]);
  });
});

test.each([
  ["has no eth_chainId", (proxy) => withoutMethods(proxy, "eth_chainId")],
  ["takes no batch", (proxy) => proxy.add(capBatch(1))],
  [
    "answers a batch with a bare 400",
    (proxy) => proxy.add(answer(400, ""), { when: (request) => callsOf(request).length > 1 }),
  ],
])("a relay that %s is served, and the nodes' batches stay whole", async (_, addFault) => {
  const [relay] = await newScene();
  addFault(relay.proxy);
  const run = await open({ a: work(1), b: work(1), c: work(1) });
  const earlier = scene.proxy.requests.length;
  await run.runFor(10_000);
  expect(await scene.runs(1), run.log()).toBe(3);
  expect(scene.proxy.requests.slice(earlier).some((request) => callsOf(request).length > 3)).toBe(true);
});

test("a public call that is in flight when send_rpc is added is resent only to the relay", async () => {
  const [relay] = await newScene();
  const jobs = { swap: work(1) };
  onCall(scene.proxy, SEND, rpcResult("0x"));
  const before = await open(jobs, { isPrivate: false });
  expect(scene.sends()).not.toEqual([]);
  scene.proxy.takeRequests();
  await scene.reopen(before, optionsFor(jobs)).runFor(10_000);
  expect([await scene.runs(1), relay.taken.length]).toEqual([1, 1]);
});
