import { expect, test } from "vitest";
import { dueTimes, noteOffered } from "../../keeper/chains/evm/registry/due-times.ts";
import { CycleState, Outcome } from "../../keeper/chains/evm/registry/enums.ts";
import { Table } from "../../keeper/chains/evm/registry/table.ts";
import { DAY_MS } from "../../keeper/core/time.ts";

const BLOCK_MS = 2_000;
const TICK_MS = 3 * DAY_MS;

/** A registry with a predicate task and a cron task, looked at once in each block. */
function registryOn(plan) {
  const logged = [];
  let [nowMs, height] = [DAY_MS, 0];
  const context = {
    clock: { nowMs: () => nowMs },
    state: (_, initial) => initial(),
    blob: () => ({ write() {} }),
    log: (event) => logged.push(event),
  };
  const table = new Table(context, "registry");
  const row = { owner: "0x01", nextTickMs: 0, retryMs: 0, expiryMs: 0, notes: {} };
  table.replace([
    { ...row, id: "0", outcome: Outcome.PREDICATE_FALSE },
    { ...row, id: "1", outcome: Outcome.NOT_DUE, nextTickMs: TICK_MS },
  ]);
  table.seen.size = 2;
  table.seen.cycle = { index: 1, state: CycleState.STARTED, endMs: 9 * DAY_MS };
  const registry = {
    table,
    context,
    config: { plan },
    reader: { heads: { isOverdue: () => false } },
    records: () => ({ inFlight: () => [], backoff() {} }),
  };
  function afterRefreshes(count, gapMs = BLOCK_MS) {
    for (let look = 0; look < count; look++) {
      nowMs += gapMs;
      noteOffered(registry, { head: { height: ++height }, time: BigInt(nowMs / 1_000) });
    }
    return Object.fromEntries([...dueTimes(registry)].map(({ task, at }) => [task, at]));
  }
  return { afterRefreshes, logged };
}

test("on the Free plan, predicates go from every block to every 30 seconds until the next day, and ticks keep their time", () => {
  const { afterRefreshes, logged } = registryOn("free");
  expect(afterRefreshes(3_999)[0]).toEqual({ height: 4_000 });
  expect(afterRefreshes(2)).toMatchObject({
    0: { timeMs: DAY_MS + 4_001 * BLOCK_MS + 30_000 },
    1: { timeMs: TICK_MS },
  });
  expect(logged).toEqual(["registry_rationed"]);
  expect(afterRefreshes(1, DAY_MS)[0]).toEqual({ height: 4_003 });
});

test("on the Paid plan, predicates are looked at in every block all day", () => {
  const { afterRefreshes, logged } = registryOn("paid");
  expect(afterRefreshes(40_000)[0]).toEqual({ height: 40_001 });
  expect(logged).toEqual([]);
});
