import { expect, test } from "vitest";
import { Stats } from "../../keeper/core/state/stats.ts";
import { DAY_MS, HOUR_MS } from "../../keeper/core/time.ts";
import { fakeClock } from "../support/fake-clock.ts";

const BALANCE = 2_400n;

/** The runway in days, as it stands in each hour of ten days. A run costs 10, half of it as value. */
function runwaysOf(runsInHour, earned = 0n) {
  const clock = fakeClock();
  const stats = new Stats({ state: (_, initial) => initial() }, clock);
  return Array.from({ length: 240 }, (_, hour) => {
    if (runsInHour(hour)) stats.count({ tasks: ["job"], outcome: "executed", fee: 5n, value: 5n, earned });
    const runwayMs = stats.runwayMs(BALANCE);
    clock.jump(HOUR_MS);
    return runwayMs && runwayMs / DAY_MS;
  });
}

test.each([
  ["hourly", () => true, 10],
  ["daily", (hour) => hour % 24 === 0, 240],
  ["twice each morning", (hour) => hour % 24 < 2, 120],
])(
  "a job that runs %s has no runway on its first day, and the true one ever after",
  (_, runsInHour, days) => {
    const runways = runwaysOf(runsInHour);
    expect(new Set(runways.slice(0, 25))).toEqual(new Set([undefined]));
    expect(new Set(runways.slice(25))).toEqual(new Set([days]));
  },
);

test("a weekly job, and work that pays for itself, never get an estimate", () => {
  expect(new Set(runwaysOf((hour) => hour % 168 === 30))).toEqual(new Set([undefined]));
  expect(new Set(runwaysOf(() => true, 10n))).toEqual(new Set([undefined]));
});
