import * as fc from "fast-check";
import { expect, test } from "vitest";
import { cyclesBefore, endsEarly, feeRunway, feesFor } from "../../keeper/chains/evm/registry/fee-runway.ts";

test("a task that expires stops drawing on the wallet, which lengthens the others' runway", () => {
  const [brief, endless] = [{ feePerCycle: 90n, cyclesLeft: 2n }, { feePerCycle: 10n }];
  const runway = feeRunway([brief, endless], 300n);
  expect(runway).toEqual({ cycles: 12n, runsOut: true });
  expect([endsEarly(runway, brief), endsEarly(runway, endless)]).toEqual([false, true]);
  expect(feeRunway([brief], 180n)).toEqual({ cycles: 2n, runsOut: false });
  expect(feeRunway([brief], 179n)).toEqual({ cycles: 1n, runsOut: true });
});

test("a task pays for each cycle that starts before its expiry", () => {
  expect(
    [0n, 900n, 1_000n, 1_001n, 1_600n, 1_601n].map((expiry) => cyclesBefore(expiry, 1_000n, 600n)),
  ).toEqual([undefined, 0n, 0n, 1n, 1n, 2n]);
});

test("the runway is the last cycle that the funds pay in full", () => {
  const charge = fc.record({
    feePerCycle: fc.bigInt(1n, 50n),
    cyclesLeft: fc.option(fc.bigInt(1n, 20n), { nil: undefined }),
  });
  fc.assert(
    fc.property(fc.array(charge, { minLength: 1, maxLength: 6 }), fc.bigInt(0n, 3_000n), (charges, funds) => {
      const { cycles, runsOut } = feeRunway(charges, funds);
      expect(feesFor(charges, cycles)).toBeLessThanOrEqual(funds);
      expect(feesFor(charges, runsOut ? cycles + 1n : 10n ** 6n) > funds).toBe(runsOut);
    }),
    { seed: 1 },
  );
});
