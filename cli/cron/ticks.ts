import { formatDuration } from "../../keeper/core/duration.ts";
import { cronSchedule, describeSchedule } from "../../keeper/core/schedule.ts";
import type { Schedule } from "../../keeper/core/settings.ts";
import { formatInstant } from "../support/instant.ts";
import type { JsonOptions } from "../support/options.ts";
import { columns, paint, printResult } from "../support/output.ts";

interface CronOptions extends JsonOptions {
  after?: number;
  count: number;
}

export function printTicks(expression: string, options: CronOptions): void {
  const schedule = cronSchedule(expression);
  const afterMs = options.after ?? Date.now();
  const ticks = nextTicks(schedule, afterMs, options.count);
  const row = (tickMs: number) => [
    formatInstant(tickMs),
    new Date(tickMs).toUTCString().slice(0, 3),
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

export function nextTicks(schedule: Schedule, fromMs: number, count: number): number[] {
  const ticks: number[] = [];
  for (let tickMs = schedule.after(fromMs); tickMs !== undefined && ticks.length < count; ) {
    ticks.push(tickMs);
    tickMs = schedule.after(tickMs);
  }
  return ticks;
}
