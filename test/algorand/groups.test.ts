import { describe, expect, test } from "vitest";
import { abiCall } from "../../devnet/algorand.ts";
import { rounds, SEND, scene } from "./support/scene.ts";

const plain = () => ({});
const isSend = ({ method, path }) => SEND.test(`${method} ${path}`);
const grouped = (standIn) => standIn.landed().filter(({ txn }) => txn.type === "appl" && txn.group);
const ranIds = (standIn) => standIn.executions().map(({ upkeep }) => upkeep);

test("what fits one invocation is sent singly, and only more is grouped", async () => {
  const few = await scene();
  few.seed(20);
  await few.open().runFor(rounds(9));
  expect(few.standIn.executions()).toHaveLength(20);
  expect(grouped(few.standIn)).toEqual([]);

  const many = await scene();
  many.seed(32);
  await many.open().runFor(rounds(9));
  expect(grouped(many.standIn)).toHaveLength(32);
  expect(many.node.requests.filter(isSend)).toHaveLength(2);
});

test("a burst lands in one round, within each invocation's budget, and is settled from the block", async () => {
  const { seed, open, standIn, node, clock } = await scene();
  seed(500);
  const due = standIn.round + 5;
  const { keeper, events, requests, logs } = open();
  const [perInvocation, loggedBytes] = [[], []];
  while (events("executed").length < 500) {
    const [before, linesBefore] = [requests.length, logs.length];
    const wakeAtMs = await keeper.tick();
    perInvocation.push(requests.length - before);
    loggedBytes.push(JSON.stringify(logs.slice(linesBefore)).length);
    await clock.sleep(wakeAtMs - clock.nowMs());
  }
  expect(new Set(standIn.executions().map(({ round }) => round))).toEqual(new Set([due + 1]));
  expect(Math.max(...perInvocation)).toBeLessThanOrEqual(45);
  expect(Math.max(...loggedBytes)).toBeLessThan(256_000);
  expect(requests.length).toBeLessThan(120);
  expect(node.requests.filter(({ path }) => path.includes("/pending/"))).toEqual([]);
  expect(new Set(events("executed").map((line) => line.tx_id))).toEqual(
    new Set(standIn.executions().map(({ txId }) => txId)),
  );
});

describe("a crowd", () => {
  test("is rehearsed at the scan, so that its round is spent on sending alone", async () => {
    const stage = await scene();
    stage.seed(1_000);
    const due = stage.standIn.round + 5;
    const simulatedIn = new Set();
    stage.node.add((_request, forward) => forward().finally(() => simulatedIn.add(stage.standIn.round)), {
      when: /simulate/,
    });
    const { runFor, requests, keeper } = stage.open();
    await runFor(rounds(9));
    expect(stage.standIn.executions().map(({ round, feeSpent }) => [round, feeSpent])).toEqual(
      Array(1_000).fill([due + 1, 3_000n]),
    );
    expect(simulatedIn).toEqual(new Set([due - 5]));
    expect(requests.length).toBeLessThanOrEqual(170);
    expect(keeper.report().causes).toEqual([]);
  });

  test("still has each member simulated that reverts, needs more, or fails after its rehearsal", async () => {
    const stage = await scene();
    const { awkward, chain, standIn } = stage;
    const fickle = await chain.deployDemoTarget();
    const odd = {
      0: { target: awkward, callArgs: abiCall("reject()void") },
      20: { target: awkward, callArgs: abiCall("send_inners(uint64)void", 1) },
      40: { target: awkward, callArgs: abiCall("read_app(uint64)void", fickle) },
      60: { target: awkward, callArgs: abiCall("burn(uint64)void", 1_500) },
      200: { target: fickle },
    };
    stage.seed(420, (index) => odd[index] ?? {}, 9);
    const due = standIn.round + 9;
    const { runFor, events, keeper } = stage.open();
    await runFor(rounds(1));
    await chain.call(fickle, "set_refusing(bool)void", true);
    await runFor(rounds(10));
    expect(standIn.executions().map(({ round }) => round)).toEqual(Array(418).fill(due + 1));
    expect(new Set(events("execute_failed").map(({ upkeep_id: id }) => id))).toEqual(new Set([0, 200]));
    expect(keeper.task("201")).toMatchObject({ failures: 0 });
  });

  test("is still held to min_profit", async () => {
    const stage = await scene();
    stage.seed(420, (index) => ({ fee: index < 20 ? 4_000n : 5_000n }));
    await stage.open({ more: 'min_profit = "0.002 ALGO"' }).runFor(rounds(8));
    expect(stage.standIn.executions().map(({ feeCollected }) => feeCollected)).toEqual(
      Array(400).fill(5_000n),
    );
  });
});

test("thirty backlogs of ten are cleared in one round", async () => {
  const { seed, open, standIn } = await scene();
  seed(30, () => ({ intervalRounds: 100n }), -950);
  const start = standIn.round;
  await open().runFor(rounds(4));
  expect(standIn.executions().map(({ round }) => round)).toEqual(Array(300).fill(start + 2));
});

describe("a bad member", () => {
  test.each([0, 7, 15])("that reverts, in place %i, delays nobody and is alone to blame", async (place) => {
    const { seed, open, standIn, awkward } = await scene();
    const bad = { target: awkward, callArgs: abiCall("reject()void") };
    const first = seed(48, (index) => (index === place ? bad : {}));
    const due = standIn.round + 5;
    const { runFor, events } = open();
    await runFor(rounds(8));
    expect(standIn.executions().map(({ round }) => round)).toEqual(Array(47).fill(due + 1));
    expect(new Set(events("execute_failed").map((line) => line.upkeep_id))).toEqual(
      new Set([Number(first) + place]),
    );
  });

  test("that passes simulation and is dropped costs its neighbours one retry, then travels alone", async () => {
    const { seed, open, standIn, awkward } = await scene();
    const due = standIn.round + 5;
    const sly = { target: awkward, callArgs: abiCall("only_on_parity(uint64)void", due % 2) };
    const first = seed(32, (index) => ({ intervalRounds: 40n, policy: 1n, ...(index === 5 && sly) }));
    const { runFor, events, keeper } = open();
    await runFor(rounds(20));
    const neighbours = standIn.executions().filter(({ upkeep }) => upkeep !== first + 5n);
    expect(neighbours).toHaveLength(31);
    expect(new Set(events("execute_failed").map((line) => line.upkeep_id))).toEqual(
      new Set([Number(first) + 5]),
    );
    expect(events("sent").filter(({ tasks }) => tasks.includes(String(first)))).toHaveLength(2);

    await keeper.clearBackoff();
    await runFor(rounds(30));
    expect(standIn.executions().filter(({ round }) => round === due + 41)).toHaveLength(31);
  });

  test("that a rival has taken sinks its group, and nobody backs off", async () => {
    const { seed, open, standIn, chain, registry } = await scene();
    const rival = await chain.newAccount();
    const first = seed(32, plain, 0);
    await chain.submit([await chain.executeTransaction(registry, first + 3n, rival)], rival);
    const start = standIn.round;
    const { runFor, events } = open();
    await runFor(rounds(6));
    expect(standIn.executions().map(({ round }) => round)).toEqual(Array(32).fill(start + 2));
    expect(events("race_lost")).toMatchObject([{ upkeep_id: Number(first) + 3 }]);
    expect(events("execute_failed")).toEqual([]);
  });

  test.each([
    ["fees", abiCall("send_inners(uint64)void", 2)],
    ["opcodes", abiCall("burn(uint64)void", 2_400)],
  ])("that lives on its neighbours' %s is charged for them", async (_name, callArgs) => {
    const { seed, open, standIn, awkward } = await scene();
    const first = seed(32, (index) => (index === 9 ? { target: awkward, callArgs } : {}));
    const { runFor, keeper } = open();
    await runFor(rounds(9));
    expect(standIn.executions().map(({ feeSpent }) => feeSpent)).toEqual(Array(31).fill(3_000n));
    expect(keeper.task(String(first + 9n))).toMatchObject({ state: "unprofitable", feeNeeded: 5_000n });
  });
});

test("a burst that a rival has served is found out from one listing", async () => {
  const { seed, open, standIn, chain, clock } = await scene();
  const signer = await chain.newAccount();
  seed(200, plain, 3);
  const slow = open();
  await slow.keeper.tick();
  await open({ signer }).runFor(rounds(5));
  clock.jump(1);
  const before = slow.requests.length;
  await slow.runFor(rounds(3));
  expect(standIn.executions()).toHaveLength(200);
  expect(slow.requests.length - before).toBeLessThan(20);
  expect(slow.keeper.report().counts).toEqual([{ source: "registry", state: "waiting", count: 200 }]);
});

test("the best-paying go first, and the cheapest that has waited longest is not starved", async () => {
  const { seed, open, standIn } = await scene();
  const cheap = seed(1, plain, -5);
  const rich = seed(200, (index) => ({ fee: BigInt(5_000 + index) }), 0);
  const { keeper } = open({ more: "request_budget = 10" });
  await keeper.tick();
  standIn.advance(2);
  expect(ranIds(standIn).length).toBeLessThan(100);
  expect(ranIds(standIn)).toEqual(expect.arrayContaining([rich + 199n, rich + 190n, cheap]));
  expect(ranIds(standIn)).not.toContain(rich + 100n);
});

test("reverting upkeeps neither delay a proven one nor spend more than their allowance", async () => {
  const { seed, open, standIn, awkward } = await scene();
  const hostile = { target: awkward, callArgs: abiCall("reject()void"), fee: 900_000n, intervalRounds: 10n };
  seed(150, () => hostile);
  const proven = seed(1, () => ({ timesExecuted: 1n, intervalRounds: 100n }));
  const due = standIn.round + 5;
  const { runFor, requests, sql } = open();
  await runFor(10 * 60_000);
  const [requestsBefore, rowsBefore] = [requests.length, sql.rowsWritten];
  await runFor(60 * 60_000);

  const runs = standIn.executions();
  expect(runs.map(({ upkeep, round }) => [upkeep, round])).toEqual(
    runs.map((_, n) => [proven, due + 100 * n + 1]),
  );
  expect(runs).toHaveLength(15);
  expect((requests.length - requestsBefore) * 24).toBeLessThan(12_000);
  expect((sql.rowsWritten - rowsBefore) * 24).toBeLessThan(20_000);
});

test("a node that lists names only is served within the budget, and then costs few requests", async () => {
  const { seed, open, standIn, chain, registry } = await scene({ olderNode: true });
  seed(150, plain, 5_000);
  const due = seed(1, plain, 0);
  const starved = seed(1, () => ({ balance: 1n }), 0);
  const { runFor, keeper, requests } = open();
  await runFor(rounds(5));
  expect(keeper.report().tasks).toBe(152);
  expect(ranIds(standIn)).toEqual([due]);

  await chain.topUp(registry, starved, 10_000n);
  const before = requests.length;
  await runFor(2 * 60_000);
  expect(ranIds(standIn)).toEqual([due, starved]);
  expect(requests.length - before).toBeLessThan(15);
});
