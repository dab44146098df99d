import * as fc from "fast-check";
import { expect, test } from "vitest";
import { freezeAndHandOver } from "../../../keeper/core/jobs/handover.ts";
import { openStore } from "../../../keeper/store/store.ts";
import { CODE, every, FakeChain, START_MS, WEBHOOK } from "./fake-chain.ts";

/** Signers of one network, each with its own store. `deploy(owner)` gives the job to one of them. */
function signers(job, count = 2) {
  const chains = Array.from({ length: count }, () => new FakeChain({}));
  const retired = new Set();
  const answerOf = (chain, jobs) =>
    structuredClone(
      retired.has(chain)
        ? freezeAndHandOver(openStore(chain.sql, { nowMs: () => chain.nowMs }).store, jobs)
        : chain.keeper.handOver(jobs),
    );
  for (const chain of chains) {
    const others = chains.filter((other) => other !== chain);
    chain.askOtherSigners = async (jobs) => others.map((other) => answerOf(other, jobs));
  }
  return {
    chains,
    retired,
    deploy(owner, reached = chains) {
      for (const chain of reached) {
        chain.otherSignersJobs = chain === chains[owner] ? {} : { job };
        chain.restart(chain === chains[owner] ? { job } : {});
      }
    },
    async run(seconds) {
      for (let second = 0; second < seconds; second++) {
        for (const chain of chains) await (retired.has(chain) ? chain.pass(1_000) : chain.run(1));
      }
    },
    keys: () => chains.flatMap((chain) => chain.ran().map(({ key }) => key)).sort(),
  };
}

test("however a job moves between signers, and whichever a deploy reaches first, each tick runs once", async () => {
  const move = fc.record({ owner: fc.nat(2), first: fc.nat(2), lag: fc.nat(4), stay: fc.nat(9) });
  const property = fc.asyncProperty(fc.array(move, { minLength: 1, maxLength: 4 }), async (moves) => {
    const { chains, deploy, run, keys } = signers({ ...every(4), catchUp: true }, 3);
    for (const chain of chains) chain.confirmations = 2;
    deploy(0);
    await run(6);
    for (const { owner, first, lag, stay } of moves) {
      deploy(owner, [chains[first]]);
      await run(lag);
      deploy(owner, chains.toSpliced(first, 1));
      await run(stay);
    }
    await run(14);
    const ticks = keys().map(Number);
    expect(ticks).toEqual(ticks.map((_, index) => START_MS + 3_000 + index * 4_000));
    expect(chains[0].nowMs - ticks.at(-1)).toBeLessThanOrEqual(8_000);
  });
  await fc.assert(property, { seed: 17, numRuns: 15 });
});

test("a webhook's queue and its ended keys move with the job, there and back", async () => {
  const { chains, deploy, run, keys } = signers(WEBHOOK);
  const post = (signer, key) => chains[signer].keeper.submit("job", key, { kind: "webhook", body: "{}" });
  deploy(0);
  post(0, "done");
  await run(6);
  chains[0].isHeldBack = () => "too dear";
  post(0, "waiting");
  await run(2);
  deploy(1);
  for (const key of ["done", "new"]) post(1, key);
  await run(20);
  chains[0].isHeldBack = () => undefined;
  deploy(0);
  await run(20);
  expect(keys()).toEqual(["done", "new", "waiting"]);
  expect(post(0, "new").outcome).toBe("repeat");
});

test.each([
  ["takes the job over", 1],
  ["loses the job again at once", 2],
])("a webhook that a signer accepts before its first pass runs, if the signer then %s", async (_, owner) => {
  const { chains, deploy, run, keys } = signers(WEBHOOK, 3);
  deploy(0);
  await run(4);
  deploy(1);
  chains[1].keeper.submit("job", "early", { kind: "webhook", body: "{}" });
  for (const chain of chains) chain.pass(50);
  deploy(owner);
  await run(20);
  expect(keys()).toEqual(["early"]);
});

test("a webhook is run even if its job moves away and back before the first signer hears of it", async () => {
  const { chains, deploy, run, keys } = signers(WEBHOOK);
  deploy(0);
  await run(4);
  deploy(1, [chains[1]]);
  chains[1].keeper.submit("job", "stray", { kind: "webhook", body: "{}" });
  await run(4);
  deploy(0, [chains[1]]);
  await chains[1].run(4);
  await chains[0].run(7 * 60);
  expect(keys()).toEqual(["stray"]);
});

test("a job's storage moves with it", async () => {
  const { chains, deploy, run } = signers({ ...every(10), ...CODE });
  const seen = [];
  for (const chain of chains) {
    chain.runCode = async ({ storage }) => {
      seen.push(storage.size);
      return {
        kind: "skip",
        note: "",
        output: [],
        storage: new Map([...storage, [String(storage.size), ""]]),
      };
    };
  }
  for (const owner of [0, 1, 0]) {
    deploy(owner);
    await run(20);
  }
  expect(seen).toEqual([0, 1, 2, 3, 4, 5]);
});

test("a run that a retired signer had in flight is dropped on the record, and not sent again", async () => {
  const { chains, deploy, run, keys, retired } = signers(every(60));
  deploy(0);
  await run(60);
  expect(chains[0].keeper.report().flights).toBe(1);
  retired.add(chains[0]);
  deploy(1, [chains[1]]);
  await run(70);
  expect(keys()).toEqual([START_MS + 59_000, START_MS + 119_000].map(String));
  expect(chains[1].history("dropped")).toMatchObject([
    { reason: expect.stringContaining("signer left the config") },
  ]);
});

test.each([
  ["daily_spend", { dailySpend: 25n }],
  ["daily_amount", { amounts: () => [{ limit: "0", amount: 4n, dailyAmount: 10n }] }],
])("a run that a retired signer had in flight counts against the job's %s", async (_, limit) => {
  const { chains, deploy, run, keys, retired } = signers({ ...every(60), ...limit });
  deploy(0);
  await run(60);
  retired.add(chains[0]);
  deploy(1, [chains[1]]);
  await run(130);
  expect(keys()).toHaveLength(2);
});

test("code hears of a run that its retired signer had in flight", async () => {
  const { chains, deploy, run, retired } = signers({ ...every(60), ...CODE });
  const heard = [];
  for (const chain of chains) {
    chain.runCode = async ({ kind, storage, failure }) => {
      if (kind === "decide")
        return { kind: "calls", calls: [{}], handlers: { onFailure: true }, storage, output: [] };
      heard.push(failure);
      return { kind: "done", storage, output: [] };
    };
  }
  chains[0].confirmations = 100;
  deploy(0);
  await run(64);
  retired.add(chains[0]);
  deploy(1, [chains[1]]);
  await run(10);
  expect(heard).toMatchObject([
    { kind: "dropped", reason: expect.stringContaining("signer left the config") },
  ]);
});

test("a new job that moves before any signer has run it keeps the ticks that came meanwhile", async () => {
  const { chains, deploy, run, keys } = signers({ ...every(10), catchUp: true });
  chains[0].askOtherSigners = async (busy) => [{ copies: new Map(), busy, isPaused: false }];
  deploy(0);
  await run(25);
  deploy(1);
  await run(10);
  expect(keys()).toEqual([9, 19, 29].map((second) => String(START_MS + second * 1_000)));
});

test("a retired signer that comes back with its job repeats none of the runs made meanwhile", async () => {
  const { chains, deploy, run, keys, retired } = signers({ ...every(10), catchUp: true });
  deploy(0);
  await run(15);
  retired.add(chains[0]);
  deploy(1, [chains[1]]);
  await run(30);
  retired.clear();
  deploy(0);
  await run(20);
  expect(keys()).toEqual([9, 19, 29, 39, 49, 59].map((second) => String(START_MS + second * 1_000)));
});

test("a job whose former signer is stuck says so, and is overdue", async () => {
  const { chains, deploy, run } = signers(every(10));
  deploy(0);
  await run(2);
  deploy(1, [chains[1]]);
  await run(130);
  expect(chains[1].ran()).toEqual([]);
  expect(chains[1].keeper.task("job")).toMatchObject({
    state: "stalled",
    reason: expect.stringContaining("former signer"),
  });
});

test("a job's pause moves with it, and the latest order holds even if it came during the move", async () => {
  const { chains, deploy, run, keys } = signers(every(4));
  deploy(0);
  await run(2);
  await chains[0].keeper.setPaused("job", true);
  deploy(1);
  await run(30);
  expect([chains[1].keeper.task("job").state, keys()]).toEqual(["paused", []]);

  await chains[1].keeper.setPaused("job", false);
  deploy(0);
  await run(20);
  expect(chains[0].ran().length).toBeGreaterThan(2);

  await chains[0].keeper.setPaused("job", true);
  deploy(1, [chains[1]]);
  await run(2);
  await chains[1].keeper.setPaused("job", false);
  deploy(1, [chains[0]]);
  await run(20);
  expect(chains[1].ran().length).toBeGreaterThan(2);
  expect(chains.flatMap((chain) => chain.alerts("missed_tick"))).toEqual([]);
});

test("what a job has spent today moves with it, there and back", async () => {
  const { deploy, run, keys } = signers({ ...every(10), dailySpend: 55n });
  for (const owner of [0, 1, 0, 1]) {
    deploy(owner);
    await run(25);
  }
  expect(keys()).toHaveLength(5);
});
