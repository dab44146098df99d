import type { JobDescription } from "../ports/chain.ts";
import type { TaskRecords } from "../ports/context.ts";
import type { TaskDetails, TaskSummary } from "../ports/source.ts";
import { describeSchedule } from "../schedule.ts";
import type { JobSettings } from "../settings.ts";
import { exponentialBackoff, MINUTE_MS, SECOND_MS } from "../time.ts";
import { advance, type Cursor, close, graceEndsMs, type MissedRange } from "./cursor.ts";

/** How many of a backlog's ticks may be in the air at once. */
const CATCH_UP_FLIGHTS = 16;
/** A tick that gives way to the next this soon, untried, was not neglected. */
const LENIENCE_MS = MINUTE_MS;
const FIRST_RETRY_MS = 2 * SECOND_MS;
const MAX_RETRY_MS = MINUTE_MS;

/** The rules for one job's ticks. It makes no request. */
export class Job {
  readonly settings: JobSettings;
  readonly cursor: Cursor;
  readonly description: JobDescription;
  readonly #records: TaskRecords;

  constructor(settings: JobSettings, cursor: Cursor, description: JobDescription, records: TaskRecords) {
    this.settings = settings;
    this.cursor = cursor;
    this.description = description;
    this.#records = records;
  }

  get name(): string {
    return this.settings.name;
  }

  /** The open ticks to try now. */
  ticksToTry(): number[] {
    return this.#grounded().slice(0, this.#room());
  }

  /** When an open tick next wants attention, and the tick that comes next. Neither, while it must wait. */
  plans(): { openAtMs?: number; nextMs?: number } {
    if (this.#room() <= 0) return {};
    const { standby, nextMs } = this.cursor;
    const [tickMs] = this.#grounded();
    if (tickMs === undefined) return { nextMs };
    return standby
      ? { openAtMs: standby.sinceMs + (this.settings.standbyMs ?? 0), nextMs }
      : { openAtMs: tickMs };
  }

  /** Moves to `nowMs`, and returns the ticks missed. `hadChance` is whether the chain left time to run them. */
  advance(nowMs: number, hadChance: boolean): MissedRange | undefined {
    const { cursor, settings } = this;
    const lapse = advance(settings, cursor, nowMs, (tickMs) => this.#isFlying(tickMs));
    if (!lapse) return undefined;
    const isReplaced =
      cursor.open.some((tickMs) => tickMs > lapse.lastMs) && !this.#records.backoff(this.name);
    const isBrief = nowMs - (cursor.unservedSinceMs ?? nowMs) < LENIENCE_MS + (settings.standbyMs ?? 0);
    // A later check stands in for an earlier one, and a chain runs no two ticks that fall within one block.
    if (isReplaced && isBrief && (this.#isConditional || !hadChance)) return undefined;
    cursor.missedMs = lapse.lastMs;
    return lapse;
  }

  /** Notes that the condition is true, and says whether to leave it to the first deployment for now. */
  standsBy(nowMs: number): boolean {
    const { standbyMs } = this.settings;
    if (standbyMs === undefined || this.cursor.forced) return false;
    const { standby } = this.cursor;
    // After a long gap between checks it may have been false meanwhile.
    const sinceMs = standby && nowMs - standby.checkedAtMs <= 2 * standbyMs ? standby.sinceMs : nowMs;
    this.cursor.standby = { sinceMs, checkedAtMs: nowMs };
    return nowMs - sinceMs < standbyMs;
  }

  notNeeded(note: string): void {
    close(this.cursor, this.#grounded());
    this.cursor.note = note;
    this.#records.clear(this.name);
  }

  skip(tickMs: number): void {
    close(this.cursor, [tickMs]);
  }

  ran(tickMs: number, nowMs: number): void {
    close(this.cursor, [tickMs]);
    Object.assign(this.cursor, { lastRunMs: nowMs, note: undefined });
  }

  /** Excuses the latest tick from its grace and from standby, if it has not been served. */
  force(nowMs: number): void {
    const { cursor, settings } = this;
    const latestMs = settings.schedule.atOrBefore(cursor.nextMs - 1);
    if (cursor.missedMs === latestMs && !cursor.open.includes(latestMs)) cursor.open.push(latestMs);
    if (!cursor.open.includes(latestMs)) return;
    cursor.forced = { tickMs: latestMs, atMs: nowMs };
    cursor.standby = undefined;
  }

  mayStillRun(tickMs: number, nowMs: number): boolean {
    return this.settings.catchUp || nowMs <= graceEndsMs(this.settings, this.cursor, tickMs);
  }

  /** Never past the next tick, which a failure must not delay, nor the end of grace, which must be recorded. */
  retryAtMs(tickMs: number, tries: number, nowMs: number): number {
    const limits = [this.cursor.nextMs, graceEndsMs(this.settings, this.cursor, tickMs) + 1];
    // A limit that the wall clock has passed is one that the chain is about to.
    const isAboutTo = (limitMs: number) => limitMs <= nowMs && nowMs - limitMs < LENIENCE_MS;
    const waitMs = limits.some(isAboutTo)
      ? SECOND_MS
      : exponentialBackoff(FIRST_RETRY_MS, tries, MAX_RETRY_MS);
    return Math.min(nowMs + waitMs, ...limits.filter((limitMs) => limitMs > nowMs));
  }

  summary(nowMs: number): TaskSummary {
    const { cursor, settings } = this;
    const [oldestMs] = cursor.open;
    const isBehind =
      settings.catchUp && oldestMs !== undefined && nowMs > graceEndsMs(settings, cursor, oldestMs);
    const isDue = !cursor.standby && (this.#grounded()[0] ?? cursor.nextMs) <= nowMs;
    const standing = cursor.missedMs !== undefined || isBehind ? "overdue" : isDue ? "due" : "waiting";
    return { id: this.name, standing, ranBefore: cursor.lastRunMs !== undefined };
  }

  details(): TaskDetails {
    const { cursor, settings, description } = this;
    const facts: TaskDetails["facts"] = { schedule: settings.schedule.text, catch_up: settings.catchUp };
    if (description.condition) facts.condition = description.condition;
    if (cursor.lastRunMs !== undefined) facts.last_run = new Date(cursor.lastRunMs).toISOString();
    return {
      target: description.target,
      call: description.call,
      schedule: describeSchedule(settings.schedule),
      due: { timeMs: this.#grounded()[0] ?? cursor.nextMs },
      note: this.#note(),
      amounts: {},
      facts,
    };
  }

  get #isConditional(): boolean {
    return this.description.condition !== undefined;
  }

  #note(): string | undefined {
    const { missedMs, standby, note } = this.cursor;
    if (missedMs !== undefined) return `the tick of ${new Date(missedMs).toISOString()} did not run in time`;
    return standby ? `standing by: true since ${new Date(standby.sinceMs).toISOString()}` : note;
  }

  /** A condition waits until its last call is final, past any reorg. A failing job tries one tick at a time. */
  #room(): number {
    const flights = this.#records.inFlight(this.name);
    if (this.#isConditional) return 1 - flights.length;
    if (!this.settings.catchUp || this.#records.backoff(this.name)) return 1;
    return CATCH_UP_FLIGHTS - flights.filter((flight) => !flight.mined).length;
  }

  #grounded(): number[] {
    return this.cursor.open.filter((tickMs) => !this.#isFlying(tickMs));
  }

  #isFlying(tickMs: number): boolean {
    return this.#records.inFlight(this.name).some((flight) => flight.key === String(tickMs));
  }
}
