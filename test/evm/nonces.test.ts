// How keepers lose, repeat and skip nonces in the field.
import { keccak256, numberToHex } from "viem";
import { expect } from "vitest";
import { answer, loseReply } from "../../devnet/fault-proxy.ts";
import { callsOf, onCall, rpcResult } from "../../devnet/rpc-faults.ts";
import { SEND, slots, swallow, transactionOf, whenWanted } from "./support/scene.ts";
import { scenario } from "./support/stage.ts";

const RECEIPT = "eth_getTransactionReceipt";
const noncesOf = (sends) => [...new Set(sends.map((send) => send.nonce))].sort((a, b) => a - b);

scenario(
  "E1: a call that reverts in simulation takes no nonce from the next",
  { jobs: { broken: whenWanted(2), ...slots(1) } },
  async (net) => {
    await net.write("refuse", 2, "not today");
    await net.write("want", 1, 2);
    await net.waitFor("execute_failed", { job: "broken" });
    await net.expectEachRanOnce(1);
    expect(noncesOf(net.sends())).toEqual([0]);
  },
);

scenario(
  "E2: one send of several never reaches the node, and is sent again",
  { jobs: slots(3) },
  async (net) => {
    const lost = onCall(net.proxy, SEND, swallow, {
      when: (call) => transactionOf(call).nonce === 1,
      times: 1,
    });
    await net.write("want", 1, 3);
    await net.expectEachRanOnce(3);
    expect([lost.hits, net.signed(), await net.nonce()]).toEqual([1, 3, 3]);
  },
);

scenario(
  "E3: an outage bounds the work in flight, which is resent lowest first",
  { settings: "max_in_flight = 3", jobs: slots(7) },
  async (net) => {
    const sendsIn = (request) =>
      callsOf(request)
        .filter(({ method }) => method === SEND)
        .map(transactionOf);
    const outage = net.proxy.add(answer(503), { when: (request) => sendsIn(request).length > 0 });
    await net.write("want", 1, 7);
    await net.until(() => outage.hits >= 4);
    expect(noncesOf(net.sends())).toEqual([0, 1, 2]);
    outage.remove();
    await net.expectEachRanOnce(7);
    for (const sends of net.proxy.requests.map(sendsIn))
      expect(sends.map(({ nonce }) => nonce)).toEqual(noncesOf(sends));
  },
);

scenario(
  "E4: a nonce that is no longer wanted goes to a no-op, which frees the next",
  { jobs: { brief: whenWanted(2, { more: 'grace = "4s"' }), ...slots(1) } },
  async (net) => {
    const isCall = (send) => send.nonce === 0 && send.data !== undefined;
    const lost = onCall(net.proxy, SEND, swallow, { when: (call) => isCall(transactionOf(call)) });
    await net.write("want", 2, 2);
    await net.until(() => lost.hits > 0);
    await net.write("refuse", 2, "too late");
    await net.write("want", 1, 1);
    await net.expectEachRanOnce(1);
    const { tx_id } = await net.waitFor("cancelling", { nonce: 0 });
    const noop = await net.client.getTransactionReceipt({ hash: tx_id });
    expect([noop.to, noop.gasUsed, await net.runs(2)]).toEqual([net.address.toLowerCase(), 21_000n, 0]);
  },
);

scenario(
  "E6: after a lost reply the same bytes go again, and `already known` is no failure",
  {},
  async (net) => {
    const stopMiningAndLose = async (call, forward) => {
      net.clock.isHalted = true;
      return loseReply()(call, forward);
    };
    onCall(net.proxy, SEND, stopMiningAndLose, { times: 1 });
    await net.write("want", 1, 1);
    await net.until(() => net.sends().length >= 3);
    net.clock.isHalted = false;
    await net.expectEachRanOnce(1);
    expect([net.signed(), net.logged("send_refused"), net.logged("execute_failed")]).toEqual([1, [], []]);
  },
);

scenario("E7: the original is mined as its bump goes out", { settings: 'bump_after = "2s"' }, async (net) => {
  onCall(net.proxy, SEND, async (call, forward) => {
    const [{ raw }] = net.sends();
    if (call.params[0] === raw) return swallow(call);
    await forward({ params: [raw] });
    return { error: { code: -32000, message: "nonce too low" } };
  });
  await net.write("want", 1, 1);
  await net.expectEachRanOnce(1);
  expect(net.signed()).toBeGreaterThan(1);
  expect(net.logged("executed")[0].tx_id).toBe(keccak256(net.sends()[0].raw));
  expect(net.logged("alert", { kind: "paused" })).toEqual([]);
});

scenario("E8: a used nonce with no receipt is neither failed nor redone", {}, async (net) => {
  const unindexed = onCall(net.proxy, RECEIPT, rpcResult(null));
  await net.write("want", 1, 1);
  await net.until(() => net.runs(1));
  const hits = unindexed.hits;
  await net.until(() => unindexed.hits > hits + 3);
  expect(net.keeper.task("job1")).toMatchObject({ state: "sending", failures: 0 });
  unindexed.remove();
  await net.expectEachRanOnce(1);
  expect([net.signed(), net.logged("alert", { kind: "paused" })]).toEqual([1, []]);
});

scenario("E9: a lagging node's old state and old nonce are not believed", {}, async (net) => {
  await net.write("want", 1, 1);
  const { block } = await net.waitFor("executed");
  const past = (param) => (param === "latest" || param === "pending" ? numberToHex(block - 1) : param);
  const lag = (call, forward) => forward({ params: call.params.map(past) });
  const oldState = onCall(net.proxy, ["eth_getBlockByNumber", "eth_call"], lag);
  onCall(net.proxy, "eth_getTransactionCount", lag);
  await net.waitFor("node_fault", {}, 2);
  expect(net.logged("node_fault")[0].reason).toContain(`behind block ${block}`);
  expect(net.signed()).toBe(1);

  oldState.remove();
  await net.write("want", 1, 1);
  await net.waitFor("executed", {}, 2);
  expect([await net.runs(1), await net.nonce()]).toEqual([2, 2]);
});

scenario(
  "E15: a reorg removes the receipt, and the same bytes go again",
  { settings: "confirmations = 4" },
  async (net) => {
    const reorg = async (_call, forward) => {
      const outcome = await forward();
      if (!outcome.result) return outcome;
      const depth = Number(await net.client.getBlockNumber()) - Number(outcome.result.blockNumber) + 1;
      await net.client.request({ method: "anvil_reorg", params: [depth, []] });
      reorgs.remove();
      return outcome;
    };
    const reorgs = onCall(net.proxy, RECEIPT, reorg);
    await net.write("want", 1, 1);
    await net.expectEachRanOnce(1);
    expect(net.sends().length).toBeGreaterThan(1);
    expect(net.signed()).toBe(1);
  },
);

scenario("E23: what a full pool evicts is sent again", { jobs: slots(12) }, async (net) => {
  let evicted = 0;
  onCall(net.proxy, SEND, async (call, forward) => {
    if (transactionOf(call).nonce < (await net.nonce()) + 4) return forward();
    evicted += 1;
    return swallow(call);
  });
  await net.write("want", 1, 12);
  await net.expectEachRanOnce(12);
  expect(evicted).toBeGreaterThan(0);
  expect(await net.nonce()).toBe(12);
});
