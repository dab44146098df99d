// What only the stand-in can stage for the relay: early landings, days, and nodes that fail or lie.
import { expect, test } from "vitest";
import { answer, rewrite } from "../../devnet/fault-proxy.ts";
import { DAY_MS, MINUTE_MS } from "../../keeper/core/time.ts";
import { relayScene } from "./support/relay-scene.ts";
import { rounds, SEND, TICK } from "./support/scene.ts";

const MANY_RUNS = { funding: 1_000_000n, intervalRounds: 10n, policy: 1n };
const alertsOf = (events) => events("alert").filter(({ kind }) => kind === "relay_unused");

test("a call that lands early is a loss, and the plain execute is sent in that very round", async () => {
  const { chain, register, open, runsOf, node } = await relayScene({ landsEarly: true });
  node.add(
    (_request, forward) =>
      forward().finally(() => Object.assign(chain.standIn.settings, { landsEarly: false })),
    { when: SEND },
  );
  const upkeeps = await register({});
  const { logged, keeper } = open();
  await logged("executed");
  expect(await runsOf(upkeeps)).toMatchObject([{ late: 1, feeSpent: 3_000n }]);
  expect(keeper.history({ limit: 9 })).toMatchObject([
    { outcome: "executed", fee: 3_000n, earned: 10_000n },
    { outcome: "dropped", fee: 5_000n, earned: 0n, reason: expect.stringContaining("did nothing") },
  ]);
  expect(keeper.task("0").failures).toBe(0);
});

test("after three losses the relay is set aside for a day, across a restart, and the keeper says so", async () => {
  const { chain, clock, register, open } = await relayScene({ landsEarly: true });
  await register(MANY_RUNS);
  const first = open();
  await first.logged("relay_stopped", 1, 5 * MINUTE_MS);
  const { runFor, events, keeper } = open({ sql: first.sql });
  await runFor(rounds(35));
  expect([first.events("relay_lost").length, events("relay_lost").length]).toEqual([3, 0]);
  expect(events("executed").length).toBeGreaterThanOrEqual(3);
  expect(alertsOf(first.events)).toMatchObject([{ status: "problem" }]);
  expect(keeper.report()).toMatchObject({ causes: [], warnings: [{ kind: "relay_unused" }] });

  chain.standIn.settings.landsEarly = false;
  clock.jump(DAY_MS);
  await runFor(rounds(30));
  expect(events("executed").at(-1)).toMatchObject({ relayed: true });
  expect(alertsOf(events)).toMatchObject([{ status: "recovered" }]);
});

test("a burst that takes several invocations is all relayed", async () => {
  const { chain, registry, target, open } = await relayScene();
  const due = chain.standIn.round + 6;
  const terms = { target, callArgs: TICK, fee: 10_000n, nextRound: BigInt(due), intervalRounds: 1_000n };
  chain.standIn.seedUpkeeps(registry, 380, () => terms);
  const { logged, events } = open();
  await logged("executed", 380);
  expect(chain.standIn.executions().map(({ round }) => round)).toEqual(Array(380).fill(due));
  expect(events("relay_skipped")).toEqual([]);
});

test("daily_spend bounds what the relay's calls can lose", async () => {
  const { register, open, runsOf } = await relayScene();
  const upkeeps = await register({}, {}, {});
  const { logged, keeper } = open({ more: 'daily_spend = "0.022 ALGO"' });
  await logged("executed", 3);
  expect((await runsOf(upkeeps)).map(({ late }) => late).sort()).toEqual([0, 0, 1]);
  expect(keeper.report().warnings).toEqual([]);
});

test("a call that a node's false round makes too early is refused, and costs nothing", async () => {
  const { chain, account, node, register, open } = await relayScene();
  const [{ due }] = await register({});
  await chain.reach(due - 3);
  const ahead = rewrite((body) => ({ ...body, "last-round": body["last-round"] + 1 }));
  node.add(ahead, { when: /params|simulate/ });
  const before = await chain.balance(account.address);
  expect(await open().logged("relay_skipped")).toMatchObject([
    { broadcast: true, reason: expect.stringContaining("assert failed") },
  ]);
  await chain.reach(due);
  expect(await chain.balance(account.address)).toBe(before);
});

test.each([
  ["does not exist", async () => 999_999n],
  ["is not a relay", async ({ target }) => target],
  ["is the relay of another account", async ({ chain }) => chain.deployRelay(chain.funder)],
])("an app that %s is named in a warning, and upkeeps go as before", async (words, appOf) => {
  const stage = await relayScene();
  const relay = await appOf(stage);
  const upkeeps = await stage.register({});
  const { logged, keeper } = stage.open({ network: `registry = ${stage.registry}\nrelay = ${relay}` });
  await logged("executed");
  expect(await stage.runsOf(upkeeps)).toMatchObject([{ late: 1, feeSpent: 3_000n }]);
  expect(keeper.report()).toMatchObject({ causes: [], warnings: [{ text: expect.stringContaining(words) }] });
});

test.each([
  ["its box", /\/box$/, 1],
  ["its rehearsal", /simulate/, 1],
  ["the early look", /pending/, 0],
])("a node that fails at %s until the round is over loses no upkeep", async (_name, when, late) => {
  const { chain, node, register, open, runsOf } = await relayScene();
  const upkeeps = await register({});
  const lastBadRound = upkeeps[0].due - 1 - late;
  node.add(
    (request, forward) => (chain.standIn.round > lastBadRound ? forward() : answer(500)(request, forward)),
    {
      when: ({ path }) => when.test(path.split("?")[0]),
    },
  );
  const { logged, events } = open();
  await logged("executed");
  expect(await runsOf(upkeeps)).toMatchObject([{ late }]);
  expect(events("execute_failed")).toEqual([]);
});

test("a call that was stored before a crash is settled once, even with the relay gone from the config", async () => {
  const { registry, register, open, runsOf } = await relayScene();
  const upkeeps = await register({});
  const first = open();
  await first.logged("sent");
  const { logged, keeper } = open({ sql: first.sql, network: `registry = ${registry}` });
  expect(await logged("executed")).toMatchObject([{ relayed: true, fee_collected: 10_000 }]);
  expect(await runsOf(upkeeps)).toMatchObject([{ late: 0 }]);
  expect(keeper.report().flights).toBe(0);
});

test("a relay with no registry is an error that names the key", async () => {
  const { open, relay } = await relayScene();
  expect(() => open({ network: `relay = ${relay}` })).toThrow(
    /networks\.local\.relay: it only calls a registry/,
  );
});
