import { expect, test } from "vitest";
import { simulate } from "./simulate.ts";

const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1);

test.each(SEEDS)("seed %i keeps every rule, and finishes its work", async (seed) => {
  const { violation } = await simulate(seed);
  expect(violation, `Replay it: npm run simulate -- --from ${seed} --seeds 1 --trace`).toBeUndefined();
});

test.each([1, 3])("seed %i runs the same way twice, and unlike the next on its chain", async (seed) => {
  const [first, again, other] = [await simulate(seed), await simulate(seed), await simulate(seed + 3)];
  expect(first.landings.length).toBeGreaterThan(0);
  expect(again.digest).toBe(first.digest);
  expect(other.digest).not.toBe(first.digest);
});

test.each([1, 3])("seed %i survives one more crash, halfway through its run", async (seed) => {
  const plain = await simulate(seed);
  const crashed = await simulate(seed, { crashAfter: plain.effects >> 1 });
  expect(crashed.digest).not.toBe(plain.digest);
  expect(crashed.violation).toBeUndefined();
});
