import type { RunOutcome, TriggerInput } from "../../ports/jobs.ts";
import type { Moment } from "../../time.ts";
import type { Now } from "../chain-time.ts";

/** Says when a job runs. A trigger opens and closes runs, and makes no request. */
export interface Trigger {
  /** Whether each run is separate work, as an event is. Otherwise a later run does the same as an earlier one. */
  readonly isQueue: boolean;
  /** Opens the runs that have come. Returns those that it passed over without opening them. */
  advance(now: Now): RunRange | undefined;
  /** Oldest first. */
  open(): OpenRun[];
  /** The key of the tick that follows this one. A queue has no ticks. */
  keyAfter?(key: string): string;
  input(key: string): TriggerInput;
  close(key: string, outcome: RunOutcome, nowMs: number): void;
  /** When the next run comes, if the trigger can know that. */
  nextAt(): Moment | undefined;
  /** Opens a run again that ended unserved, and returns its key. `lastMissed` is the job's last missed run. */
  reopen(key: string | undefined, lastMissed: string | undefined, nowMs: number): string | undefined;
}

export interface OpenRun {
  trigger: Trigger;
  key: string;
  dueMs: number;
  /** The run's grace counts from here. */
  openedAtMs: number;
  /** When a later run takes this one's place. */
  replacedAtMs?: number;
}

/** One run, or several in a row. */
export interface RunRange {
  first: Pick<OpenRun, "key" | "dueMs">;
  last: Pick<OpenRun, "key" | "dueMs">;
}
