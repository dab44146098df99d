import { describe, expect, test } from "vitest";
import { generateAccount } from "../../devnet/algorand.ts";
import { answer, loseReply, rewrite } from "../../devnet/fault-proxy.ts";
import { openKeeper } from "../support/harness.ts";
import { algorandToml } from "./support/config.ts";
import { rounds, SEND, scene } from "./support/scene.ts";

const MINUTE_MS = 60_000;

/** One job, `draw`, on the demo target. The clock starts at 09:00:10. */
async function jobScene(settings, standInOptions = {}) {
  const stage = await scene(standInOptions);
  const { chain, target, standIn } = stage;
  const job = (text) => `[networks.local.jobs.draw]\nto = ${target}\ncall = "tick()uint64"\n${text}`;
  const open = ({ text = settings, network = "", ...options } = {}) =>
    stage.open({ registry: undefined, more: `${network}\n${job(text)}`, ...options });
  const calls = () =>
    standIn.landed().filter(({ txn }) => txn.lease && txn.applicationCall?.appIndex === target);
  const set = (name, value) => chain.call(target, `set_${name}(bool)void`, value);
  return { ...stage, open, calls, set };
}

const ticksOf = (lines) => lines.map(({ tick }) => tick.slice(11, 19));

test("each tick runs once, starting with the next, and never early by the chain's clock", async () => {
  const { open, calls, standIn } = await jobScene('cron = "*/2 * * * *"');
  const { runFor, events, keeper } = open();
  await runFor(7 * MINUTE_MS);
  expect(ticksOf(events("executed"))).toEqual(["09:02:00", "09:04:00", "09:06:00"]);
  expect(calls()).toHaveLength(3);
  for (const [index, { round }] of calls().entries()) {
    // It was sent at round − 2, whose block is stamped when the one before it commits.
    const lateMs = standIn.timeOfRoundMs(round - 3) - Date.parse(events("executed")[index].tick);
    expect(lateMs).toBeGreaterThanOrEqual(0);
    expect(lateMs).toBeLessThan(rounds(1));
  }
  expect(keeper.task("draw")).toMatchObject({ source: "jobs", state: "waiting", failures: 0 });
});

test("a keeper with nothing to spend does not blame a job's condition", async () => {
  const { open, chain, set, standIn, calls } = await jobScene(
    'every = "1m"\nwhen = { call = "ready()bool" }',
  );
  await set("ready", true);
  const signer = await chain.newAccount(100_000n);
  const { runFor, events } = open({ signer });
  await runFor(1.5 * MINUTE_MS);
  expect(events("deferred")[0].reason).toContain("too little ALGO");
  expect(events("execute_failed")).toEqual([]);

  standIn.fund(signer.address, 1_000_000n);
  await runFor(MINUTE_MS);
  expect(calls()).toHaveLength(1);
});

test("an idle chain is served by the wall clock", async () => {
  const { open, calls } = await jobScene('every = "5m"', { devMode: true });
  await open().runFor(11 * MINUTE_MS);
  expect(calls()).toHaveLength(2);
});

test("a failed tick is retried until its grace ends, then recorded as missed, and retry-now runs it", async () => {
  const { open, calls, set } = await jobScene('every = "10m"\ngrace = "1m"');
  await set("refusing", true);
  const { runFor, events, keeper } = open();
  await runFor(13 * MINUTE_MS);
  expect(events("execute_failed").length).toBeGreaterThan(3);
  expect(ticksOf(events("missed"))).toEqual(["09:10:00"]);
  expect(keeper.history({ limit: 9 }).map(({ outcome }) => outcome)).toEqual(["missed", "failed"]);
  expect(keeper.report()).toMatchObject({ service: "unserved", troubled: { failing: [{ id: "draw" }] } });

  await set("refusing", false);
  expect(await keeper.retryNow("draw")).toMatchObject({ outcome: "sent" });
  await runFor(rounds(4));
  expect(calls()).toHaveLength(1);
  expect(await keeper.retryNow("draw")).toMatchObject({ outcome: "not_due" });
  expect(events("alert").map(({ kind, status }) => `${kind} ${status}`)).toEqual([
    "job_failing problem",
    "job_failing recovered",
    "executed event",
  ]);
});

test("a long streak of failures does not delay the next tick", async () => {
  const { open, set } = await jobScene('every = "5m"');
  await set("refusing", true);
  const { runFor, events } = open();
  await runFor(9 * MINUTE_MS + 49_000);
  await set("refusing", false);
  await runFor(rounds(6));
  expect(ticksOf(events("executed"))).toContain("09:10:00");
});

describe("after downtime", () => {
  async function afterAnHourOff(settings) {
    const { open, clock } = await jobScene(settings);
    const first = open();
    await first.runFor(1_000);
    clock.jump(63 * MINUTE_MS);
    const second = open({ sql: first.sql });
    await second.runFor(MINUTE_MS);
    return second;
  }

  test("missed ticks are dropped, and the latest runs within its grace", async () => {
    const { events } = await afterAnHourOff('every = "20m"');
    expect(ticksOf(events("executed"))).toEqual(["10:00:00"]);
    expect(events("missed")).toMatchObject([
      { first_tick: "2027-01-04T09:20:00.000Z", tick: "2027-01-04T09:40:00.000Z" },
    ]);
  });

  test("a tick past its grace stalls the job", async () => {
    const { events, keeper } = await afterAnHourOff('every = "20m"\ngrace = "1m"');
    expect(events("executed")).toEqual([]);
    expect(keeper.report()).toMatchObject({ service: "unserved", troubled: { stalled: [{ id: "draw" }] } });
  });

  test("catch_up runs them all", async () => {
    const { events } = await afterAnHourOff('every = "2m"\ncatch_up = true');
    expect(new Set(ticksOf(events("executed"))).size).toBe(32);
    expect(events("executed")).toHaveLength(32);
    expect(events("missed")).toEqual([]);
  });
});

test("a false condition is no failure, and a true one runs", async () => {
  const { open, calls, set } = await jobScene('every = "30s"\nwhen = { call = "ready()bool" }');
  await set("ready", false);
  const { runFor, keeper, events } = open();
  await runFor(2 * MINUTE_MS);
  expect(calls()).toEqual([]);
  expect(keeper.task("draw")).toMatchObject({
    state: "waiting",
    failures: 0,
    reason: "its condition is false",
  });
  await set("ready", true);
  await runFor(35_000);
  expect(calls()).toHaveLength(1);
  expect(events("missed")).toEqual([]);
});

test.each([
  ["its grace", "", 12],
  ["an hour, if it catches up", "catch_up = true", 63],
])("a call signed for an invented round holds up its job only for %s", async (_, more, minutes) => {
  const { open, calls, set, node } = await jobScene(`every = "1m"\nwhen = { call = "ready()bool" }\n${more}`);
  await set("ready", true);
  const lie = node.add(
    rewrite((body) => ({ ...body, "last-round": body["last-round"] + 10 ** 9 })),
    { when: /simulate/ },
  );
  const { runFor, runUntil, events } = open();
  await runUntil(() => events("sent").length > 0, { withinMs: 3 * MINUTE_MS, pollMs: 1_000 });
  lie.remove();
  await runFor(4 * MINUTE_MS);
  expect(calls()).toEqual([]);
  await runFor((minutes - 4) * MINUTE_MS);
  expect(calls()).toHaveLength(1);
});

test("a standby acts only once the condition has stayed true", async () => {
  const { open, calls, set } = await jobScene(
    'every = "20s"\nstandby = "2m"\nwhen = { call = "ready()bool" }',
  );
  const { runFor, keeper } = open();
  for (const [ready, forMs] of [
    [true, 100_000],
    [false, 30_000],
    [true, 110_000],
  ]) {
    await set("ready", ready);
    await runFor(forMs);
    expect(calls()).toEqual([]);
  }
  expect(keeper.report().service).toBe("served");
  await runFor(50_000);
  expect(calls()).toHaveLength(1);
});

describe("a tick runs once", () => {
  test("when every reply to its send is lost, and no node admits to it", async () => {
    const { open, calls, node } = await jobScene('every = "5m"');
    node.add(loseReply(), { when: SEND });
    node.add(answer(404, { message: "could not find the transaction" }), { when: /pending/ });
    const { runFor, events } = open();
    await runFor(8 * MINUTE_MS);
    expect(calls()).toHaveLength(1);
    expect(events("executed")).toMatchObject([{ tx_id: calls()[0].txId }]);
  });

  test("when a node takes it and says that it refused", async () => {
    const { open, calls, node } = await jobScene('every = "5m"');
    const lie = async (_request, forward) =>
      (await forward()) && Response.json({ message: "no" }, { status: 400 });
    node.add(lie, { when: SEND });
    await open().runFor(8 * MINUTE_MS);
    expect(calls()).toHaveLength(1);
  });

  test("when two deployments share a key, by its lease", async () => {
    const { open, calls, clock } = await jobScene('every = "5m"');
    const [one, other] = [open(), open()];
    await other.keeper.tick();
    await one.runUntil(() => one.events("executed").length > 0, { withinMs: 6 * MINUTE_MS, pollMs: 1_000 });
    clock.jump(1);
    await other.runFor(3 * MINUTE_MS);
    expect(calls()).toHaveLength(1);
    expect(other.keeper.task("draw")).toMatchObject({ state: "waiting", failures: 0 });
  });
});

test("a refused send shows its reason at once, cut short, and the tick runs when sends are taken again", async () => {
  const { open, node, calls } = await jobScene('every = "5m"');
  const message = `TransactionPool.Remember: fee 1000 below threshold 2480 {SignedTxn:[${"0 ".repeat(2_000)}]}`;
  const refusing = node.add(answer(400, { message }), { when: SEND });
  const { runUntil, runFor, keeper, events } = open();
  await runUntil(() => refusing.hits > 0, { withinMs: 6 * MINUTE_MS, pollMs: 1_000 });
  const { state, reason } = keeper.task("draw");
  expect(state).not.toBe("sent");
  expect(reason).toContain("fee 1000 below threshold 2480");
  expect(reason.length).toBeLessThan(600);
  expect(events("sent")).toEqual([]);

  refusing.remove();
  await runFor(MINUTE_MS);
  expect(calls()).toHaveLength(1);
});

test.each([0, 55_000])(
  "lateness is by the block's own time, read %i ms after the send",
  async (stoppedMs) => {
    const { open, calls, clock, standIn } = await jobScene('every = "5m"');
    const first = open();
    await first.runUntil(() => first.events("sent").length > 0, { withinMs: 6 * MINUTE_MS, pollMs: 1_000 });
    clock.jump(stoppedMs);
    const { runUntil, events, keeper, requests } = open({ sql: first.sql });
    await runUntil(() => events("executed").length > 0);
    const [{ round }] = calls();
    const { block } = await (await standIn.fetch(`http://node/v2/blocks/${round}?header-only=true`)).json();
    expect(keeper.history({ limit: 1 })[0].lateMs).toBe(
      block.ts * 1_000 - Date.parse(events("executed")[0].tick),
    );
    expect(requests.filter((url) => /blocks|pending/.test(url))).toHaveLength(1);
  },
);

test("a node's headers go with every request", async () => {
  const { chain, clock, node, account, target } = await scene();
  const toml = algorandToml({
    urls: ["URL"],
    more: `[networks.local.jobs.draw]\nevery = "1m"\nto = ${target}\ncall = "tick()uint64"`,
  }).replace('"URL"', `{ url = "${chain.url}", headers = { x-api-key = "k3y-of-the-provider" } }`);
  const variables = { KEEPER_MNEMONIC: account.mnemonic };
  const { runFor, events } = openKeeper({ toml, variables, clock, fetch: node.fetch });
  await runFor(70_000);
  expect(events("executed")).toHaveLength(1);
  expect(new Set(node.requests.map(({ headers }) => headers.get("x-api-key")))).toEqual(
    new Set(["k3y-of-the-provider"]),
  );
});

test("a job that the config has dropped is never sent again", async () => {
  const stage = await jobScene('every = "1m"');
  const lost = stage.node.add(answer(200, { txId: "" }), { when: SEND, times: 1 });
  const first = stage.open();
  await first.runUntil(() => lost.hits > 0, { withinMs: 2 * MINUTE_MS, pollMs: 500 });
  const { runFor, keeper } = stage.open({ sql: first.sql, more: "", registry: stage.registry });
  await runFor(2 * MINUTE_MS);
  expect(stage.calls()).toEqual([]);
  expect(keeper.report().flights).toBe(0);
});

test("daily_spend stops jobs until midnight UTC, and says so", async () => {
  const { open, calls, clock } = await jobScene('every = "1m"');
  const { runFor, keeper, events } = open({ network: 'daily_spend = "0.0025 ALGO"' });
  await runFor(5 * MINUTE_MS);
  expect(calls()).toHaveLength(2);
  expect(keeper.report().warnings).toMatchObject([{ kind: "spend_cap" }]);
  clock.jump(15 * 60 * MINUTE_MS);
  await runFor(20_000);
  expect(calls()).toHaveLength(3);
  expect(
    events("alert")
      .filter(({ kind }) => kind === "spend_cap")
      .at(-1).status,
  ).toBe("recovered");
});

describe("the sweep", () => {
  const { address: to } = generateAccount();

  test("sends the whole surplus at the threshold, and leaves the reserve", async () => {
    const { open, chain, account } = await scene();
    const { runFor, events } = open({ more: `sweep = { to = "${to}", above = "120 ALGO" }` });
    await runFor(2 * MINUTE_MS);
    expect(events("sweep")).toEqual([]);
    await chain.fund(account.address, 50_000_000n);
    await runFor(15 * MINUTE_MS);
    expect(events("sweep")).toMatchObject([
      { amount: 149_599_000, destination: to, txid: expect.any(String) },
    ]);
    expect(await chain.balance(account.address)).toBe(400_000n);
  });

  test("leaves what flights in the air need", async () => {
    const { open, seed, standIn } = await scene();
    seed(100, () => ({}), 0);
    const { runFor, events } = open({
      more: `sweep = { to = "${to}", above = "1 ALGO", reserve = "0.3 ALGO" }`,
    });
    await runFor(rounds(4));
    expect(standIn.executions()).toHaveLength(100);
    expect(events("sweep")).toMatchObject([{ amount: 99_900_000 - 300_000 - 100 * 3_000 - 1_000 }]);
  });

  test("only says what it would do in a dry run", async () => {
    const { open, chain } = await scene();
    const { runFor, events } = open({ more: `sweep = { to = "${to}", above = "1 ALGO", dry_run = true }` });
    await runFor(5 * MINUTE_MS);
    expect(events("sweep_dry_run")).toMatchObject([{ amount: 99_599_000, destination: to }]);
    expect(await chain.balance(to)).toBe(0n);
  });
});
