import { Buffer } from "node:buffer";
import { describe, expect, test } from "vitest";
import { cancel } from "../../clients/algorand/transactions.ts";
import { abiCall, generateAccount } from "../../devnet/algorand.ts";
import { answer, loseReply, rewrite } from "../../devnet/fault-proxy.ts";
import { shed } from "../../devnet/profiles/metered.ts";
import { boxName } from "../../keeper/chains/algorand/registry/upkeep.ts";
import { rounds, SEND, scene } from "./support/scene.ts";

const DUE_NOW = [1, () => ({}), 0];

describe("A1: a node out of quota", () => {
  test.each([403, 429, 500])("HTTP %i fails over to the next node", async (status) => {
    const { seed, open, node, standIn } = await scene();
    seed();
    node.add(answer(status, "Daily free API quota exceeded"));
    const { runFor, events } = open({ withFallback: true });
    await runFor(rounds(10));
    expect(standIn.executions()).toHaveLength(1);
    expect(events("execute_failed")).toEqual([]);
    expect(node.count).toBeLessThanOrEqual(2);
  });

  test.each([/./, /simulate/, SEND])("an outage of %s is waited out, and blames no upkeep", async (when) => {
    const { seed, open, node, standIn } = await scene();
    const id = String(seed());
    const { runFor, events, keeper } = open();
    await keeper.tick();
    const outage = node.add(answer(403, "Daily free API quota exceeded"), { when });
    await runFor(10 * 60_000);
    // A throttled request is tried four times before it counts as failed.
    expect(outage.hits).toBeLessThan(400);
    expect(keeper.task(id).failures).toBe(0);
    expect(keeper.report().causes).toMatchObject([{ kind: "nodes_down" }]);

    outage.remove();
    await runFor(60_000);
    expect(standIn.executions()).toHaveLength(1);
    expect(events("execute_failed")).toEqual([]);
    expect(keeper.report().causes).toEqual([]);
  });
});

test("a lone node that sheds 9% of its requests with 403 makes nothing late", async () => {
  const { seed, open, node, standIn, target } = await scene();
  const due = standIn.round + 5;
  seed(30, (index) => ({ nextRound: BigInt(due + index) }));
  const shedding = shed(node);
  const more = `[networks.local.jobs.tick]\nevery = "10s"\nto = ${target}\ncall = "tick()uint64"`;
  const { runFor, events, keeper } = open({ more });
  await runFor(rounds(40));
  expect(shedding.hits).toBeGreaterThan(15);
  expect(standIn.executions().map(({ round, upkeep }) => round - Number(upkeep))).toEqual(
    Array(30).fill(due + 1),
  );
  expect(events("executed").filter(({ job }) => job).length).toBeGreaterThanOrEqual(10);
  expect([...events("missed"), ...events("execute_failed"), ...keeper.report().causes]).toEqual([]);
});

describe("A2: only algod's own 404 means cancelled", () => {
  test.each([
    [403, "quota"],
    [404, "<html>no such route</html>"],
  ])("HTTP %i %s", async (status, body) => {
    const { seed, open, node, standIn } = await scene({ olderNode: true });
    const id = String(seed(1, () => ({ balance: 1n })));
    const { runFor, keeper, events } = open();
    await runFor(1_000);
    const refusal = node.add(answer(status, body), { when: /\/box$/ });
    await runFor(2 * 60_000);
    expect(refusal.hits).toBeGreaterThan(0);
    expect(keeper.task(id)).toMatchObject({ state: "starved" });
    expect(events("alert").filter(({ kind }) => kind === "cancelled")).toEqual([]);
    expect(standIn.executions()).toEqual([]);
  });
});

test("A3: a cancelled upkeep and an undecodable box are reported, and the rest are served", async () => {
  const { seed, open, standIn, registry, chain } = await scene();
  const first = seed(3, () => ({}), 10);
  standIn.setBox(registry, boxName(first), Buffer.alloc(112, 7));
  const { runFor, keeper, events } = open();
  await keeper.tick();
  await chain.cancel(registry, first + 1n);
  await runFor(3 * 60_000);

  expect(standIn.executions()).toMatchObject([{ upkeep: first + 2n }]);
  expect(events("undecodable_box")).toMatchObject([{ upkeep_id: Number(first) }]);
  expect(keeper.task(String(first))).toMatchObject({ state: "failing", reason: "its box cannot be decoded" });
  expect(keeper.task(String(first + 1n))).toBeUndefined();
  expect(events("execute_failed")).toEqual([]);
});

describe("A4: pages", () => {
  const inPagesOf = (limit) => (request, forward) => {
    request.query.set("limit", String(limit));
    return forward();
  };

  test("next-token is followed, over several invocations if need be", async () => {
    const { seed, open, node, standIn } = await scene();
    const first = seed(299, () => ({}), 5_000);
    seed(...DUE_NOW);
    node.add(inPagesOf(3), { when: /boxes$/ });
    const { runFor, keeper, events } = open();
    await runFor(rounds(4));
    expect(events("scan")).toMatchObject([{ upkeeps: 300 }]);
    expect(keeper.report().tasks).toBe(300);
    expect(standIn.executions()).toMatchObject([{ upkeep: first + 299n }]);
  });

  test("a token that leads back to the first page is a node fault, not a loop", async () => {
    const { seed, open, node } = await scene();
    seed(5);
    node.add(inPagesOf(2), { when: /boxes$/ });
    node.add((request, forward) => request.query.delete("next") ?? forward());
    const { runFor, events } = open();
    await runFor(1_500);
    expect(events("scan_failed")[0].reason).toContain("does not advance");
    expect(node.count).toBeLessThan(20);
  });
});

describe("A5: the wrong app or network is refused by name", () => {
  test.each([
    ["an id that does not exist", () => 424_242n, "App 424242 does not exist on localnet"],
    ["an app that is no registry", ({ target }) => target, "is not an Arcron registry"],
  ])("%s", async (_name, appOf, reason) => {
    const stage = await scene();
    const { runFor, keeper, events } = stage.open({ registry: appOf(stage) });
    await runFor(3 * 60_000);
    expect(events("fatal")).toMatchObject([{ reason: expect.stringContaining(reason) }]);
    expect(keeper.report()).toMatchObject({ service: "blind", causes: [{ kind: "misconfigured" }] });
  });

  test("a node on another chain", async () => {
    const { seed, open, node } = await scene({ genesisId: "mainnet-v1.0" });
    seed(...DUE_NOW);
    const { runFor, events } = open();
    await runFor(rounds(5));
    expect(events("fatal")[0].reason).toContain("its genesis is mainnet-v1.0, and the config says localnet");
    expect(new Set(node.requests.map(({ path }) => path))).toEqual(new Set(["/v2/transactions/params"]));
  });
});

test("A6: a resend that is already in the ledger is ours, and is settled", async () => {
  const { seed, open, node, standIn } = await scene();
  seed(...DUE_NOW);
  node.add(loseReply(), { when: SEND, times: 1 });
  node.add(answer(404, { message: "could not find the transaction" }), { when: /pending/, times: 1 });
  const { runFor, events } = open();
  await runFor(rounds(6));
  const sends = node.requests.filter(({ method, path }) => SEND.test(`${method} ${path}`));
  expect(sends.map(({ status }) => status)).toEqual([undefined, 400]);
  expect(events("executed")).toMatchObject([{ tx_id: standIn.executions()[0].txId }]);
  expect([...events("race_lost"), ...events("execute_failed")]).toEqual([]);
});

test("A7: a brief refusal is retried soon, and the skipped work is reported", async () => {
  const { seed, open, chain, target, standIn } = await scene();
  await chain.call(target, "set_refusing(bool)void", true);
  seed(1, () => ({ feeCap: 9_000n }), 0);
  const start = standIn.round;
  const { runFor, events } = open();
  await runFor(rounds(20));
  expect(events("execute_failed").map((line) => line.round - start)).toEqual([0, 1, 3, 7, 15]);
  expect(events("execute_failed")[0]).toMatchObject({ target_refusal: true, broadcast: false });
  expect(events("blackout")).toMatchObject([
    { failures: 5, next_attempt_round: start + 31, escalating: true },
  ]);
  expect(events("scan").at(-1)).toMatchObject({ due: 0, skipped: 1 });

  await chain.call(target, "set_refusing(bool)void", false);
  await runFor(rounds(15));
  expect(standIn.executions()).toHaveLength(1);
});

test("A8: a target whose error says 'not due' has still failed", async () => {
  const { seed, open, awkward } = await scene();
  const id = seed(1, () => ({ target: awkward, callArgs: abiCall("not_due()void") }), 0);
  const { keeper, events } = open();
  await keeper.tick();
  expect(events("execute_failed")[0].reason).toContain(Buffer.from("not due").toString("hex"));
  expect(keeper.task(String(id))).toMatchObject({ state: "failing", failures: 1 });
  expect(events("race_lost")).toEqual([]);
});

describe("A9: a lost race", () => {
  test("names no winner while the winner is in the pool, and names it once the box has moved", async () => {
    const { seed, open, chain, registry, account } = await scene();
    const rival = await chain.newAccount();
    const id = seed(...DUE_NOW);
    await chain.submit([await chain.executeTransaction(registry, id, rival)], rival);
    const { runFor, events, keeper } = open();
    await runFor(rounds(10));

    expect(events("race_lost")).toMatchObject([
      { winner: null, registry_advanced: false, broadcast: true, spent: 0, fee_forgone: 4_000 },
    ]);
    expect(events("alert").filter(({ kind }) => kind === "executed")).toMatchObject([
      { text: expect.stringContaining(rival.address) },
    ]);
    expect(keeper.task(String(id))).toMatchObject({ state: "waiting", failures: 0 });
    expect(await chain.balance(account.address)).toBe(100_000_000n);
  });

  test("is logged and counted once, however often the rival is met in the pool", async () => {
    const { seed, open, chain, registry, node } = await scene();
    const rival = await chain.newAccount();
    const first = seed(5, () => ({}), 1);
    // The rival's transactions stay out of a block for a while, and the node refuses ours meanwhile.
    const refusal = {
      message: "transaction AAAA: logic eval error: assert failed pc=1",
      data: { "app-index": 1 },
    };
    const contested = node.add(answer(400, refusal), { when: SEND });
    const { runUntil, runFor, events, keeper } = open();
    await runUntil(() => contested.hits >= 10);
    for (let id = first; id < first + 5n; id++)
      await chain.submit([await chain.executeTransaction(registry, id, rival)], rival);
    await runFor(rounds(10));
    expect(
      events("race_lost")
        .map((line) => line.upkeep_id)
        .sort(),
    ).toEqual([0, 1, 2, 3, 4]);
    expect(keeper.history({ limit: 99 }).filter(({ outcome }) => outcome === "race_lost")).toHaveLength(5);
    expect(events("execute_failed")).toEqual([]);
  });

  test.each(["in a block", "in the pool"])("is not what a creator's cancel %s is", async (where) => {
    const { open, chain, registry, target, standIn } = await scene();
    const id = await chain.register(registry, { target });
    const { keeper, runFor, events, requests } = open();
    await keeper.tick();
    await chain.reach((await chain.upkeep(registry, id)).nextRound);
    await chain.submit(cancel({ ...(await chain.payer()), registry }, id));
    if (where === "in a block") standIn.advance(2);
    await runFor(rounds(20));
    expect(requests).toContainEqual(expect.stringContaining("simulate"));
    expect([...events("race_lost"), ...events("execute_failed")]).toEqual([]);
    expect(keeper.history({ limit: 9 }).filter(({ outcome }) => outcome !== "dropped")).toEqual([]);
    expect(keeper.task(String(id))).toBeUndefined();
  });

  test("names the keeper of this upkeep, and not of its neighbour in the block", async () => {
    const { seed, open, chain, registry, standIn, clock } = await scene();
    const rivals = [await chain.newAccount(), await chain.newAccount()];
    const first = seed(2, () => ({}), 3);
    const { keeper, events } = open();
    await keeper.tick();
    clock.jump(rounds(2));
    for (const [index, rival] of rivals.entries()) {
      await chain.submit([await chain.executeTransaction(registry, first + BigInt(index), rival)], rival);
    }
    clock.jump(rounds(2));
    await keeper.tick();
    expect(events("race_lost")).toMatchObject(
      rivals.map(({ address }) => ({
        winner: address,
        won_at_round: standIn.round,
        registry_advanced: true,
      })),
    );
  });
});

test("A10: the guard is on the spendable balance, which assets reduce", async () => {
  const { seed, open, chain, standIn } = await scene();
  const holder = await chain.newAccount(100_000n + 11n * 101_000n + 2_000n);
  for (let count = 0; count < 11; count++) await chain.optIn(holder, await chain.createAsset());
  const id = seed(...DUE_NOW);
  const { runFor, events, keeper } = open({ signer: holder });
  await runFor(rounds(10));
  expect(events("low_balance")[0]).toMatchObject({
    balance: 1_202_000,
    min_balance: 1_200_000,
    spendable: 2_000,
    executions_remaining: 0,
    warn_below: 300_000,
  });
  expect(keeper.report().causes).toMatchObject([{ kind: "low_balance" }]);
  expect(keeper.task(String(id)).failures).toBe(0);

  await chain.fund(holder.address, 5_000n);
  await runFor(60_000);
  expect(standIn.executions()).toHaveLength(1);
  expect(keeper.report()).toMatchObject({ causes: [], warnings: [{ kind: "low_balance" }] });
});

async function bonusScene() {
  const stage = await scene();
  const { chain, registry, target } = stage;
  const asset = await chain.createAsset({ decimals: 2 });
  const id = await chain.register(registry, { target, feeAsset: asset, assetFee: 250n, intervalRounds: 20n });
  await chain.fundBonus(registry, id, asset, 1_000n);
  return { ...stage, asset, id };
}

test.each([
  ["opted in", 4_000n, 250n, ({ chain, account, asset }) => chain.optIn(account, asset)],
  ["not opted in", 3_000n, 0n, () => {}],
  [
    "frozen",
    3_000n,
    0n,
    async ({ chain, account, asset }) => {
      await chain.optIn(account, asset);
      await chain.freezeAsset(asset, account.address);
    },
  ],
])(
  "A11: a bonus for a keeper that is %s costs what simulation says",
  async (_name, feeSpent, bonus, arrange) => {
    const stage = await bonusScene();
    await arrange(stage);
    const { runFor, keeper } = stage.open();
    await runFor(rounds(25));
    expect(stage.standIn.executions()).toMatchObject([{ feeSpent, bonus }]);
    expect(keeper.task(String(stage.id)).amounts.bonus_balance).toEqual({
      value: 1_000n - bonus,
      coin: { symbol: "BONUS", decimals: 2 },
    });
  },
);

test("A11: a bonus that the keeper cannot receive is reported once", async () => {
  const { open, asset } = await bonusScene();
  const { runFor, events } = open();
  await runFor(3 * 60_000);
  expect(events("bonus_forgone")).toMatchObject([
    { asset_id: Number(asset), upkeeps: 1, break_even_micro_algo_per_unit: 4 },
  ]);
});

test.each([5, 40])("each of %i runs that settle together keeps its bonus", async (count) => {
  const { open, chain, registry, target, account } = await scene();
  const asset = await chain.createAsset();
  const terms = { target, fee: 5_000n, feeAsset: asset, assetFee: 3n, intervalRounds: 1_000n };
  const ids = await chain.registerAll(registry, Array(count).fill(terms));
  await chain.optIn(account, asset);
  for (const id of ids) await chain.fundBonus(registry, id, asset, 10n);
  await chain.advance(1_000);
  const { runFor, events } = open();
  await runFor(rounds(6));
  expect(events("executed").map(({ bonus }) => bonus)).toEqual(Array(count).fill(3));
});

test("a balance above 2^53 is read to the last digit", async () => {
  const { open, chain, standIn } = await scene();
  const signer = await chain.newAccount(100_000n);
  standIn.fund(signer.address, 2n ** 53n + 1n);
  const { keeper } = open({ signer });
  await keeper.tick();
  expect(keeper.report().funds.spendable).toBe(2n ** 53n + 1n);
});

test("A12: a bonus transfer can eat the whole margin, and min_profit is a floor", async () => {
  const { open, chain, account, asset, id, standIn } = await bonusScene();
  await chain.optIn(account, asset);
  const choosy = open({ more: 'min_profit = "0.0005 ALGO"' });
  await choosy.runFor(rounds(25));
  expect(standIn.executions()).toEqual([]);
  expect(choosy.keeper.task(String(id))).toMatchObject({ state: "unprofitable", feeNeeded: 4_500n });

  const content = open();
  await content.runFor(rounds(4));
  expect(content.events("executed")[0]).toMatchObject({ fee_collected: 4_000, fee_paid: 4_000, net: 0 });
});

test("A13: starved and reverting upkeeps are told apart, and neither is the keeper's stall", async () => {
  const { seed, open, awkward } = await scene();
  const starved = seed(3, () => ({ balance: 3_999n, intervalRounds: 10n }), -500);
  const rich = seed(
    1,
    () => ({ target: awkward, callArgs: abiCall("reject()void"), intervalRounds: 10n }),
    -500,
  );
  const { runFor, keeper } = open();
  await runFor(rounds(3));
  const { service, troubled } = keeper.report();
  expect(service).toBe("served");
  expect(troubled.starved.map(({ id }) => BigInt(id))).toEqual([starved, starved + 1n, starved + 2n]);
  expect(troubled).toMatchObject({ failing: [{ id: String(rich) }], stalled: [] });
});

test("A14: with no secret set, the keeper is unhealthy and says which", async () => {
  const { seed, open } = await scene();
  seed();
  const { keeper, events } = open({ variables: { KEEPER_MNEMONIC: undefined } });
  expect(await keeper.once()).toEqual({ ok: false });
  expect(keeper.report().causes).toMatchObject([
    { text: expect.stringContaining("KEEPER_MNEMONIC is not set") },
  ]);
  expect(events("alert")).toContainEqual(expect.objectContaining({ kind: "misconfigured" }));
});

test("A15: a restart does not start a sweep's period again", async () => {
  const { open, chain } = await scene();
  const { address } = generateAccount();
  const more = `sweep = { to = "${address}", every = "1h", reserve = "2 ALGO" }`;
  let running = open({ more });
  for (let restarts = 0; restarts < 7; restarts++) {
    expect(await chain.balance(address)).toBe(0n);
    await running.keeper.start();
    await running.runFor(9 * 60_000);
    running = open({ more, sql: running.sql });
  }
  expect(await chain.balance(address)).toBe(100_000_000n - 100_000n - 2_000_000n - 1_000n);
});

test("a provider that bars blocks still has a burst settled", async () => {
  const { seed, open, node } = await scene();
  seed(100, () => ({}), 0);
  node.add(answer(403, "not on your plan"), { when: /v2\/blocks/ });
  const { runFor, events } = open();
  await runFor(rounds(5));
  expect(events("executed")).toHaveLength(100);
});

test("a race lost just after an outage is still no failure", async () => {
  const { seed, open, node, chain, registry, clock } = await scene();
  const rival = await chain.newAccount();
  const id = seed(...DUE_NOW);
  const outage = node.add(answer(400, { message: "transaction pool have reached capacity" }), { when: SEND });
  const { runFor, events, keeper } = open();
  await runFor(5 * 60_000);
  outage.remove();
  await chain.submit([await chain.executeTransaction(registry, id, rival)], rival);
  clock.jump(1);
  await keeper.scan();
  expect([events("race_lost").length, events("execute_failed").length]).toEqual([1, 0]);
});

test("an upkeep whose sends alone are refused, while others land, comes to be blamed", async () => {
  const { seed, open, node } = await scene();
  const sly = seed(...DUE_NOW);
  seed(1, () => ({ intervalRounds: 10n }));
  const isSly = ({ path, body }) => path === "/v2/transactions" && body.includes(Buffer.from(boxName(sly)));
  node.add(answer(400, { message: "account X balance 0 below min 100000" }), { when: isSly });
  const { runFor, keeper } = open();
  await runFor(3 * 60_000);
  expect(keeper.task(String(sly))).toMatchObject({ state: "failing" });
});

describe("a node that lies", () => {
  test("about fees cannot take more than max_fee", async () => {
    const { seed, open, node, standIn } = await scene();
    seed(1, () => ({ fee: 900_000n }), 0);
    node.add(
      rewrite((body) => ({ ...body, "min-fee": 50_000 })),
      { when: /params/ },
    );
    await open().runFor(rounds(5));
    expect(standIn.executions()).toEqual([]);
  });

  test("about the height once does not wedge the keeper", async () => {
    const { seed, open, node, standIn } = await scene();
    seed(1, () => ({}), 30);
    node.add(
      rewrite((body) => ({ ...body, round: 10 ** 9 })),
      { when: /boxes$/, times: 1 },
    );
    const { runFor, events } = open();
    await runFor(rounds(35));
    expect(standIn.executions()).toHaveLength(1);
    expect(events("execute_failed")).toEqual([]);
  });

  test("by taking sends that it never passes on is given up for the next", async () => {
    const { seed, open, node, standIn } = await scene();
    seed(...DUE_NOW);
    node.add(answer(200, { txId: "" }), { when: SEND });
    await open({ withFallback: true }).runFor(rounds(12));
    expect(standIn.executions()).toHaveLength(1);
  });
});
