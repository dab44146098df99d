import { expect, test } from "vitest";
import { abiCall } from "../../devnet/algorand.ts";
import { rewrite } from "../../devnet/fault-proxy.ts";
import { rounds, SEND, scene } from "./support/scene.ts";

test("an upkeep is sent in the round before it is due, and lands in the round after", async () => {
  const { seed, open, standIn, account, target } = await scene();
  const id = seed(1, () => ({ intervalRounds: 20n }));
  const due = standIn.round + 5;
  const { runFor, events } = open();
  await runFor(rounds(70));

  expect(standIn.executions().map(({ round }) => round)).toEqual([due + 1, due + 21, due + 41, due + 61]);
  expect(events("executed")[0]).toMatchObject({
    upkeep_id: Number(id),
    target_app: Number(target),
    fee_collected: 4_000,
    base_fee: 4_000,
    escrow_remaining: 996_000,
    next_due_round: due + 20,
    tx_id: standIn.executions()[0].txId,
  });
  expect(standIn.executions()[0]).toMatchObject({ sender: account.address, feeSpent: 3_000n });
});

test("the log has Arcron's events and fields", async () => {
  const { seed, open, account, registry, standIn } = await scene();
  seed(2, (index) => ({ nextRound: BigInt(standIn.round + 100 * index) }));
  const { keeper, events } = open();
  await keeper.tick();

  const round = standIn.round;
  expect(events("started")).toMatchObject([
    { keeper: account.address, app_id: Number(registry), network: "local", spendable: 99_900_000 },
  ]);
  expect(events("scan")).toMatchObject([{ round, upkeeps: 2, due: 1, skipped: 0, box_reads: 1 }]);
  expect(events("heartbeat")).toMatchObject([
    { round, upkeeps: 2, skipped: 0, executed_session: 0, backed_off: 0, balance: 100_000_000, scans: 1 },
  ]);
});

test("scans fall on UTC boundaries, and an idle network asks nothing between them", async () => {
  const { seed, open, clock, node } = await scene();
  seed(3, () => ({}), 5_000);
  const { keeper, runFor } = open();
  await keeper.tick();
  const askedAtMs = [];
  node.add((_request, forward) => {
    askedAtMs.push(clock.nowMs());
    return forward();
  });
  await runFor(5 * 60_000);
  expect(askedAtMs.map((timeMs) => timeMs % 60_000)).toEqual([0, 0, 0, 0, 0]);
});

test("a backlog is replayed under CATCH_UP and dropped under SKIP_AHEAD", async () => {
  const { seed, open, standIn, chain, registry } = await scene();
  const first = seed(2, (index) => ({ policy: BigInt(index), intervalRounds: 50n }), -220);
  const { runFor } = open();
  await runFor(rounds(5));
  expect((await chain.upkeep(registry, first)).timesExecuted).toBe(5n);
  expect((await chain.upkeep(registry, first + 1n)).timesExecuted).toBe(1n);
  expect(new Set(standIn.executions().map(({ round }) => round)).size).toBe(1);
});

test("a backlog stops where its escrow does, and the upkeep is then starved", async () => {
  const { seed, open, standIn } = await scene();
  const id = seed(1, () => ({ intervalRounds: 10n, balance: 13_000n }), -100);
  const { runFor, keeper, events } = open();
  await runFor(rounds(5));
  expect(standIn.executions()).toHaveLength(3);
  expect(keeper.task(String(id))).toMatchObject({ state: "starved", failures: 0 });
  expect(events("executed").map((line) => line.escrow_remaining)).toEqual([9_000, 5_000, 1_000]);
});

test("an escalated fee is booked as it was paid, for one flight and for a burst", async () => {
  for (const count of [1, 40]) {
    const { seed, open, standIn } = await scene();
    seed(count, () => ({ intervalRounds: 100n, feeCap: 14_000n, policy: 1n }), -30);
    const { runFor, events, keeper } = open();
    await runFor(rounds(5));
    expect(standIn.executions().map((run) => run.feeCollected)).toEqual(Array(count).fill(7_200n));
    expect(events("executed").map((line) => line.fee_collected)).toEqual(Array(count).fill(7_200));
    expect(keeper.report().totals).toMatchObject({
      earned: 7_200n * BigInt(count),
      fees: 3_000n * BigInt(count),
    });
  }
});

test("a congested pool is paid its rate, and is waited out when that would make a loss", async () => {
  const { seed, open, standIn } = await scene();
  standIn.settings.feePerByte = 50;
  const id = seed(1, () => ({ fee: 9_000n }), 0);
  const { runFor, keeper } = open();
  await runFor(rounds(5));
  expect(standIn.executions()).toHaveLength(0);
  expect(keeper.task(String(id))).toMatchObject({
    failures: 0,
    reason: expect.stringContaining("congested"),
  });

  standIn.settings.feePerByte = 15;
  await runFor(rounds(8));
  expect(standIn.executions()[0].feeSpent).toBeGreaterThan(4_000n);
});

test("a node that overstates the minimum fee backs nothing off", async () => {
  const { seed, open, standIn, node } = await scene();
  const overstate = rewrite((params) => ({ ...params, "min-fee": 50_000 }));
  const lie = node.add(overstate, { when: "/params" });
  const id = seed(1, () => ({}), 0);
  const { runFor, keeper } = open();
  await runFor(rounds(5));
  expect(keeper.task(String(id))).toMatchObject({ failures: 0 });

  lie.remove();
  await runFor(rounds(8));
  expect(standIn.executions().map(({ feeSpent }) => feeSpent)).toEqual([3_000n]);
});

test("signed bytes are stored before they are sent, and the same bytes go after a crash", async () => {
  const { seed, open, node, standIn } = await scene();
  seed(1, () => ({}), 0);
  const first = open();
  const neverArrived = Promise.withResolvers();
  const crash = (request) => {
    neverArrived.resolve(request.body);
    return new Promise(() => {});
  };
  node.add(crash, { when: SEND, times: 1 });
  void first.keeper.tick();
  const bytes = await neverArrived.promise;

  await open({ sql: first.sql }).runFor(rounds(8));
  const sent = node.requests.filter(({ method, path }) => SEND.test(`${method} ${path}`));
  expect(sent.map(({ body }) => body)).toEqual([bytes, bytes]);
  expect(standIn.executions()).toHaveLength(1);
});

test("a line is logged once what it says is stored, and once only", async () => {
  const { seed, open, standIn } = await scene();
  seed(1, () => ({}), 0);
  const { keeper, runFor, events, sql } = open();
  await keeper.tick();
  sql.database.exec("CREATE TRIGGER quota BEFORE INSERT ON history BEGIN SELECT RAISE(ABORT, 'quota'); END");
  await runFor(rounds(5));
  expect([standIn.executions().length, events("executed").length]).toEqual([1, 0]);
  expect(events("pass_failed")[0].reason).toBe("quota");
  sql.database.exec("DROP TRIGGER quota");
  await runFor(rounds(10));
  expect(events("executed")).toHaveLength(1);
});

test("backoff survives a restart, and retry-now and clear-backoff end it", async () => {
  const { seed, open, chain, target, standIn } = await scene();
  await chain.call(target, "set_refusing(bool)void", true);
  const id = String(seed(1, () => ({}), 0));
  const first = open();
  await first.runUntil(() => first.events("execute_failed").length === 6, {
    withinMs: rounds(60),
    pollMs: 1_000,
  });

  const { keeper, runFor, events } = open({ sql: first.sql });
  await runFor(rounds(3));
  expect(events("execute_failed")).toEqual([]);
  expect(keeper.task(id)).toMatchObject({ state: "failing", failures: 6 });

  expect(await keeper.retryNow(id)).toMatchObject({
    outcome: "failed",
    reason: expect.stringContaining("inner tx"),
  });
  expect(keeper.task(id).failures).toBe(1);
  expect(await keeper.clearBackoff()).toBe(1);
  await chain.call(target, "set_refusing(bool)void", false);
  const sent = await keeper.retryNow(id);
  expect(await keeper.retryNow(id)).toMatchObject({ outcome: "in_flight" });
  await runFor(rounds(4));
  expect(sent).toEqual({ outcome: "sent", txId: standIn.executions()[0].txId });
  expect(await keeper.retryNow(id)).toMatchObject({ outcome: "not_due" });
  expect(await keeper.retryNow("99")).toMatchObject({ outcome: "unknown_task" });
});

test("a target that does not exist is the upkeep's fault, on the long schedule", async () => {
  const { seed, open, standIn } = await scene();
  seed(1, () => ({ target: 999_999n, intervalRounds: 30n }), 0);
  const { keeper, events } = open();
  await keeper.tick();
  expect(events("execute_failed")).toMatchObject([
    { failures: 1, target_refusal: false, next_attempt_round: standIn.round + 30 },
  ]);
});

test("nothing is sent while paused, and resume sends it", async () => {
  const { seed, open, standIn } = await scene();
  seed();
  const { keeper, runFor } = open();
  await keeper.pause();
  await runFor(rounds(30));
  expect(standIn.executions()).toEqual([]);
  expect(keeper.report().causes).toMatchObject([{ kind: "paused" }]);
  await keeper.resume();
  await runFor(rounds(3));
  expect(standIn.executions()).toHaveLength(1);
});

test("once sends what is due, settles it, and leaves what is not", async () => {
  const { seed, open, standIn } = await scene();
  seed(400, () => ({}), 0);
  seed(1, () => ({}), 2);
  const { keeper, events } = open();
  expect(await keeper.once()).toEqual({ ok: true });
  expect(standIn.executions()).toHaveLength(400);
  expect(events("heartbeat").at(-1)).toMatchObject({ executed_session: 400 });
});

test("a watcher signs nothing, and tells reverting from unattended", async () => {
  const { seed, open, awkward, node } = await scene();
  const unattended = seed(1, () => ({ intervalRounds: 10n }), -50);
  const reverting = seed(
    1,
    () => ({ intervalRounds: 10n, target: awkward, callArgs: abiCall("reject()void") }),
    -50,
  );
  const { keeper } = open({ watching: true });
  await keeper.once();
  expect(keeper.report()).toMatchObject({
    service: "unserved",
    troubled: { stalled: [{ id: String(unattended) }], failing: [{ id: String(reverting) }] },
  });
  expect(node.requests.filter(({ method, path }) => SEND.test(`${method} ${path}`))).toEqual([]);
});

test("a new key settles the old key's flight, and never sends it again", async () => {
  const { seed, open, node, standIn, chain } = await scene();
  const successor = await chain.newAccount();
  seed(1, () => ({}), 0);
  const lost = node.add(() => Response.json({ txId: "" }), { when: SEND, times: 1 });
  const first = open();
  await first.keeper.tick();
  expect(lost.hits).toBe(1);

  await open({ sql: first.sql, signer: successor }).runFor(rounds(25));
  expect(standIn.executions()).toMatchObject([{ sender: successor.address }]);
});

test("a dev-mode node, where each send makes a block, is served too", async () => {
  const { seed, open, standIn } = await scene({ devMode: true });
  seed(18, () => ({}), 0);
  const { runFor, events } = open();
  await runFor(10_000);
  expect(standIn.executions()).toHaveLength(18);
  expect(events("executed")).toHaveLength(18);
});
