import type { JobSettings } from "../settings.ts";

/** The most ticks that `catch_up` remembers. Older ones are missed. */
const MAX_OPEN_TICKS = 1_000;

/** How far a job has got. A tick is opened once and closed once, which is what makes it run once. */
export interface Cursor {
  schedule: string;
  /** The first tick that has not been opened. */
  nextMs: number;
  /** Ticks that have come and are not closed, oldest first. */
  open: number[];
  /** The first tick opened since one was last served. */
  unservedSinceMs?: number;
  /** The last tick that was missed, until a later one is served. */
  missedMs?: number;
  /** A tick that `retry-now` has excused from its grace, and from when. */
  forced?: { tickMs: number; atMs: number };
  lastRunMs?: number;
  /** While standing by: since when the condition has been true, and when it was last seen so. */
  standby?: { sinceMs: number; checkedAtMs: number };
  /** What the last false check said. */
  note?: string;
}

/** Ticks that were closed without running. */
export interface MissedRange {
  firstMs: number;
  lastMs: number;
}

/** A new job, or a new schedule, starts with its next tick. */
export function newCursor({ schedule }: JobSettings, nowMs: number): Cursor {
  return { schedule: schedule.text, nextMs: schedule.after(nowMs), open: [] };
}

/** When a tick may no longer start, if the job does not catch up and no later tick replaces it first. */
export function graceEndsMs(job: JobSettings, cursor: Cursor, tickMs: number): number {
  const fromMs = cursor.forced?.tickMs === tickMs ? cursor.forced.atMs : tickMs;
  return fromMs + job.graceMs + (job.standbyMs ?? 0);
}

/** Opens the ticks that have come by `nowMs`, and closes those that are too late, unless they are in flight. */
export function advance(
  job: JobSettings,
  cursor: Cursor,
  nowMs: number,
  isFlying: (tickMs: number) => boolean,
): MissedRange | undefined {
  const lapsed = openTicks(job, cursor, nowMs);
  const newestMs = cursor.open.at(-1);
  const isTooLate = (tickMs: number, index: number) =>
    job.catchUp
      ? index < cursor.open.length - MAX_OPEN_TICKS
      : tickMs !== newestMs || nowMs > graceEndsMs(job, cursor, tickMs);
  const closed = cursor.open.filter((tickMs, index) => isTooLate(tickMs, index) && !isFlying(tickMs));
  cursor.open = cursor.open.filter((tickMs) => !closed.includes(tickMs));
  lapsed.push(...closed);
  return lapsed.length > 0 ? { firstMs: Math.min(...lapsed), lastMs: Math.max(...lapsed) } : undefined;
}

/** For ticks that ran, or that had no need to. */
export function close(cursor: Cursor, ticks: number[]): void {
  cursor.open = cursor.open.filter((tickMs) => !ticks.includes(tickMs));
  cursor.unservedSinceMs = undefined;
  cursor.standby = undefined;
  if (ticks.some((tickMs) => tickMs >= (cursor.missedMs ?? 0))) cursor.missedMs = undefined;
  if (cursor.forced && ticks.includes(cursor.forced.tickMs)) cursor.forced = undefined;
}

/** Walks back from now, so that a long outage costs no more than a short one. Returns the ends of what it skips. */
function openTicks({ schedule, catchUp }: JobSettings, cursor: Cursor, nowMs: number): number[] {
  const firstMs = cursor.nextMs;
  if (firstMs > nowMs) return [];
  const opened: number[] = [];
  let tickMs = schedule.atOrBefore(nowMs);
  while (tickMs >= firstMs && opened.length < (catchUp ? MAX_OPEN_TICKS : 1)) {
    opened.unshift(tickMs);
    tickMs = tickMs === firstMs ? Number.NEGATIVE_INFINITY : schedule.atOrBefore(tickMs - 1);
  }
  cursor.open.push(...opened);
  cursor.nextMs = schedule.after(nowMs);
  cursor.unservedSinceMs ??= firstMs;
  return tickMs >= firstMs ? [firstMs, tickMs] : [];
}
