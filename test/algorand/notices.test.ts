import { decodeAddress } from "algosdk";
import { expect, test } from "vitest";
import { generateAccount } from "../../devnet/algorand.ts";
import { rounds, scene } from "./support/scene.ts";

const MINUTE_MS = 60_000;
const RICH = 10n ** 9n;
const JOB = '[networks.local.jobs.yearly]\ncron = "0 0 1 1 *"\nto = 1234\ncall = "tick()void"';

const told = (lines) => lines.map(({ kind, status, task }) => `${kind} ${status} ${task}`);

test("a first run announces only what is broken, and a restart repeats nothing", async () => {
  const { seed, open } = await scene();
  seed(3, () => ({ balance: RICH }), 500);
  const dry = seed(1, () => ({ balance: 1n }));
  const first = open();
  await first.runFor(2 * MINUTE_MS);
  expect(told(first.events("alert"))).toEqual([`run_dry problem ${dry}`]);

  const second = open({ sql: first.sql });
  await second.keeper.start();
  await second.runFor(2 * MINUTE_MS);
  expect(second.events("alert")).toEqual([]);
});

test("an upkeep's life is told once, change by change, by a keeper with no key", async () => {
  const { open, chain, registry, target } = await scene();
  const rival = await chain.newAccount();
  const { runFor, events } = open({ watching: true });
  const changes = [];
  const afterAScan = async () => {
    const before = events("alert").length;
    await runFor(MINUTE_MS);
    changes.push(told(events("alert").slice(before)));
  };

  await afterAScan();
  const id = await chain.register(registry, { target, funding: 4_000n, policy: 1n });
  await afterAScan();
  await afterAScan();
  await chain.send([await chain.executeTransaction(registry, id, rival)], rival);
  await afterAScan();
  await chain.topUp(registry, id, RICH);
  await chain.send([await chain.executeTransaction(registry, id, rival)], rival);
  await afterAScan();
  await chain.cancel(registry, id);
  await afterAScan();

  expect(changes).toEqual([
    [],
    [`registered event ${id}`, `short_runway problem ${id}`],
    [`unserviced problem ${id}`],
    [`executed event ${id}`, `unserviced recovered ${id}`, `run_dry problem ${id}`],
    [`executed event ${id}`, `short_runway recovered ${id}`, `run_dry recovered ${id}`],
    [`cancelled event ${id}`],
  ]);
  expect(events("alert").find(({ kind }) => kind === "executed").text).toContain(rival.address);
});

test("the problems of a registry that leaves the config are closed", async () => {
  const { seed, open } = await scene();
  const id = seed(1, () => ({ balance: 1n }));
  const first = open();
  await first.runFor(1_000);
  const second = open({ sql: first.sql, registry: undefined, more: JOB });
  await second.runFor(1_000);
  expect(told(second.events("alert"))).toEqual([`run_dry recovered ${id}`]);
});

test("an upkeep that is cancelled while dry is not called revived", async () => {
  const { seed, open, chain, registry } = await scene();
  const id = seed(1, () => ({ balance: 1n }));
  const { runFor, events } = open();
  await runFor(1_000);
  await chain.cancel(registry, id);
  await runFor(MINUTE_MS);
  expect(events("alert").at(-1)).toMatchObject({ status: "recovered", text: `Task ${id} is gone.` });
});

test("a stranger's upkeep is announced, and only the chosen kinds are", async () => {
  const { seed, open, chain } = await scene();
  seed(1, () => ({ balance: 1n }));
  const theirs = seed(1, () => ({ creator: decodeAddress(generateAccount().address).publicKey }));
  const { runFor, events } = open({
    top: '[alerts]\nkinds = ["stranger"]\n',
    more: `ours = ["${chain.funder.address}"]`,
  });
  await runFor(rounds(30));
  expect(told(events("alert"))).toEqual([`stranger event ${theirs}`]);
});

test("with a channel set, alerts wait in the outbox and are not logged", async () => {
  const { seed, open } = await scene();
  seed(1, () => ({ balance: RICH }), 0);
  const { runFor, events, outbox } = open({
    top: '[alerts]\nwebhook = "http://127.0.0.1:3/hook"\n',
    more: 'explorer = "https://explorer.example/tx/{tx}"',
  });
  await runFor(rounds(4));
  const link = `https://explorer.example/tx/${events("executed")[0].tx_id}`;
  expect(outbox.after(0, 10)).toMatchObject([{ number: 1, kind: "executed", network: "local", link }]);
  expect(events("alert")).toEqual([]);
});
