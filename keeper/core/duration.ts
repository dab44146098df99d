import { parseDecimal } from "./amount.ts";
import { BadInput } from "./bad-input.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from "./time.ts";

const UNITS = [
  { ms: DAY_MS, short: "d", word: "day", spelt: /^(d|days?)$/i },
  { ms: HOUR_MS, short: "h", word: "hour", spelt: /^(h|hrs?|hours?)$/i },
  // Some people write a capital M for a month, so it is not read as minutes.
  { ms: MINUTE_MS, short: "m", word: "minute", spelt: /^(m|[mM](in|IN)[sS]?|[mM]inutes?|MINUTES?)$/ },
  { ms: SECOND_MS, short: "s", word: "second", spelt: /^(s|secs?|seconds?)$/i },
  { ms: 1, short: "ms", word: "millisecond", spelt: /^(ms|milliseconds?)$/i },
];
/** Weeks are read but never printed, because "10d" is plainer than "1w 3d". */
const WEEK = { ms: 7 * DAY_MS, spelt: /^(w|weeks?)$/i };

const MAX_DURATION_LENGTH = 80;
const MAX_DURATION_DAYS = 36_500;
const FRACTION_DIGITS = 6;
const HOW = 'such as "30s", "10m", "1h30m" or "7d"';

/** Reads `30s`, `1h30m` or `2 days` into milliseconds. */
export function parseDuration(text: string): number {
  const written = text.trim();
  if (written.length <= MAX_DURATION_LENGTH && /^[\d.,_]+$/.test(written)) {
    throw new BadInput(`${written} has no unit. Write a duration ${HOW}`);
  }
  if (written.length > MAX_DURATION_LENGTH || !/^([\d.,_]+\s*[a-z]+\s*)+$/i.test(written)) {
    throw new BadInput(`write a duration with its unit, ${HOW}`);
  }
  let ms = 0;
  for (const [, number = "", unit = ""] of written.matchAll(/([\d.,_]+)\s*([a-z]+)/gi)) {
    ms += termMs(number, unit);
  }
  if (ms > MAX_DURATION_DAYS * DAY_MS) throw new BadInput(`the longest duration is ${MAX_DURATION_DAYS}d`);
  return ms;
}

/** Prints only the two largest units, as in `1h 30m`. */
export function formatDuration(ms: number): string {
  const [first, second] = partsOf(Math.max(0, Math.round(ms)));
  if (!first) return "0s";
  const adjacent = second && UNITS.indexOf(second.unit) === UNITS.indexOf(first.unit) + 1;
  return abbreviate(adjacent && second.unit.ms >= SECOND_MS ? [first, second] : [first]);
}

/** Prints every unit, as in `1d 5s`, so that `parseDuration` reads the same value back. */
export function formatExactDuration(ms: number): string {
  return abbreviate(partsOf(ms)) || "0s";
}

/** Exact: `1 hour 30 minutes`. */
export function durationInWords(ms: number): string {
  return partsOf(ms)
    .map(({ count, unit }) => `${count} ${unit.word}${count === 1 ? "" : "s"}`)
    .join(" ");
}

function termMs(number: string, unitName: string): number {
  const unit = [WEEK, ...UNITS].find(({ spelt }) => spelt.test(unitName));
  if (!unit) throw new BadInput(`${unitName} is not a unit of time here. Use s, m, h, d or w`);
  const scaled = parseDecimal(number, FRACTION_DIGITS) * BigInt(unit.ms);
  return Number(scaled / 10n ** BigInt(FRACTION_DIGITS));
}

function partsOf(ms: number) {
  return UNITS.map((unit, index) => {
    const restMs = ms % (UNITS[index - 1]?.ms ?? Number.POSITIVE_INFINITY);
    return { count: Math.floor(restMs / unit.ms), unit };
  }).filter(({ count }) => count > 0);
}

function abbreviate(deps: ReturnType<typeof partsOf>): string {
  return deps.map(({ count, unit }) => `${count}${unit.short}`).join(" ");
}
