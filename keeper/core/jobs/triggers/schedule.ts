import type { TriggerInput } from "../../ports/jobs.ts";
import { splicedSchedule } from "../../schedule.ts";
import type { JobSettings, Schedule } from "../../settings.ts";
import type { Moment } from "../../time.ts";
import type { Now } from "../chain-time.ts";
import type { JobState, ScheduleCursor } from "../state.ts";
import type { OpenRun, RunRange, Trigger } from "./trigger.ts";

/** The most ticks that `catch_up` keeps open. Older ones are missed. */
export const MAX_OPEN_TICKS = 1_000;

/** `cron`, `every` and `at`. It keeps a cursor, and stores no row for a run. A run's key is its tick's time. */
export class ScheduleTrigger implements Trigger {
  readonly isQueue = false;
  readonly #schedule: Schedule;
  readonly #settings: JobSettings;
  readonly #cursor: ScheduleCursor;

  constructor(schedule: Schedule, settings: JobSettings, state: JobState, nowMs: number) {
    this.#schedule = schedule;
    this.#settings = settings;
    const { schedule: old } = state;
    const isRevived = old?.endsMs !== undefined && old.endsMs < Math.min(nowMs, settings.untilMs ?? nowMs);
    this.#cursor = old?.text === schedule.text && !isRevived ? old : cursorFor(schedule, old, nowMs);
    this.#cursor.endsMs = settings.untilMs;
    state.schedule = this.#cursor;
    if (this.#cursor.passedMs !== undefined)
      state.obstacle = "its time had passed when the job was configured";
  }

  /** Walks back from now, so that a long outage costs no more than a short one. */
  advance(now: Now): RunRange | undefined {
    const { catchUp, untilMs = Number.POSITIVE_INFINITY } = this.#settings;
    const { nextMs: firstMs, passedMs } = this.#cursor;
    // Such a tick is not run, because the job may have run it already under another name.
    if (passedMs !== undefined) {
      this.#cursor.passedMs = undefined;
      return { first: runOf(passedMs), last: runOf(passedMs) };
    }
    const throughMs = Math.min(now.nextStampMs ?? now.timeMs, untilMs);
    if (firstMs === undefined || firstMs > throughMs) return undefined;

    const { earlier = [] } = this.#cursor;
    const schedule = earlier.reduceRight((later, old) => splicedSchedule(old, later), this.#schedule);
    const tickBy = (timeMs: number) => Math.max(schedule.atOrBefore(timeMs) ?? firstMs, firstMs);
    const opened: number[] = [];
    let tickMs: number | undefined = tickBy(throughMs);
    while (tickMs !== undefined && opened.length < (catchUp ? MAX_OPEN_TICKS : 1)) {
      opened.unshift(tickMs);
      tickMs = tickMs === firstMs ? undefined : tickBy(tickMs - 1);
    }
    this.#cursor.open.push(...opened);
    this.#cursor.nextMs = schedule.after(throughMs);
    if (earlier.every((old) => old.untilMs <= throughMs)) delete this.#cursor.earlier;
    return tickMs === undefined ? undefined : { first: runOf(firstMs), last: runOf(tickMs) };
  }

  open(): OpenRun[] {
    const { open } = this.#cursor;
    const replacedAfter = this.#settings.catchUp ? MAX_OPEN_TICKS : 1;
    return open.map((tickMs, index) => ({
      trigger: this,
      ...runOf(tickMs),
      openedAtMs: tickMs,
      replacedAtMs: open[index + replacedAfter] ?? (this.#settings.catchUp ? undefined : this.#nextMs),
    }));
  }

  keyAfter(key: string): string {
    return String(this.#schedule.after(Number(key)));
  }

  input(): TriggerInput {
    return { kind: "schedule" };
  }

  close(key: string): void {
    this.#cursor.open = this.#cursor.open.filter((tickMs) => tickMs !== Number(key));
  }

  nextAt(): Moment | undefined {
    return this.#nextMs === undefined ? undefined : { timeMs: this.#nextMs };
  }

  /** Only the latest tick can be run again, since nothing remembers how an older one ended. */
  reopen(key: string | undefined, lastMissed: string | undefined, nowMs: number): string | undefined {
    const { open, nextMs } = this.#cursor;
    const { untilMs = Number.POSITIVE_INFINITY } = this.#settings;
    const latestMs = this.#schedule.atOrBefore(Math.min(nextMs === undefined ? nowMs : nextMs - 1, untilMs));
    const latest = String(latestMs);
    if (latestMs === undefined || (key ?? latest) !== latest) return undefined;
    if (lastMissed === latest && !open.includes(latestMs)) open.push(latestMs);
    return open.includes(latestMs) ? latest : undefined;
  }

  get #nextMs(): number | undefined {
    const { nextMs } = this.#cursor;
    return nextMs !== undefined && nextMs <= (this.#settings.untilMs ?? nextMs) ? nextMs : undefined;
  }
}

/**
 * A new job starts with its next tick. A changed schedule keeps the ticks that were open, and those that came due
 * under the old schedule while no pass was running, so that each of them still runs or is recorded. A job that had
 * ended has no ticks from then until now.
 */
function cursorFor(schedule: Schedule, old: ScheduleCursor | undefined, nowMs: number): ScheduleCursor {
  const dueByMs = Math.min(nowMs, old?.endsMs ?? nowMs);
  const overdueMs = old?.nextMs !== undefined && old.nextMs <= dueByMs ? old.nextMs : undefined;
  const open = old?.open ?? [];
  // A tick that is sent early is open before its time, and must not be opened again.
  const nextMs = overdueMs ?? schedule.after(Math.max(nowMs, ...open));
  const hasPassed = nextMs === undefined && old?.text !== schedule.text;
  const passedMs = hasPassed ? schedule.atOrBefore(nowMs) : undefined;
  const cursor: ScheduleCursor = { text: schedule.text, nextMs, passedMs, open };
  if (old && overdueMs !== undefined)
    cursor.earlier = [...(old.earlier ?? []), { text: old.text, endsMs: old.endsMs, untilMs: nowMs }];
  return cursor;
}

function runOf(tickMs: number): RunRange["first"] {
  return { key: String(tickMs), dueMs: tickMs };
}
