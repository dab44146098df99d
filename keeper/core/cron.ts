import { BadInput, within } from "./bad-input.ts";

/** A cron expression as FlowCron holds it. In each mask, bit n stands for the value n. */
export interface CronSpec {
  /** In FlowCron's own grammar, which the EVM registry takes: digits, single spaces, and 0 for Sunday. */
  expression: string;
  minMask: bigint;
  hourMask: bigint;
  domMask: bigint;
  monthMask: bigint;
  dowMask: bigint;
  /** Only a lone `*` is a star. With no star, a day matches by its date or by its weekday. */
  domIsStar: boolean;
  dowIsStar: boolean;
}

interface Field {
  label: string;
  min: number;
  max: number;
  /** The names of the values, starting with `min`. */
  names?: string[];
}

/** One item of a comma list. */
interface Item {
  text: string;
  values: number[];
}

const MONTHS = "january february march april may june july august september october november december";
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday";
const SUNDAY_AGAIN = 7;

/** The bit of `domMask` that stands for `L`, a month's last day. No date is 0, and FlowCron never sets it. */
export const LAST_DAY = 0;
const ZONE_PREFIX = /^\s*(?:CRON_)?TZ=(\S*)\s*/i;

const MINUTE: Field = { label: "minute", min: 0, max: 59 };
const HOUR: Field = { label: "hour", min: 0, max: 23 };
const DAY: Field = { label: "day of month", min: 1, max: 31 };
const MONTH: Field = { label: "month", min: 1, max: 12, names: MONTHS.split(" ") };
const WEEKDAY: Field = { label: "day of week", min: 0, max: SUNDAY_AGAIN, names: WEEKDAYS.split(" ") };

const MAX_MONTH_DAYS = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
/** Every value of every field, listed, is under 400 characters. */
const MAX_EXPRESSION_LENGTH = 512;

const MACROS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);

/** Reads an expression that the EVM registry can hold. */
export function parseCron(text: string): CronSpec {
  const { zone, fields } = splitZone(text);
  const spec = parseCronWithLastDay(fields);
  if (zone === undefined && !hasValue(spec.domMask, LAST_DAY)) return spec;
  const extra = zone === undefined ? "no L for the day of month" : "no time zone";
  throw new BadInput(
    `the registry's grammar is FlowCron's, which is in UTC and has ${extra}. A job in keeper.toml can have one`,
  );
}

/** Takes off a `CRON_TZ=` or `TZ=` prefix. */
export function splitZone(text: string): { zone?: string; fields: string } {
  return { zone: ZONE_PREFIX.exec(text)?.[1], fields: text.replace(ZONE_PREFIX, "") };
}

export function hasValue(mask: bigint, value: number): boolean {
  return ((mask >> BigInt(value)) & 1n) === 1n;
}

/** Accepts names, macros and `L`. Refuses what cron dialects disagree on, and what never fires. */
export function parseCronWithLastDay(text: string): CronSpec {
  const fields = splitFields(text);
  const read = (index: number, field: Field) =>
    within(field.label, () => readField(fields[index] ?? "", field));
  const [minute, hour, day, month, weekday] = [
    read(0, MINUTE),
    read(1, HOUR),
    read(2, DAY),
    read(3, MONTH),
    read(4, WEEKDAY),
  ];
  if (weekday.text === "*") assertSomeDateExists(day, month);
  return {
    expression: [minute, hour, day, month, weekday].map((field) => field.text).join(" "),
    minMask: maskOf(minute),
    hourMask: maskOf(hour),
    domMask: maskOf(day),
    monthMask: maskOf(month),
    dowMask: maskOf(weekday),
    domIsStar: day.text === "*",
    dowIsStar: weekday.text === "*",
  };
}

function splitFields(text: string): string[] {
  if (text.length > MAX_EXPRESSION_LENGTH) {
    throw new BadInput(`a cron expression has at most ${MAX_EXPRESSION_LENGTH} characters`);
  }
  const written = text.trim().toLowerCase();
  if (written.startsWith("@") && !MACROS.has(written)) {
    throw new BadInput(`${written} is not a schedule. Use five fields, or ${[...MACROS.keys()].join(", ")}`);
  }
  const fields = (MACROS.get(written) ?? written).replace(/\s*,\s*/g, ",").match(/\S+/g) ?? [];
  if (fields.length === 5) return fields;
  const seconds =
    fields.length > 5 ? '. There is no field for seconds or years: for seconds, use every = "30s"' : "";
  throw new BadInput(
    `a cron expression has five fields (minute, hour, day of month, month, day of week), as in "0 9 * * 1-5", and this has ${fields.length}${seconds}`,
  );
}

function readField(text: string, field: Field): Item {
  const written = text.split(",");
  if (written.length > 1 && written.includes("*")) {
    throw new BadInput(`dialects disagree on * in a list. Write * alone, or leave it out of ${text}`);
  }
  const items = written
    .map((item) => readItem(item, field))
    .map((item) => (field === WEEKDAY ? foldSunday(item) : item));
  return { text: items.map((item) => item.text).join(","), values: items.flatMap((item) => item.values) };
}

function readItem(text: string, field: Field): Item {
  if (field === DAY && text === "l") return { text: "L", values: [LAST_DAY] };
  const [, first, last, stepText] = /^(\*|\w+)(?:-(\w+))?(?:\/(\d+))?$/.exec(text) ?? [];
  if (!first || (first === "*" && last)) {
    throw new BadInput(
      `cannot read "${text}". Use *, 5, 1-5, */2, 1-5/2 or a list of these; ?, W and # are not supported`,
    );
  }
  // Any longer step also picks the first value alone, and this one fits the registry's integers.
  const step = Math.min(Number(stepText ?? 1), 999);
  if (step === 0) throw new BadInput(`the step in ${text} is 0. Use 1 or more`);
  const stepped = stepText ? `/${step}` : "";
  const highest = field === WEEKDAY ? SUNDAY_AGAIN - 1 : field.max;
  if (first === "*") return { text: `*${stepped}`, values: sequence(field.min, highest, step) };

  const from = readValue(first, field);
  if (!last && stepText) {
    throw new BadInput(
      `dialects disagree on ${text}. Write ${from}-${highest}${stepped} to repeat, or ${from} for that one alone`,
    );
  }
  if (!last) return { text: `${from}`, values: [from] };

  const endsOnSunday = field === WEEKDAY && last.startsWith("sun") && from > 0;
  const named = readValue(last, field);
  const to = endsOnSunday ? SUNDAY_AGAIN : named;
  if (from > to) {
    throw new BadInput(
      `${text} runs backwards, so it never fires. Write ${to}-${from}, or ${from}-${highest},${field.min}-${to} to wrap around`,
    );
  }
  return { text: `${from}-${to}${stepped}`, values: sequence(from, to, step) };
}

function readValue(text: string, { min, max, names = [] }: Field): number {
  const named = text.length >= 3 ? names.findIndex((name) => name.startsWith(text)) : -1;
  if (named >= 0) return min + named;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  const orName = names[0] ? `, or a name such as ${names[0].slice(0, 3)}` : "";
  throw new BadInput(`${text} is not allowed. Use ${min} to ${max}${orName}`);
}

/** FlowCron has no day 7, so an item that mentions it is spelt out. */
function foldSunday(item: Item): Item {
  if (!/^(\d-)?7/.test(item.text)) return item;
  const values = [...new Set(item.values.map((day) => day % SUNDAY_AGAIN))];
  return { text: values.join(","), values };
}

function assertSomeDateExists(day: Item, month: Item): void {
  const earliest = Math.min(...day.values);
  if (month.values.some((value) => earliest <= (MAX_MONTH_DAYS[value - 1] ?? 0))) return;
  throw new BadInput(
    `month ${month.text} has no day ${earliest}, so this never fires. Pick an earlier day or another month`,
  );
}

function sequence(from: number, to: number, step: number): number[] {
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step);
}

function maskOf({ values }: Item): bigint {
  return values.reduce((mask, value) => mask | (1n << BigInt(value)), 0n);
}
