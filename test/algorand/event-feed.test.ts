// How events are read when nodes lag, prune, lie or cost requests.
import { Buffer } from "node:buffer";
import { expect, test } from "vitest";
import { createStandIn } from "../../devnet/algod/stand-in.ts";
import { answer, FaultProxy, rewrite } from "../../devnet/fault-proxy.ts";
import { decodeBlock } from "../../keeper/chains/algorand/node/block.ts";
import { NodeFault } from "../../keeper/core/errors.ts";
import { jobScene } from "./support/job-scene.ts";
import { rounds, SEND } from "./support/scene.ts";

const MINUTE_MS = 60_000;
const BLOCK = /\/v2\/blocks\//;
const NO_BLOCK = answer(404, { message: "failed to retrieve information from the ledger" });

async function eventScene(standInOptions = {}) {
  const stage = await jobScene(standInOptions);
  const { chain, app } = stage;
  const job = (more = "") =>
    `on = { event = "Opened(uint64 id, address who)"${more} }\nto = ${app}\ncall = "answer(uint64)void"\nargs = ["{event.id}"]`;
  const emit = async (id) =>
    Number(
      (await chain.call(app, "open(uint64,uint64,address)void", id, 1, chain.funder.address)).confirmedRound,
    );
  return { ...stage, job, emit, standIn: chain.standIn };
}

test("an answer is sent in the round of its event", async () => {
  const { open, job, emit, state, standIn, node } = await eventScene();
  const { runFor } = open({ reply: job() });
  await runFor(rounds(3));
  const sentAt = [];
  node.add((_request, forward) => sentAt.push(standIn.round) && forward(), { when: SEND });
  const round = await emit(1);
  await runFor(rounds(4));
  expect(sentAt).toEqual([round]);
  expect((await state()).count).toBe(1n);
});

test("100 jobs cost the requests of one: a wait and a block for each round", async () => {
  const requestsOf = async (count) => {
    const { open, job } = await eventScene();
    const { runFor, requests } = open(
      Object.fromEntries(Array.from({ length: count }, (_, id) => [`job${id}`, job()])),
    );
    await runFor(rounds(2));
    requests.length = 0;
    await runFor(rounds(10));
    return requests.length;
  };
  const [one, hundred] = [await requestsOf(1), await requestsOf(100)];
  expect(hundred).toBe(one);
  expect(one).toBeLessThanOrEqual(2 * 11);
});

test("with events_every, the blocks are read together and no request waits for a round", async () => {
  const { open, job, emit, state, clock } = await eventScene();
  const { runFor, requests, events } = open({ reply: job() }, { network: 'events_every = "2m"' });
  await runFor(1_000);
  await emit(7);
  requests.length = 0;
  await runFor(MINUTE_MS);
  expect(requests.filter((url) => /blocks|wait-for/.test(url))).toEqual([]);
  await runFor(Date.UTC(2027, 0, 4, 9, 2, 15) - clock.nowMs());
  expect(events("executed")).toHaveLength(1);
  expect((await state()).total).toBe(7n);
});

test("after a gap longer than the node keeps, the gap is recorded once and later events are answered", async () => {
  const { open, job, emit, state, standIn } = await eventScene({ blocksKept: 1_000 });
  const first = open({ reply: job() });
  await first.keeper.tick();
  const firstUnread = standIn.round + 1;
  await emit(1);
  standIn.advance(90_000);
  await emit(10);
  standIn.advance(990);
  const lastPruned = standIn.round - 1_000;

  const { runFor, keeper, events } = open({ reply: job() }, { sql: first.sql });
  await runFor(MINUTE_MS);
  expect(await state()).toEqual({ count: 1n, total: 10n });
  expect(keeper.history({ limit: 9 }).filter(({ outcome }) => outcome === "missed")).toMatchObject([
    { tasks: ["reply"], reason: expect.stringContaining(`rounds ${firstUnread} to ${lastPruned}`) },
  ]);
  expect(events("alert")).toContainEqual(expect.objectContaining({ kind: "missed_tick", status: "problem" }));
});

test("an archival fallback fills what the first node has pruned", async () => {
  const { open, job, emit, state, standIn, node } = await eventScene();
  const round = await emit(3);
  standIn.advance(1_020);
  const isPruned = ({ path }) => Number(/blocks\/(\d+)/.exec(path)?.[1]) <= standIn.round - 1_000;
  node.add(NO_BLOCK, { when: isPruned });
  const archive = new FaultProxy(standIn.fetch);
  const fetch = (url, init) => (url.includes(":2/") ? archive : node).fetch(url, init);
  const urls = ["http://127.0.0.1:1", "http://127.0.0.1:2"];
  const { logged, keeper } = open({ reply: job(`, from_round = ${round}`) }, { urls, fetch });
  await logged("executed");
  expect((await state()).total).toBe(3n);
  expect(keeper.history({ limit: 9 }).map(({ outcome }) => outcome)).toEqual(["executed"]);
});

test("a job that reads its past holds up no job that is up to date", async () => {
  const { open, job, emit, standIn } = await eventScene();
  const jobs = { recent: job(", where = { id = [2, 3] }") };
  const first = open(jobs);
  const round = await emit(1);
  standIn.advance(300);
  await first.keeper.tick();
  await emit(2);
  const { logged } = open({ ...jobs, past: job(`, from_round = ${round - 200}`) }, { sql: first.sql });
  expect((await logged("executed", 3)).map((line) => line.job)).toEqual(["recent", "past", "past"]);
});

test.each([
  ["lacks its latest blocks", NO_BLOCK, "does not have block"],
  ["bars blocks", answer(403, "not in your plan"), "not in your plan"],
  ["sends something else for a block", answer(200, {}), "malformed"],
])("a node that %s loses no event, and health says why", async (_name, fault, words) => {
  const { open, job, emit, state, node } = await eventScene();
  const { runFor, keeper } = open({ reply: job() });
  await runFor(rounds(1));
  const rule = node.add(fault, { when: BLOCK });
  await emit(5);
  await runFor(2 * MINUTE_MS);
  expect(JSON.stringify(keeper.report().causes)).toContain(words);
  rule.remove();
  await runFor(2 * MINUTE_MS);
  expect(await state()).toEqual({ count: 1n, total: 5n });
  expect(keeper.report().causes).toEqual([]);
});

test.each(["when the job starts", "later"])("an invented round %s passes over no event", async (when) => {
  const { open, job, emit, state, node } = await eventScene();
  const { runFor, keeper } = open({ reply: job() });
  if (when === "later") await runFor(rounds(2));
  const inflate = rewrite((body) => ({ ...body, "last-round": body["last-round"] + 10 ** 6 }));
  const lie = node.add(inflate, { when: /params|status/ });
  await runFor(rounds(3));
  lie.remove();
  await runFor(MINUTE_MS);
  await emit(5);
  await runFor(MINUTE_MS);
  expect((await state()).total).toBe(5n);
  expect(keeper.history({ limit: 9 }).map(({ outcome }) => outcome)).toEqual(["executed"]);
});

test("a node that has stopped is reported, though it answers every request", async () => {
  const { open, job, node, standIn } = await eventScene();
  const { runFor, keeper } = open({ reply: job() });
  await runFor(rounds(2));
  const { round } = standIn;
  const frozen = node.add(
    rewrite((body) => ({ ...body, "last-round": round })),
    { when: /params|status/ },
  );
  await runFor(5 * MINUTE_MS);
  expect(keeper.task("reply").reason).toContain(`no node has shown a round after ${round}`);
  expect(keeper.report().service).toBe("unserved");
  frozen.remove();
  await runFor(MINUTE_MS);
  expect(keeper.report().service).toBe("served");
});

test("events wait on the chain while their job's queue is full, and only an oversized block loses any", async () => {
  const { open, job, emit, chain, app, state } = await eventScene();
  const { keeper, runFor, events } = open({ small: `${job()}\nmax_queued = 10` });
  await keeper.tick();
  for (const events of [8, 8, 12])
    await chain.call(app, "open(uint64,uint64,address)void", 1, events, chain.funder.address);
  await emit(100);
  await runFor(2 * MINUTE_MS);
  expect(events("executed")).toHaveLength(8 + 8 + 10 + 1);
  expect((await state()).total).toBe(36n + 36n + 55n + 100n);
  expect(keeper.history({ limit: 99 }).filter(({ outcome }) => outcome !== "executed")).toMatchObject([
    { outcome: "dropped", reason: expect.stringContaining("2 events") },
  ]);
});

test("a changed from_round reads the past again, and answers only what has not been answered", async () => {
  const { open, job, emit, state } = await eventScene();
  const round = await emit(1);
  const first = open({ reply: job() });
  await first.keeper.tick();
  await emit(10);
  await first.logged("executed");
  await open({ reply: job(`, from_round = ${round}`) }, { sql: first.sql }).runFor(MINUTE_MS);
  expect(await state()).toEqual({ count: 2n, total: 11n });
});

test("a log that starts like the event and is not one is recorded as dropped", async () => {
  const { open, chain, app } = await eventScene();
  const { keeper, runFor } = open(
    { odd: `on = { event = "Noted(string,uint64[])" }\nto = ${app}\nraw_args = []` },
    {
      // The node's bytes are damaged in place of a contract that logs bad UTF-8.
      async fetch(url, init) {
        const reply = await chain.standIn.fetch(url, init);
        const bytes = Buffer.from(await reply.arrayBuffer())
          .toString("latin1")
          .replaceAll("mark", "\xff\xff\xff\xff");
        return new Response(Buffer.from(bytes, "latin1"), reply);
      },
    },
  );
  await keeper.tick();
  await chain.call(app, "note(string,uint64[])void", "mark", []);
  await runFor(rounds(4));
  expect(keeper.history({ limit: 9 })).toMatchObject([
    { outcome: "dropped", reason: expect.stringContaining("does not decode") },
  ]);
});

test("a LocalNet that is reset is read from its new head", async () => {
  const { open, job, clock } = await eventScene();
  const first = open({ reply: job() });
  await first.runFor(rounds(2));
  const reset = createStandIn({ clock, firstRound: 5, genesisId: "sandnet-v1" });
  const { runFor, requests } = open({ reply: job() }, { sql: first.sql, fetch: reset.fetch });
  await runFor(3 * MINUTE_MS);
  expect(requests).toContainEqual(expect.stringContaining(`/v2/blocks/${reset.round - 1}?format=msgpack`));
});

test("an event that does not fit the call fails alone", async () => {
  const { open, emit, app, state } = await eventScene();
  const on = 'on = { event = "Opened(uint64 id, address who)" }';
  const { keeper, logged } = open({
    narrow: `${on}\nto = ${app}\ncall = "answer(uint8)void"\nargs = ["{event.id}"]`,
    picky: `${on}\nto = ${app}\nraw_args = ["sync", 1]\nwhen = { call = "absent(uint64)", args = ["{event.id}"], revert_is_false = true }`,
    wide: `${on}\nto = ${app}\ncall = "answer(uint64)void"\nargs = ["{event.id}"]`,
  });
  await keeper.tick();
  await emit(300);
  await logged("executed");
  expect(await state()).toEqual({ count: 1n, total: 300n });
  expect(keeper.task("narrow").reason).toContain("{event.id}: out of range");
  expect(keeper.task("picky").reason).toContain("its condition is false");
});

test("a block with any one byte damaged is read, or is the node's fault", async () => {
  const { emit, standIn } = await eventScene();
  const round = await emit(1);
  const reply = await standIn.fetch(`http://node/v2/blocks/${round}?format=msgpack`);
  const bytes = Buffer.from(await reply.arrayBuffer());
  expect(decodeBlock(bytes, round).transactions.map((txn) => txn.txId())).toEqual([
    standIn.landed().at(-1).txId,
  ]);
  for (const [place, byte] of bytes.entries()) {
    const damaged = Buffer.from(bytes).fill(byte ^ 0x41, place, place + 1);
    try {
      for (const txn of decodeBlock(damaged, round).transactions) txn.txId();
    } catch (error) {
      expect(error).toBeInstanceOf(NodeFault);
    }
  }
});
