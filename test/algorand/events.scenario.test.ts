// ARC-28 events, read from blocks.
import { expect, test } from "vitest";
import { abiCall, generateAccount } from "../../devnet/algorand.ts";
import { appCall } from "../devnet/algod/support.ts";
import { jobScene } from "./support/job-scene.ts";
import { SEND } from "./support/scene.ts";

const OPEN = "open(uint64,uint64,address)void";
/** A program may log 1,024 bytes, and each of these events takes 44. */
const EVENTS_PER_CALL = 23;

const answering = (app, on) =>
  `on = { ${on} }\nto = ${app}\ncall = "answer(uint64)void"\nargs = ["{event.0}"]`;

test("an event is answered if it is the job's app's and fits `where`, from an inner transaction too", async () => {
  const { chain, app, open, state } = await jobScene();
  const other = await chain.deployJobTarget();
  const [ours, theirs] = [generateAccount().address, generateAccount().address];
  await chain.call(app, OPEN, 1_000, 1, ours);
  const { keeper, logged } = open({
    reply: answering(app, `event = "Opened", abi = "Target.arc56.json", where = { who = "${ours}" }`),
  });
  await keeper.tick();

  const through = abiCall("open_through(uint64,uint64,address)void", app, 2n ** 53n, ours);
  await chain.send([
    await appCall(chain, app, abiCall(OPEN, 100, 1, theirs)),
    await appCall(chain, other, abiCall(OPEN, 10, 1, ours)),
    await appCall(chain, app, abiCall(OPEN, 1, 1, ours)),
    await appCall(chain, other, through, { fee: 2_000n, foreignApps: [app] }),
  ]);
  await logged("executed", 2);
  expect(await state()).toEqual({ count: 2n, total: 2n ** 53n + 1n });
});

test("a job's code is given the event's fields, and its log with the id of its transaction", async () => {
  const { chain, app, open } = await jobScene();
  const { confirmedRound, txn } = await chain.call(app, "note(string,uint64[])void", "é", [1n, 2n ** 60n]);
  const triggers = [];
  const runCode = async ({ run, storage }) => {
    triggers.push(run.trigger);
    return { kind: "skip", note: "seen", storage, output: [] };
  };
  const on = `on = { event = "Noted(string text, uint64[] amounts)", app = ${app}, from_round = ${confirmedRound} }`;
  await open({ code: `${on}\nrun = "jobs/note.ts"\nallow = []` }, { runCode }).runUntil(
    () => triggers.length > 0,
  );
  const round = Number(confirmedRound);
  expect(triggers).toMatchObject([
    {
      kind: "event",
      height: round,
      event: { text: "é", 0: "é", amounts: [1n, 2n ** 60n] },
      log: { app, round, txId: txn.txn.txID(), sender: chain.funder.address },
    },
  ]);
});

test("1,000 events in one block are each answered once, though the keeper is killed among its sends", async () => {
  const { chain, app, open, state, node } = await jobScene();
  const jobs = { reply: answering(app, 'event = "Opened(uint64,address)"') };
  let isKilled = false;
  let sends = 0;
  // A killed keeper hears no reply and writes nothing more, so its lease has to run out.
  const killed = Promise.withResolvers();
  const fetch = async (url, init) => {
    const reply = isKilled || (await node.fetch(url, init));
    if (SEND.test(`${init.method} ${new URL(url).pathname}`) && ++sends === 410) isKilled = true;
    if (!isKilled) return reply;
    killed.resolve();
    return new Promise(() => {});
  };
  const first = open(jobs, { fetch });
  await first.keeper.tick();

  const calls = [];
  for (let id = 1; id <= 1_000; id += EVENTS_PER_CALL) {
    const events = Math.min(EVENTS_PER_CALL, 1_001 - id);
    calls.push(await appCall(chain, app, abiCall(OPEN, id, events, chain.funder.address)));
  }
  const groups = [calls.slice(0, 16), calls.slice(16, 32), calls.slice(32)];
  // They are sent as a round begins, so that they share a block. In dev mode each group makes its own.
  await chain.advance(1);
  await Promise.all(groups.map((group) => chain.submit(group)));
  await Promise.race([killed.promise, first.runFor(600_000)]);
  expect(sends).toBeGreaterThanOrEqual(410);

  const second = open(jobs, { sql: first.sql });
  const answered = () => [...first.events("executed"), ...second.events("executed")];
  await second.runUntil(() => answered().length >= 1_000, { withinMs: 400_000, pollMs: 1_000 });
  expect(await state()).toEqual({ count: 1_000n, total: 500_500n });
  const emittedIn = new Set(answered().map(({ run }) => run.split(":")[0]));
  expect(emittedIn.size).toBe((await chain.isDevMode()) ? groups.length : 1);
  expect(second.keeper.report().flights).toBe(0);
  expect(second.keeper.task("reply")).toMatchObject({ state: "waiting", failures: 0 });
}, 600_000);
