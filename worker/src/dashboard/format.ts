import { formatAmount } from "../../../keeper/core/amount.ts";
import { formatDuration } from "../../../keeper/core/duration.ts";
import type { Coin } from "../../../keeper/core/settings.ts";
import { DAY_MS, SECOND_MS } from "../../../keeper/core/time.ts";

const SIGNIFICANT_DIGITS = 4;
// Made at startup, since loading the locale would count against a request's CPU limit.
const THOUSANDS = new Intl.NumberFormat("en-US");

/** Cut after four significant digits, but never within the whole coins: `1,234,567 ALGO`, `0.0001234 ETH`. */
export function briefAmount(value: bigint, coin: Coin): string {
  const digits = (value < 0n ? -value : value).toString().length;
  const cut = Math.max(0, Math.min(digits - SIGNIFICANT_DIGITS, coin.decimals - 2));
  return formatAmount(value - (value % 10n ** BigInt(cut)), coin).replace(/\d+/, (whole) =>
    count(BigInt(whole)),
  );
}

export function count(value: number | bigint): string {
  return THOUSANDS.format(value);
}

export function counted(value: number | bigint, noun: string): string {
  return `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;
}

export function relativeTime(atMs: number, nowMs: number): string {
  const distanceMs = Math.abs(atMs - nowMs);
  if (distanceMs < SECOND_MS) return "now";
  return atMs > nowMs ? `in ${formatDuration(distanceMs)}` : `${formatDuration(distanceMs)} ago`;
}

/** Shows tenths of a second, because most runs are less than a second late. */
export function lateness(ms: number): string {
  return ms < 10 * SECOND_MS ? `${(ms / SECOND_MS).toFixed(1)}s` : formatDuration(ms);
}

export function runway(ms: number): string {
  return ms > 365 * DAY_MS ? "Over a year" : formatDuration(ms);
}

/** `14:05:09`, in UTC. */
export function timeOfDay(atMs: number): string {
  return new Date(atMs).toISOString().slice(11, 19);
}

/** `4 Jan 2027, 14:05:09 UTC`. */
export function calendarTime(atMs: number): string {
  return new Date(atMs).toUTCString().replace(/^\w+, 0?(.+) (\S+) GMT$/, "$1, $2 UTC");
}

/** `race_lost` as `Race lost`. */
export function label(key: string): string {
  return key.charAt(0).toUpperCase() + key.slice(1).replaceAll("_", " ");
}
