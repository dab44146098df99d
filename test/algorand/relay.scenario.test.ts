// Landing in the due round. A real node must have timed rounds: one in dev mode has no pool.
import { describe, expect, test } from "vitest";
import { abiCall, generateAccount } from "../../devnet/algorand.ts";
import { answer } from "../../devnet/fault-proxy.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { startAlgod } from "../support/algod.ts";
import { relayScene } from "./support/relay-scene.ts";

const probe = await startAlgod();
const isDevMode = await probe.isDevMode();
await probe.stop();

describe.skipIf(isDevMode)("with timed rounds", () => {
  test("an upkeep lands in its due round where its fee pays for the relay, and the earnings are the chain's", async () => {
    const { chain, account, relayAddress, register, open, runsOf } = await relayScene();
    const upkeeps = await register({ fee: 10_000n }, { fee: 5_500n }, { fee: 5_499n }, { fee: 4_000n });
    const before = await chain.balance(account.address);
    const { logged, keeper } = open({ more: 'min_profit = "0.0005 ALGO"' });
    const executed = await logged("executed", 4);

    expect(await runsOf(upkeeps)).toMatchObject([
      { late: 0, feeSpent: 5_000n, feeCollected: 10_000n },
      { late: 0, feeSpent: 5_000n, feeCollected: 5_500n },
      { late: 1, feeSpent: 3_000n },
      { late: 1, feeSpent: 3_000n },
    ]);
    expect(executed.find(({ upkeep_id: id }) => id === 0)).toMatchObject({
      relayed: true,
      round: upkeeps[0].due,
      net: 5_000,
      next_due_round: upkeeps[0].due + 12,
    });
    const booked = sum(keeper.history({ limit: 99 }).map(({ earned, fee }) => earned - fee));
    expect(booked).toBe(8_999n);
    expect((await chain.balance(account.address)) - before).toBe(booked);
    expect(await chain.balance(relayAddress)).toBe(100_000n);
  });

  test("a rehearsal finds the references, opcodes and fees that a target needs", async () => {
    const { chain, app, awkward, register, open, runsOf } = await relayScene();
    const strangers = (count) => Array.from({ length: count }, () => generateAccount().address);
    const [asset] = await Promise.all([
      chain.createAsset(),
      chain.call(awkward, "create_box(uint64)void", 6_000),
    ]);
    await chain.reach(20);
    const needs = [
      [awkward, abiCall("touch_accounts(address[])void", strangers(4)), 5_000n],
      [awkward, abiCall("touch_accounts(address[])void", strangers(12)), 6_000n],
      [awkward, abiCall("read_holding(address,uint64)void", ...strangers(1), asset), 5_000n],
      [awkward, abiCall("read_local(address,uint64)void", ...strangers(1), app), 5_000n],
      [awkward, abiCall("read_box()void"), 5_000n],
      [awkward, abiCall("send_inners(uint64)void", 3), 8_000n],
      [awkward, abiCall("burn(uint64)void", 1_300), 5_000n],
      [awkward, abiCall("burn(uint64)void", 3_000), 8_000n],
      [app, abiCall("ensure_budget(uint64)void", 3_000), 8_000n],
      [app, abiCall("read_past_block()void"), 5_000n],
    ];
    const upkeeps = await register(...needs.map(([target, callArgs]) => ({ target, callArgs })));
    const { logged, events } = open();
    const executed = (await logged("executed", needs.length)).toSorted((a, b) => a.upkeep_id - b.upkeep_id);
    expect(events("relay_skipped")).toEqual([]);
    expect(await runsOf(upkeeps)).toMatchObject(needs.map(() => ({ late: 0 })));
    expect(executed.map((line) => BigInt(line.fee_paid))).toEqual(needs.map(([, , cost]) => cost));
  });

  test("what the relay cannot run goes as a plain execute, no later than without it and with no failure", async () => {
    const { awkward, register, open, runsOf } = await relayScene();
    const onParity = (parity) => ({
      target: awkward,
      callArgs: abiCall("only_on_parity(uint64)void", parity),
    });
    const costly = { target: awkward, callArgs: abiCall("send_inners(uint64)void", 2), fee: 6_000n };
    const upkeeps = await register(costly, onParity(0), onParity(1));
    // This one passes in the rounds on either side of its due round: in its rehearsal, and then no more until it is late.
    const dropped = upkeeps[1 + ((upkeeps[1].due + 1) % 2)];
    const { logged, events, keeper, runUntil } = open();
    await logged("executed");
    expect(await runsOf(upkeeps.slice(0, 1))).toMatchObject([{ late: 1, feeSpent: 5_000n }]);
    expect(keeper.task("0").failures).toBe(0);

    await runUntil(() => events("relay_skipped").length === 3);
    const skipped = (id) => events("relay_skipped").find((line) => line.upkeep_id === Number(id));
    expect(skipped(0)).toMatchObject({
      broadcast: false,
      reason: expect.stringContaining("costs 0.007 ALGO"),
    });
    expect(skipped(dropped.id)).toMatchObject({ broadcast: true, round: dropped.due - 1 });
    expect(sum(keeper.history({ limit: 99 }).map(({ fee }) => fee))).toBe(5_000n);
  });

  test("a rival's plain execute is refused, and a rival's relay call that came first costs nothing", async () => {
    const { chain, registry, account, register, open, runsOf } = await relayScene();
    const [rival, [ours]] = await Promise.all([chain.newAccount(), register({})]);
    const rivalRelay = await chain.deployRelay(rival);
    const { runUntil, logged, events } = open();
    await logged("sent");
    await runUntil(async () => (await chain.round()) >= ours.due - 1);
    const late = chain.submit([await chain.executeTransaction(registry, ours.id, rival)], rival);
    await expect(late).rejects.toThrow(/assert failed/);
    await logged("executed");
    expect(await runsOf([ours])).toMatchObject([{ late: 0, sender: account.address }]);

    const [theirs] = await register({});
    const before = await chain.balance(account.address);
    const second = open();
    await second.keeper.tick();
    await chain.reach(theirs.due - 2);
    await chain.submit([await chain.relayTransaction(rivalRelay, registry, theirs.id, rival)], rival);
    await second.logged("race_lost");
    await chain.reach(theirs.due + 1);
    expect(await runsOf([theirs])).toMatchObject([{ late: 0, sender: rival.address }]);
    expect(await chain.balance(account.address)).toBe(before);
    expect([...events("execute_failed"), ...second.events("execute_failed")]).toEqual([]);
  });

  test("a bonus goes to a relay that has opted in, and one that only the keeper can take is not given up", async () => {
    const { chain, registry, account, relay, relayAddress, register, open, runsOf } = await relayScene();
    const assets = await Promise.all([1, 2, 3].map((decimals) => chain.createAsset({ decimals })));
    await Promise.all([chain.optInRelay(relay, account, assets[0]), chain.optIn(account, assets[1])]);
    const upkeeps = await register(...assets.map((feeAsset) => ({ feeAsset, assetFee: 7n })));
    await Promise.all(upkeeps.map(({ id }, index) => chain.fundBonus(registry, id, assets[index], 7n)));
    const executed = await open().logged("executed", 3);
    expect(await runsOf(upkeeps)).toMatchObject([
      { late: 0, feeSpent: 6_000n, bonus: 7n },
      { late: 1, feeSpent: 4_000n, bonus: 7n },
      { late: 0, feeSpent: 5_000n, bonus: 0n },
    ]);
    expect(executed.find(({ upkeep_id: id }) => id === 0)).toMatchObject({ bonus: 7, relayed: true });
    expect(await chain.units(relayAddress, assets[0])).toBe(7n);
  });

  test("more upkeeps than one invocation can send singly share groups", async () => {
    const { register, open, runsOf } = await relayScene();
    const upkeeps = await register(...Array(40).fill({}));
    const { logged, events } = open();
    await logged("executed", 40);
    expect(await runsOf(upkeeps)).toMatchObject(Array(40).fill({ late: 0, feeSpent: 5_000n }));
    expect(events("sent").length).toBeLessThan(20);
  });
});

describe.skipIf(!isDevMode && !probe.standIn)(
  "in dev mode, where a call lands in the very next round",
  () => {
    test("the relay is not used, and the keeper says why", async () => {
      const { open } = await relayScene({ devMode: true });
      const { keeper } = open();
      await keeper.tick();
      expect(keeper.report().warnings).toMatchObject([
        { kind: "relay_unused", text: expect.stringContaining("dev mode") },
      ]);
    });

    test("a call that is sent all the same does nothing, is booked as a loss, and the plain execute follows", async () => {
      const { chain, account, node, register, open, runsOf } = await relayScene({ devMode: true });
      node.add(answer(404), { when: "/genesis" });
      const upkeeps = await register({});
      await chain.reach(upkeeps[0].due - 2);
      const before = await chain.balance(account.address);
      const { logged, keeper } = open();
      expect(await logged("relay_lost")).toMatchObject([{ round: upkeeps[0].due - 1, fee_paid: 5_000 }]);
      await logged("executed");
      expect(await runsOf(upkeeps)).toMatchObject([{ late: 0, feeSpent: 3_000n }]);
      expect(sum(keeper.history({ limit: 9 }).map(({ earned, fee }) => earned - fee))).toBe(2_000n);
      expect((await chain.balance(account.address)) - before).toBe(2_000n);
    });
  },
);
