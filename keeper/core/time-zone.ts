// A "local" time here is a zone's wall-clock reading, held as the milliseconds that the same reading has in UTC.
import { Temporal } from "temporal-polyfill";
import { BadInput } from "./bad-input.ts";
import type { Recurring } from "./settings.ts";
import { DAY_MS, HOUR_MS } from "./time.ts";

export const UTC = "UTC";
/** No zone's clocks move by more than this at once. */
const MAX_CLOCK_CHANGE_MS = 3 * HOUR_MS;
const ISO_8601 = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;

/** Returns the zone's name as the IANA database spells it. */
export function parseTimeZone(text: string): string {
  try {
    return Temporal.Instant.fromEpochMilliseconds(0).toZonedDateTimeISO(text).timeZoneId;
  } catch {
    throw new BadInput('unknown time zone. Use an IANA name, such as "America/New_York" or "Europe/Paris"');
  }
}

/** Reads an ISO 8601 time. One that has no offset is in `zone`, where `Date` would use the machine's zone. */
export function parseInstant(text: string, zone = UTC): number {
  const [, date, time = "00:00", offset] = ISO_8601.exec(text.trim().toUpperCase()) ?? [];
  const timeMs = Date.parse(`${date}T${time}${offset ?? "Z"}`);
  // `Date` would roll 30 February over into March.
  if (date && timeMs >= 0 && new Date(date).toISOString().startsWith(date)) {
    return offset ? timeMs : fromLocalMs(timeMs, zone);
  }
  throw new BadInput("write an ISO 8601 time from 1970 on, such as 2027-01-31T09:00:00Z");
}

/** Like `parseInstant`, but a date alone means the last moment of that day. */
export function parseDeadline(text: string, zone: string): number {
  return text.includes(":") ? parseInstant(text, zone) : fromLocalMs(parseInstant(text) + DAY_MS, zone) - 1;
}

export function toLocalMs(timeMs: number, zone: string): number {
  return timeMs + offsetMs(timeMs, zone);
}

/**
 * Runs a schedule by a zone's clocks. A time that the clocks repeat ticks the first time. A time that they skip
 * moves forward by the length of the gap, so near a gap the ticks are not in the order of their local times.
 */
export function inZone(local: Omit<Recurring, "text">, zone: string): Omit<Recurring, "text"> {
  const recentOffsetsMs = (timeMs: number) => [
    offsetMs(timeMs - MAX_CLOCK_CHANGE_MS, zone),
    offsetMs(timeMs, zone),
  ];
  return {
    after(timeMs) {
      let best = Number.POSITIVE_INFINITY;
      for (let localMs = timeMs + Math.min(...recentOffsetsMs(timeMs)); ; ) {
        localMs = local.after(localMs);
        const tickMs = fromLocalMs(localMs, zone);
        if (tickMs <= timeMs) continue;
        best = Math.min(best, tickMs);
        if (localMs >= toLocalMs(best, zone)) return best;
      }
    },
    atOrBefore(timeMs) {
      let best = Number.NEGATIVE_INFINITY;
      for (let localMs = timeMs + Math.max(...recentOffsetsMs(timeMs)); ; localMs -= 1) {
        localMs = local.atOrBefore(localMs);
        const tickMs = fromLocalMs(localMs, zone);
        if (tickMs > timeMs) continue;
        best = Math.max(best, tickMs);
        if (localMs <= best + Math.min(...recentOffsetsMs(best))) return best;
      }
    },
  };
}

function offsetMs(timeMs: number, zone: string): number {
  if (zone === UTC) return 0;
  const instant = Temporal.Instant.fromEpochMilliseconds(Math.floor(timeMs));
  return instant.toZonedDateTimeISO(zone).offsetNanoseconds / 1e6;
}

/** Temporal's default picks the first of a repeated time, and moves a skipped time past the gap. */
function fromLocalMs(localMs: number, zone: string): number {
  if (zone === UTC) return localMs;
  const reading = Temporal.Instant.fromEpochMilliseconds(localMs).toZonedDateTimeISO(UTC).toPlainDateTime();
  return reading.toZonedDateTime(zone).epochMilliseconds;
}
