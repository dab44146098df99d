import { expect } from "vitest";

/** Runs this many jobs, half of them conditional, through one tick, and expects each to have run once. */
export async function expectAllRun(scene, count) {
  const when = 'when = { call = "isAfter(uint256)", args = [0] }';
  const slots = Array.from({ length: count }, (_, slot) => slot);
  const job = (slot) => [`job${slot}`, scene.job("30s", "work(uint256)", [slot], slot % 2 ? when : "")];
  const run = await scene.open({ jobs: Object.fromEntries(slots.map(job)) });
  await run.runFor(56_000);
  expect((await Promise.all(slots.map(scene.runs))).join(""), run.log()).toBe("1".repeat(count));
  expect(run.keeper.report().causes, run.log()).toEqual([]);
}

/** Runs a job that cannot be sent beside a small one, for four ticks. */
export async function expectOnlyItFails(scene, { settings = "", job, reason }) {
  const run = await scene.open({
    settings,
    jobs: { big: job, small: scene.job("10s", "work(uint256)", [1]) },
  });
  await run.runFor(16_000);
  expect(run.keeper.task("big").reason ?? "", run.log()).toMatch(reason);
  await run.runFor(31_000);
  // The last run would otherwise be settled in the pass of the next tick.
  await run.keeper.scan();
  expect(await scene.runs(1), run.log()).toBeGreaterThanOrEqual(3);
  expect([await scene.runs(2), run.keeper.report().flights], run.log()).toEqual([0, 0]);
}

export const withGasLimit = (scene, gas) => scene.job("10s", "work(uint256)", [2], `gas_limit = ${gas}`);
