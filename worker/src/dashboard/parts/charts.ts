import { html } from "hono/html";
import { formatDuration } from "../../../../keeper/core/duration.ts";
import type { HistoryEntry } from "../../../../keeper/core/ports/store.ts";
import { HOUR_MS, startOfPeriodMs } from "../../../../keeper/core/time.ts";
import type { Hour, Report } from "../../../../keeper/core/views/types.ts";
import { briefAmount, lateness, timeOfDay } from "../format.ts";
import type { Html } from "./elements.ts";

export const CHART_COLUMNS = 24;

/** One column of a chart: an hour, or one run. */
type Column = Omit<Hour, "failures">;
const NOTHING = { executions: 0, earned: 0n, fees: 0n, value: 0n, lateMs: 0, worstLateMs: 0 };

interface Series {
  name: string;
  tone: "strong" | "soft" | "warm";
  of(column: Column): number;
}

export function lastDay({ hours }: Report): Column[] {
  const thisHourMs = startOfPeriodMs(Date.now(), HOUR_MS);
  return Array.from({ length: CHART_COLUMNS }, (_, index) => {
    const startMs = thisHourMs - (CHART_COLUMNS - 1 - index) * HOUR_MS;
    return hours.find((hour) => hour.startMs === startMs) ?? { ...NOTHING, startMs };
  });
}

export function charts(report: Report, history: HistoryEntry[]): Html {
  // A new or quiet keeper has only one or two hours to draw, so its chart shows single runs instead.
  const byRun = report.hours.length < 3;
  const columns = byRun
    ? history
        .filter(({ txId, source }) => txId && source !== "sweep")
        .map(columnOf)
        .reverse()
    : lastDay(report);
  const period = byRun ? "by run" : "by hour";
  const money: Series[] = [
    { name: "Earned", tone: "strong", of: ({ earned }) => Number(earned) },
    { name: "Fees", tone: "soft", of: ({ fees }) => Number(fees) },
  ];
  if (columns.some(({ value }) => value > 0n))
    money.push({ name: "Value", tone: "warm", of: ({ value }) => Number(value) });
  const delays: Series[] = [
    { name: byRun ? "Late by" : "Mean", tone: "strong", of: (each) => each.lateMs / (each.executions || 1) },
  ];
  if (!byRun) delays.push({ name: "Worst", tone: "soft", of: ({ worstLateMs }) => worstLateMs });
  const inCoins = (value: number) => briefAmount(BigInt(value), report.coin);
  return html`${chart(`Money ${period}`, columns, money, inCoins)}
    ${chart(`Lateness ${period}`, columns, delays, lateness)}`;
}

function columnOf({ atMs, earned, fee, value = 0n, lateMs = 0 }: HistoryEntry): Column {
  return { startMs: atMs, executions: 1, earned, fees: fee, value, lateMs, worstLateMs: lateMs };
}

/** Geometry is in attributes and percentages, because the page's policy allows no inline style. */
function chart(title: string, columns: Column[], series: Series[], format: (value: number) => string): Html {
  const top = Math.max(0, ...columns.flatMap((column) => series.map(({ of }) => of(column))));
  const columnWidth = 100 / CHART_COLUMNS;
  const barWidth = (0.72 * columnWidth) / Math.max(2, series.length);
  const groups = columns.map((column, index) => {
    const bars = series.map(({ tone, of }, order) => {
      const height = top && (100 * of(column)) / top;
      const x = 100 - (columns.length - index) * columnWidth + order * barWidth;
      return html`<rect class="${tone}" x="${percent(x)}" y="${percent(100 - height)}"
        width="${percent(barWidth)}" height="${percent(height)}" rx="1"/>`;
    });
    const values = series.map(({ name, of }) => `${name} ${format(of(column))}`).join(", ");
    return html`<g><title>${timeOfDay(column.startMs)} UTC: ${values}</title>${bars}</g>`;
  });
  const keys = series.map(({ name, tone }) => html`<span class="key ${tone}">${name}</span>`);
  const [oldest] = columns;
  return html`<figure>
    <figcaption><h3>${title}</h3>${keys}</figcaption>
    <small>${oldest ? format(top) : "No runs yet"}</small>
    <svg role="img" aria-label="${title}, highest ${format(top)}">${groups}</svg>
    <small class="axis">${oldest && `The last ${formatDuration(Date.now() - oldest.startMs)}`}</small>
  </figure>`;
}

function percent(value: number): string {
  return `${value.toFixed(2)}%`;
}
