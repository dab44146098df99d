export const SECOND_MS = 1_000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export interface Clock {
  nowMs(): number;
  sleep(ms: number): Promise<void>;
}

/** A point in time, or the moment that the chain's head reaches a height. */
export type Moment = { timeMs: number } | { height: number };

/** The last whole multiple of `periodMs` since the Unix epoch. */
export function startOfPeriodMs(timeMs: number, periodMs: number): number {
  return timeMs - (timeMs % periodMs);
}

/** Gives `first` for the first try, and doubles it for each later try, up to `most`. */
export function exponentialBackoff(first: number, tries: number, most: number): number {
  return Math.min(first * 2 ** (tries - 1), most);
}

export function isSameMoment(a: Moment, b: Moment | undefined): boolean {
  return "timeMs" in a
    ? b !== undefined && "timeMs" in b && a.timeMs === b.timeMs
    : b !== undefined && "height" in b && a.height === b.height;
}
