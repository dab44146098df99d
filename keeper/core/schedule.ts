import cronstrue from "cronstrue";
import { BadInput } from "./bad-input.ts";
import { type CronSpec, parseCron } from "./cron.ts";
import { durationInWords, formatExactDuration, parseDuration } from "./duration.ts";
import type { Recurring, Schedule } from "./settings.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, startOfPeriodMs } from "./time.ts";

const EVERY = "every ";
/** The values that each field goes round. A month's days are worded as starting again, and need none. */
const CYCLES = [
  { first: 0, length: 60 },
  { first: 0, length: 24 },
  undefined,
  { first: 1, length: 12 },
  { first: 0, length: 7 },
];

/** Ticks at each whole multiple of the period since the Unix epoch, so every deployment agrees on them. */
export function everySchedule(periodMs: number): Recurring {
  if (periodMs < SECOND_MS || periodMs % SECOND_MS !== 0) {
    throw new BadInput('chains count whole seconds. Use a period such as "1s" or "90s"');
  }
  return {
    text: EVERY + formatExactDuration(periodMs),
    after: (timeMs) => startOfPeriodMs(timeMs, periodMs) + periodMs,
    atOrBefore: (timeMs) => startOfPeriodMs(timeMs, periodMs),
  };
}

/** In UTC, by FlowCron's day rule. */
export function cronSchedule(text: string): Recurring {
  const spec = parseCron(text);
  return {
    text: spec.expression,
    after: (timeMs) => searchForTick(spec, startOfPeriodMs(timeMs, MINUTE_MS) + MINUTE_MS, "forward"),
    atOrBefore: (timeMs) => searchForTick(spec, startOfPeriodMs(timeMs, MINUTE_MS), "back"),
  };
}

export function describeSchedule({ text }: Schedule): string {
  if (text.startsWith(EVERY)) {
    return `Every ${durationInWords(parseDuration(text.slice(EVERY.length))).replace(/^1 (?=\w+$)/, "")}`;
  }
  const fields = text.split(" ").map(withUnevenStepListed);
  const [minute, hour, day, month, weekday] = fields;
  // Said as two schedules, because "on day 1, and on Monday" reads as if both had to hold.
  const alternatives =
    day === "*" || weekday === "*"
      ? [fields.join(" ")]
      : [`${minute} ${hour} ${day} ${month} *`, `${minute} ${hour} * ${month} ${weekday}`];
  const [first, ...others] = alternatives.map((each) =>
    cronstrue.toString(each, { use24HourTimeFormat: true }),
  );
  const words = [
    first,
    ...others.map((other) => other.replace(/^./, (initial) => initial.toLowerCase())),
  ].join("; and also ");
  const daily = /^\d+(,\d+)* \d+(,\d+)* \* \* \*$/.test(fields.join(" ")) ? ", every day" : "";
  return `${words}${daily} (UTC)`;
}

// "Every 45 minutes" would be false of `*/45`, which starts again with each hour.
function withUnevenStepListed(field: string, index: number): string {
  const step = Number(/^\*\/(\d+)$/.exec(field)?.[1]);
  const cycle = CYCLES[index];
  if (!step || !cycle || cycle.length % step === 0) return field;
  return Array.from({ length: Math.ceil(cycle.length / step) }, (_, turn) => cycle.first + turn * step).join(
    ",",
  );
}

/** Ends because `parseCron` refuses what never fires. The longest search, for 29 February, spans eight years. */
function searchForTick(spec: CronSpec, fromMs: number, direction: "forward" | "back"): number {
  for (let timeMs = fromMs; ; ) {
    const spanMs = spanWithoutTick(spec, new Date(timeMs));
    if (spanMs === undefined) return timeMs;
    timeMs = startOfPeriodMs(timeMs, spanMs) + (direction === "forward" ? spanMs : -MINUTE_MS);
  }
}

/** The day, hour or minute around this time that holds no tick. Nothing, at a tick. */
function spanWithoutTick(spec: CronSpec, time: Date): number | undefined {
  if (!has(spec.monthMask, time.getUTCMonth() + 1) || !dayMatches(spec, time)) return DAY_MS;
  if (!has(spec.hourMask, time.getUTCHours())) return HOUR_MS;
  return has(spec.minMask, time.getUTCMinutes()) ? undefined : MINUTE_MS;
}

function dayMatches(spec: CronSpec, time: Date): boolean {
  const byDate = has(spec.domMask, time.getUTCDate());
  const byWeekday = has(spec.dowMask, time.getUTCDay());
  return spec.domIsStar || spec.dowIsStar ? byDate && byWeekday : byDate || byWeekday;
}

function has(mask: bigint, value: number): boolean {
  return ((mask >> BigInt(value)) & 1n) === 1n;
}
