import * as fc from "fast-check";
import { expect, test } from "vitest";
import {
  historyQueryOf,
  mergeHistories,
  mergeReports,
  mergeTaskPages,
  taskQueryOfEach,
} from "../../keeper/core/views/merge.ts";
import { appendHistory, readHistory } from "../../keeper/store/history.ts";
import { migrate } from "../../keeper/store/schema.ts";
import { nodeSqlite } from "../support/sqlite.ts";
import { every, FakeChain, START_MS } from "./jobs/fake-chain.ts";

test("paging through several signers' history gives each entry once, in each signer's own order", async () => {
  const burst = fc.record({ signer: fc.nat(2), stepMs: fc.integer({ min: -2, max: 5 }), size: fc.nat(130) });
  const property = fc.property(fc.array(burst), fc.integer({ min: 7, max: 90 }), (bursts, limit) => {
    const stores = [nodeSqlite(), nodeSqlite(), nodeSqlite()];
    for (const sql of stores) migrate(sql);
    const written = [[], [], []];
    let atMs = START_MS;
    for (const { signer, stepMs, size } of bursts) {
      atMs += stepMs;
      const runs = Array.from({ length: size }, (_, index) => String(written[signer].length + index));
      written[signer].push(...runs);
      appendHistory(
        stores[signer],
        runs.map((run) => ({ atMs, run, tasks: [String(signer)] })),
      );
    }

    const read = [];
    for (let isMore = true; isMore; ) {
      const query = { limit, before: read.at(-1)?.number };
      const histories = stores.map((sql, position) => readHistory(sql, historyQueryOf(query, position, 3)));
      const page = mergeHistories(histories, query);
      read.push(...page);
      isMore = page.length > 0;
    }
    const runsOf = (signer) => read.filter(({ tasks }) => tasks[0] === String(signer)).map(({ run }) => run);
    expect([0, 1, 2].map((signer) => runsOf(signer).reverse())).toEqual(written);
    expect(read.every(({ number }) => Number.isSafeInteger(number))).toBe(true);
  });
  await fc.assert(property, { seed: 17, numRuns: 12 });
});

async function twoSigners() {
  const own = new FakeChain({ a: every(5), b: every(5) });
  const swaps = new FakeChain({ c: every(5), d: every(5) }, { signer: "swaps" });
  swaps.revertsWhenMined = (call) => (JSON.stringify(call).includes('"d"') ? "closed" : undefined);
  for (const chain of [own, swaps]) await chain.run(18);
  return [own.keeper, swaps.keeper];
}

test("a network's report adds up its signers, and is as bad as the worst of them", async () => {
  const [own, swaps] = (await twoSigners()).map((keeper) => keeper.report());
  const merged = mergeReports([own, swaps]);
  expect([own.service, merged.service]).toEqual(["served", "unserved"]);
  expect(merged.tasks).toBe(4);
  expect(merged.totals.outcomes.executed).toBe(own.totals.outcomes.executed + swaps.totals.outcomes.executed);
  expect(merged.hours).toMatchObject([
    { startMs: own.hours[0].startMs, fees: own.hours[0].fees + swaps.hours[0].fees },
  ]);
  expect(merged.troubled.failing).toMatchObject([{ id: "d", signer: "swaps" }]);
  expect(mergeReports([own])).toBe(own);
});

test("a cause names its signer, unless every signer has it", async () => {
  const keepers = await twoSigners();
  const causes = () => mergeReports(keepers.map((keeper) => keeper.report())).causes;
  await keepers[1].pause();
  expect(causes()).toMatchObject([{ kind: "paused", signer: "swaps" }]);
  await keepers[0].pause();
  expect(causes()).toMatchObject([{ kind: "paused", signer: undefined }]);
});

test("pages of tasks run through all signers, with the troubled first if that is asked", async () => {
  const keepers = await twoSigners();
  const idsOn = (query) => {
    const page = mergeTaskPages(
      keepers.map((keeper) => keeper.tasks(taskQueryOfEach(query, 2))),
      query,
    );
    expect(page.total).toBe(4);
    return page.tasks.map(({ id }) => id);
  };
  expect([0, 3].map((offset) => idsOn({ offset, limit: 3 }))).toEqual([["a", "b", "c"], ["d"]]);
  expect(idsOn({ offset: 0, limit: 1, worstFirst: true })).toEqual(["d"]);
});
