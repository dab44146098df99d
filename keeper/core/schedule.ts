import cronstrue from "cronstrue";
import { BadInput } from "./bad-input.ts";
import { type CronSpec, hasValue, LAST_DAY, parseCron, parseCronWithLastDay, splitZone } from "./cron.ts";
import { durationInWords, formatExactDuration, parseDuration } from "./duration.ts";
import type { Recurring, Schedule } from "./settings.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, startOfPeriodMs } from "./time.ts";
import { inZone, parseTimeZone, UTC } from "./time-zone.ts";

const EVERY = "every ";
const AT = "at ";
/** The range of each field. The day of month has none, because its wording already says that steps restart. */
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

/** A registry task's schedule: FlowCron's grammar, in UTC. */
export function cronSchedule(text: string): Recurring {
  return scheduleOf(parseCron(text));
}

/** A job's schedule, which may also have `L` and a time zone. A `CRON_TZ=` prefix must agree with `timeZone`. */
export function calendarSchedule(text: string, timeZone?: string): Recurring & { zone: string } {
  const { zone: prefix, fields } = splitZone(text);
  const zone = prefix === undefined ? (timeZone ?? UTC) : parseTimeZone(prefix);
  if (zone !== (timeZone ?? zone)) {
    throw new BadInput(`the expression is in ${zone}, but the time zone is ${timeZone}. Remove one of them`);
  }
  const local = scheduleOf(parseCronWithLastDay(fields));
  if (zone === UTC) return { ...local, zone };
  return { ...inZone(local, zone), text: `CRON_TZ=${zone} ${local.text}`, zone };
}

/** Ticks once. Chains count whole seconds, so a fraction is rounded up. */
export function onceSchedule(atMs: number): Schedule {
  const tickMs = Math.ceil(atMs / SECOND_MS) * SECOND_MS;
  return {
    text: AT + new Date(tickMs).toISOString().replace(".000", ""),
    after: (timeMs) => (tickMs > timeMs ? tickMs : undefined),
    atOrBefore: (timeMs) => (tickMs <= timeMs ? tickMs : undefined),
  };
}

export function endingAt(schedule: Schedule, untilMs: number | undefined): Schedule {
  if (untilMs === undefined) return schedule;
  return {
    text: `${schedule.text} until ${untilMs}`,
    atOrBefore: (timeMs) => schedule.atOrBefore(Math.min(timeMs, untilMs)),
    after(timeMs) {
      const tickMs = schedule.after(timeMs);
      return tickMs !== undefined && tickMs <= untilMs ? tickMs : undefined;
    },
  };
}

export interface ReplacedSchedule {
  text: string;
  /** When it was replaced. */
  untilMs: number;
  /** Its job's `until`, which may have ended it before that. */
  endsMs?: number;
}

/** Has the ticks of `earlier` until it was replaced, and those of `later` from then on. */
export function splicedSchedule(earlier: ReplacedSchedule, later: Schedule): Schedule {
  const { text, untilMs, endsMs = untilMs } = earlier;
  const old = endingAt(scheduleFromText(text), Math.min(untilMs, endsMs));
  return {
    text: later.text,
    after: (timeMs) => old.after(timeMs) ?? later.after(Math.max(timeMs, untilMs)),
    atOrBefore(timeMs) {
      const tickMs = later.atOrBefore(timeMs);
      return tickMs !== undefined && tickMs > untilMs ? tickMs : old.atOrBefore(timeMs);
    },
  };
}

function scheduleFromText(text: string): Schedule {
  if (text.startsWith(EVERY)) return everySchedule(parseDuration(text.slice(EVERY.length)));
  return text.startsWith(AT) ? onceSchedule(Date.parse(text.slice(AT.length))) : calendarSchedule(text);
}

function scheduleOf(spec: CronSpec): Recurring {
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
  if (text.startsWith(AT)) return `Once, ${text}`;
  const { zone = UTC, fields: expression } = splitZone(text);
  const fields = expression.split(" ").map(withUnevenStepListed);
  const [minute, hour, day, month, weekday] = fields;
  // A date and a weekday are worded as two schedules, because "on day 1, and on Monday" reads as if both had to hold.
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
  return `${words}${daily} (${zone})`;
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

/** The loop ends because the parser refuses what never fires. The longest search, for 29 February, spans eight years. */
function searchForTick(spec: CronSpec, fromMs: number, direction: "forward" | "back"): number {
  for (let timeMs = fromMs; ; ) {
    const spanMs = spanWithoutTick(spec, new Date(timeMs));
    if (spanMs === undefined) return timeMs;
    timeMs = startOfPeriodMs(timeMs, spanMs) + (direction === "forward" ? spanMs : -MINUTE_MS);
  }
}

/** The length of the day, hour or minute around this time that holds no tick. Undefined at a tick. */
function spanWithoutTick(spec: CronSpec, time: Date): number | undefined {
  if (!hasValue(spec.monthMask, time.getUTCMonth() + 1) || !dayMatches(spec, time)) return DAY_MS;
  if (!hasValue(spec.hourMask, time.getUTCHours())) return HOUR_MS;
  return hasValue(spec.minMask, time.getUTCMinutes()) ? undefined : MINUTE_MS;
}

function dayMatches(spec: CronSpec, time: Date): boolean {
  const isLastDay = new Date(time.getTime() + DAY_MS).getUTCDate() === 1;
  const byDate = hasValue(spec.domMask, time.getUTCDate()) || (isLastDay && hasValue(spec.domMask, LAST_DAY));
  const byWeekday = hasValue(spec.dowMask, time.getUTCDay());
  return spec.domIsStar || spec.dowIsStar ? byDate && byWeekday : byDate || byWeekday;
}
