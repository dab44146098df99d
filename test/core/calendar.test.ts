import { CronExpressionParser } from "cron-parser";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../keeper/config/load.ts";
import { calendarSchedule, cronSchedule, describeSchedule } from "../../keeper/core/schedule.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../keeper/core/time.ts";

const SEEDED = { seed: 16, numRuns: 150 };
const NEW_YORK = "America/New_York";
const iso = (timeMs) => new Date(timeMs).toISOString().slice(0, 16);

function ticks(schedule, from, count) {
  let timeMs = Date.parse(from);
  return Array.from({ length: count }, () => {
    timeMs = schedule.after(timeMs);
    return iso(timeMs);
  });
}

test.each([
  ["follows summer time", "0 9 * * *", "2027-03-13", ["2027-03-13T14:00", "2027-03-14T13:00"]],
  ["runs a skipped time once", "30 2 * * *", "2027-03-14", ["2027-03-14T07:30", "2027-03-15T06:30"]],
  ["merges it with a real one", "30 2,3 * * *", "2027-03-14", ["2027-03-14T07:30", "2027-03-15T06:30"]],
  ["runs a repeated time first", "30 1 * * *", "2027-11-07", ["2027-11-07T05:30", "2027-11-08T06:30"]],
  ["finds a month's last day", "0 22 L * *", "2028-02-02", ["2028-03-01T03:00", "2028-04-01T02:00"]],
  ["takes L in a list", "0 0 15,l 2 *", "2027-01-01", ["2027-02-15T05:00", "2027-02-28T05:00"]],
])("a schedule in New York %s", (_, expression, from, expected) => {
  expect(ticks(calendarSchedule(expression, NEW_YORK), from, 2)).toEqual(expected);
});

test.each([
  ["TZ=america/new_york 0 9 * * mon", undefined, `CRON_TZ=${NEW_YORK} 0 9 * * 1`],
  [`CRON_TZ=${NEW_YORK} @daily`, NEW_YORK, `CRON_TZ=${NEW_YORK} 0 0 * * *`],
  ["CRON_TZ=UTC 0 9 * * *", undefined, cronSchedule("0 9 * * *").text],
])("the zone of %j is part of its text", (expression, zone, text) => {
  expect(calendarSchedule(expression, zone).text).toBe(text);
});

test("the words name the zone and the last day", () => {
  expect(describeSchedule(calendarSchedule("0 17 L * *", "Europe/Paris"))).toBe(
    "At 17:00, on the last day of the month (Europe/Paris)",
  );
  expect(describeSchedule(calendarSchedule("0 17 15,L * *"))).toMatch(/15 and the last day.*UTC/);
});

test.each(["0 0 L * *", "CRON_TZ=UTC 0 0 * * *"])(
  "the registry's grammar refuses %j, and says so",
  (text) => {
    expect(() => cronSchedule(text)).toThrow(/FlowCron's.*keeper.toml/);
  },
);

describe("on seeded expressions", () => {
  const listOf = (min, max) => fc.uniqueArray(fc.integer({ min, max }), { minLength: 1, maxLength: 3 });
  const fieldOf = (min, max) => fc.oneof(fc.constant("*"), listOf(min, max).map(String));

  test("the next tick is the one that cron-parser finds", () => {
    const days = fc.oneof(fieldOf(1, 28), fc.constantFrom("L", "10,L"));
    const fields = fc.tuple(fieldOf(0, 59), fieldOf(0, 23), days, fieldOf(1, 12), fieldOf(0, 6));
    const zones = fc.constantFrom(NEW_YORK, "Europe/London", "Asia/Kathmandu", "Australia/Sydney", "UTC");
    const times = fc.integer({ min: Date.UTC(2026, 0), max: Date.UTC(2036, 0) });
    const agrees = (parts, tz, timeMs) => {
      const other = CronExpressionParser.parse(parts.join(" "), { tz, currentDate: new Date(timeMs) });
      expect(iso(calendarSchedule(parts.join(" "), tz).after(timeMs))).toBe(iso(other.next().getTime()));
    };
    fc.assert(fc.property(fields, zones, times, agrees), SEEDED);
  });

  // cron-parser has other rules here, so the ticks are listed from the two offsets instead.
  test.each([
    [NEW_YORK, "2027-03-14T07:00Z", -5, -4],
    [NEW_YORK, "2027-11-07T06:00Z", -4, -5],
    ["Australia/Lord_Howe", "2027-10-02T15:30Z", 10.5, 11],
    ["Australia/Lord_Howe", "2027-04-03T15:00Z", 11, 10.5],
    ["America/Havana", "2027-03-14T05:00Z", -5, -4],
  ])("each local time ticks once around the change in %s at %s", (zone, change, hoursBefore, hoursAfter) => {
    const changeMs = Date.parse(change);
    const lastOldReadingMs = changeMs + Math.max(hoursBefore, hoursAfter) * HOUR_MS;
    const midnightMs = lastOldReadingMs - (lastOldReadingMs % DAY_MS);
    const ticksOnce = (minutes, hours, minutesAway) => {
      const readings = [-2, -1, 0, 1, 2].flatMap((day) =>
        hours.flatMap((hour) =>
          minutes.map((minute) => midnightMs + day * DAY_MS + hour * HOUR_MS + minute * MINUTE_MS),
        ),
      );
      const all = readings.map((ms) => ms - (ms < lastOldReadingMs ? hoursBefore : hoursAfter) * HOUR_MS);
      const schedule = calendarSchedule(`${minutes} ${hours} * * *`, zone);
      const timeMs = changeMs + minutesAway * MINUTE_MS;
      expect([schedule.atOrBefore(timeMs), schedule.after(timeMs)].map(iso)).toEqual(
        [Math.max(...all.filter((ms) => ms <= timeMs)), Math.min(...all.filter((ms) => ms > timeMs))].map(
          iso,
        ),
      );
    };
    fc.assert(
      fc.property(listOf(0, 59), listOf(0, 3), fc.integer({ min: -200, max: 260 }), ticksOnce),
      SEEDED,
    );
  });
});

describe("in a job", () => {
  const load = (keys) =>
    loadConfig(
      `[networks.n]
      chain = "evm"
      chain_id = 31337
      rpc = "http://127.0.0.1:1"
      watch_only = true
      [networks.n.jobs.j]
      to = "0x${"11".repeat(20)}"
      call = "tick()"
      ${keys.replaceAll("; ", "\n")}`,
      {},
    ).networks[0].jobs[0];

  test("`at` ticks once, in the job's zone", () => {
    const { schedule } = load(`at = "2027-03-01T09:00"; timezone = "${NEW_YORK}"`).trigger;
    const atMs = Date.UTC(2027, 2, 1, 14);
    expect([schedule.after(0), schedule.after(atMs)]).toEqual([atMs, undefined]);
    expect([schedule.atOrBefore(atMs - 1), schedule.atOrBefore(atMs)]).toEqual([undefined, atMs]);
    expect(describeSchedule(schedule)).toBe("Once, at 2027-03-01T14:00:00Z");
  });

  test.each([
    ['every = "1h"; until = "2027-12-31"', "2027-12-31T23:59:59.999Z"],
    ['cron = "TZ=Asia/Tokyo @daily"; until = "2027-12-31"', "2027-12-31T14:59:59.999Z"],
    ['on = "manual"; until = "2027-12-31T09:00"; timezone = "Asia/Tokyo"', "2027-12-31T00:00:00.000Z"],
    ['on = "block"; until = "2027-12-31T09:00+01:00"; timezone = "Asia/Tokyo"', "2027-12-31T08:00:00.000Z"],
  ])("%s ends at %s", (keys, end) => expect(load(keys).untilMs).toBe(Date.parse(end)));

  test.each([
    ['cron = "@daily"; timezone = "New York"', /j\.timezone: unknown time zone/],
    ['cron = "TZ=Mars/Base @daily"', /j\.cron: unknown time zone/],
    ['cron = "TZ=Asia/Tokyo @daily"; timezone = "UTC"', /j\.cron: .*Asia\/Tokyo.*UTC/],
    ['cron = "0 0 * * 5L"', /j\.cron: day of week/],
    ['cron = ""', /j\.cron: .*five fields/],
    ['every = "1d"; timezone = "Asia/Tokyo"', /j\.timezone: only cron/],
    ['at = "2027-02-30T09:00"', /j\.at: write an ISO/],
    ['at = "2027-03-01T09:00"; cron = "@daily"', /j\.at: a job has one schedule/],
    ['at = "2027-03-01T09:00"; until = "2027-02-28"', /j\.at: it is after until/],
    ['every = "1h"; until = "soon"', /j\.until: write an ISO/],
    ['on = { webhook = "whsec_not base64" }', /j\.on\.webhook: .*base64/],
  ])("%s is refused by its key", (keys, message) => expect(() => load(keys)).toThrow(message));
});
