// The keeper follows what owners do to tasks that it already knows.
import { numberToHex } from "viem";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { onCall } from "../../devnet/rpc-faults.ts";
import { World } from "./world.ts";

let world: World;
beforeAll(async () => {
  world = await World.start();
});
beforeEach(() => world.reset());
afterAll(() => world.anvil.stop());

async function update(changes) {
  await world.write(world.alice, "updateTask", [
    0n,
    { ...(await world.read("getTaskTerms", [0n])), ...changes },
  ]);
}

test("a task that is started at once runs in the cycle that it was registered in", async () => {
  await world.register();
  await world.write(world.alice, "startTask", [0n]);
  const run = world.keeper();
  await run.runUntil(() => run.events("executed").length > 0);
  expect((await world.read("getCycleInfo"))[0]).toBe(1n);
});

test("a new schedule is shown and kept, even if the keeper did not look for a while after the change", async () => {
  await world.register({ cron: "0 0 1 1 *" });
  await world.nextCycle();
  const run = world.keeper();
  await run.keeper.tick();
  await update({ cronExpression: "* * * * *" });
  await world.skip(120_000);
  await run.runUntil(() => run.events("executed").length > 0);
  expect(run.keeper.task("0").facts.cron).toBe("* * * * *");
  expect(await world.events("TaskSkipped")).toEqual([]);
});

test("a tick that passes its deadline is a stall, is not sent for, and the next one runs", async () => {
  await world.register({ cron: "*/5 * * * *" });
  await update({ deadlineSecs: 60 });
  await world.nextCycle();
  const { nextTick } = await world.read("getCronInfo", [0n]);
  const missed = nextTick + 300n;
  const skipTo = (secs) => world.skip(Number(secs) * 1_000 - (world.nowMs - 200));
  const watcher = world.keeper("watch_only = true");
  await skipTo(missed + 10n);
  await watcher.keeper.once();
  await skipTo(missed + 280n);
  await watcher.keeper.once();
  expect(watcher.keeper.task("0")).toMatchObject({
    state: "stalled",
    reason: expect.stringContaining("deadline"),
  });

  const run = world.keeper();
  await run.runUntil(() => run.events("executed").length > 0);
  expect((await world.events("TaskExecuted")).map(({ args }) => args.tick)).toEqual([missed + 300n]);
  expect(await world.events("TaskSkipped")).toEqual([]);
});

test("a node that lags behind a task's registration does not make it leave and come again", async () => {
  const run = world.keeper();
  await run.keeper.tick();
  const before = numberToHex(await world.admin.getBlockNumber({ cacheTime: 0 }));
  await world.register({ cron: "0 0 1 1 *" });
  await run.keeper.once();
  const lag = onCall(world.proxy, "eth_getBlockByNumber", (_call, forward) =>
    forward({ params: [before, false] }),
  );
  await run.keeper.once();
  lag.remove();
  await run.runFor(70_000);
  expect(lag.hits).toBeGreaterThan(0);
  const news = run.events("alert").filter(({ status }) => status === "event");
  expect(news.map(({ kind }) => kind)).toEqual(["registered"]);
});
