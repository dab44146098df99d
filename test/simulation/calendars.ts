// Calendars whose ticks are worked out here by hand, so that the checks owe nothing to the keeper's own reading.
import type { Random } from "./random.ts";

const MINUTE_MS = 60_000;
const NOON_MS = Date.UTC(2026, 5, 1, 12);
/** The last midnight of a month, and the moments at which New York's clocks go forward and back. */
export const MIDNIGHT_MS = Date.UTC(2026, 6, 1);
const FORWARD_MS = Date.UTC(2026, 2, 8, 7);
const BACK_MS = Date.UTC(2026, 10, 1, 6);
const NEW_YORK = "America/New_York";
const KATHMANDU = "Asia/Kathmandu";
const KATHMANDU_OFFSET_MS = (5 * 60 + 45) * MINUTE_MS;

/** It ticks at each multiple of its period from `firstMs` to `lastMs`, and at no other time during a run. */
export interface Calendar {
  keys: object;
  periodSeconds: number;
  firstMs: number;
  lastMs: number;
}

/** Some runs cross a moment at which days or clocks turn. */
export function pickStart(random: Random, stormMs: number) {
  const turnMs = random.chance(0.13) && random.pick([...Array(6).fill(MIDNIGHT_MS), FORWARD_MS, BACK_MS]);
  const startMs = turnMs ? turnMs - random.between(0, stormMs) : NOON_MS + random.between(0, 60 * MINUTE_MS);
  return { startMs, nearMidnight: turnMs === MIDNIGHT_MS, nearClockChange: turnMs && turnMs !== MIDNIGHT_MS };
}

/** A calendar that ends soon after `nowMs`. Its ticks are `leastSeconds` apart or more. */
export function pickCalendar(random: Random, nowMs: number, leastSeconds: number): Calendar {
  const isNear = (turnMs: number) => leastSeconds <= 60 && Math.abs(turnMs - nowMs) <= 2 * MINUTE_MS;
  const minutes = (keys: object, firstMs: number, lastMs = firstMs) => ({
    keys,
    periodSeconds: 60,
    firstMs,
    lastMs,
  });
  // 02:00 is skipped, and runs at 03:00. 01:00 is repeated, and ran an hour ago.
  if (isNear(FORWARD_MS)) return minutes({ cron: "0 2 * * *", timezone: NEW_YORK }, FORWARD_MS);
  if (isNear(BACK_MS)) return minutes({ cron: "* 1 * * *", timezone: NEW_YORK }, 0, BACK_MS - MINUTE_MS);
  if (isNear(MIDNIGHT_MS)) return minutes({ cron: "* * L * *" }, 0, MIDNIGHT_MS - MINUTE_MS);

  const soonMs = roundUp(nowMs + random.between(15_000, 40_000), 10_000);
  const minuteMs = roundUp(soonMs, MINUTE_MS);
  const [hour, minute] = inKathmandu(minuteMs).slice(11).split(":").map(Number);
  const [at, timezone, every] = [inKathmandu(soonMs), KATHMANDU, `${leastSeconds}s`];
  return random.pick([
    { keys: { at, timezone }, periodSeconds: 10, firstMs: soonMs, lastMs: soonMs },
    {
      keys: { every, until: at, timezone },
      periodSeconds: leastSeconds,
      firstMs: 0,
      lastMs: soonMs - (soonMs % (leastSeconds * 1_000)),
    },
    minutes({ cron: `CRON_TZ=${KATHMANDU} ${minute} ${hour} * * *` }, minuteMs),
  ]);
}

function inKathmandu(timeMs: number) {
  return new Date(timeMs + KATHMANDU_OFFSET_MS).toISOString().slice(0, 19);
}

function roundUp(timeMs: number, stepMs: number) {
  return Math.ceil(timeMs / stepMs) * stepMs;
}
