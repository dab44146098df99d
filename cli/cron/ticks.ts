import { within } from "../../keeper/core/bad-input.ts";
import { formatDuration } from "../../keeper/core/duration.ts";
import { calendarSchedule, describeSchedule } from "../../keeper/core/schedule.ts";
import type { Schedule } from "../../keeper/core/settings.ts";
import { parseInstant, parseTimeZone, toLocalMs, UTC } from "../../keeper/core/time-zone.ts";
import { formatInstant } from "../support/instant.ts";
import type { JsonOptions } from "../support/options.ts";
import { columns, paint, printResult } from "../support/output.ts";

interface CronOptions extends JsonOptions {
  timezone?: string;
  after?: string;
  count: number;
}

export function printTicks(expression: string, options: CronOptions): void {
  const { timezone, after } = options;
  const zone = timezone === undefined ? undefined : within("--timezone", () => parseTimeZone(timezone));
  const schedule = calendarSchedule(expression, zone);
  const afterMs = after === undefined ? Date.now() : within("--after", () => parseInstant(after));
  const ticks = nextTicks(schedule, afterMs, options.count);
  const row = (tickMs: number) => [
    formatInstant(tickMs),
    localReading(tickMs, schedule.zone),
    paint("dim", `+${formatDuration(tickMs - afterMs)}`),
  ];
  printResult(options, ticks.map(formatInstant), () =>
    [
      paint("bold", describeSchedule(schedule)),
      paint("dim", schedule.text),
      "",
      columns(ticks.map(row)),
    ].join("\n"),
  );
}

/** The weekday, and outside UTC also the date and time on the zone's clocks. */
function localReading(tickMs: number, zone: string): string {
  const local = new Date(toLocalMs(tickMs, zone));
  const weekday = local.toUTCString().slice(0, 3);
  return zone === UTC ? weekday : `${weekday} ${local.toISOString().slice(0, 16).replace("T", " ")} local`;
}

export function nextTicks(schedule: Schedule, fromMs: number, count: number): number[] {
  const ticks: number[] = [];
  for (let tickMs = schedule.after(fromMs); tickMs !== undefined && ticks.length < count; ) {
    ticks.push(tickMs);
    tickMs = schedule.after(tickMs);
  }
  return ticks;
}
