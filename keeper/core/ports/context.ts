import type { AlertKind, KeeperEvent } from "../notices.ts";
import type { Clock, Moment } from "../time.ts";
import type { Flight } from "./sender.ts";
import type { Snapshot } from "./store.ts";
import type { Failure } from "./work.ts";

/**
 * What a pass lends to a chain. A chain is built anew for each pass, so it shares no promise with another
 * request, and whatever it wants to remember goes in a memo.
 */
export interface ChainContext {
  clock: Clock;
  log: Log;
  budget: Budget;
  /** Counts against the budget. Throws `BudgetSpent` past it, and `LeaseLost` once the lease is gone. */
  fetch: Fetch;
  /** A stored object to change in place. It may hold JSON, bigints, bytes and maps, and is saved with flights. */
  memo<Value extends object>(name: string, initial: () => Value): Value;
  /** Stored bytes, for what is too large to be a memo. */
  snapshot(name: string): Snapshot;
  /** What the pass knows of one source's tasks. */
  records(scope: string): TaskRecords;
  flights(): Flight[];
  /** The keeper's spendable balance when last read. */
  spendable(): bigint | undefined;
  /** Whether anybody listens for this kind, for events that cost requests to describe. */
  announces(kind: AlertKind): boolean;
  announce(event: KeeperEvent): void;
  /** Stops the operator's jobs until `resume`. */
  pauseJobs(reason: string): void;
  /** Outside text made fit to store: no secret, no control character, and short. */
  clean(text: string): string;
}

export type Fetch = (url: string, init?: RequestInit) => Promise<Response>;

export type LogFields = Record<string, unknown>;
export type Log = (event: string, fields?: LogFields) => void;

export interface Budget {
  /** In this invocation. */
  requestsLeft(): number;
  /** Whether `daily_spend` has room for this much, beside what is spent and in the air. */
  affords(amount: bigint): boolean;
}

export interface TaskRecords {
  backoff(task: string): Backoff | undefined;
  backoffs(): Iterable<[task: string, backoff: Backoff]>;
  /** Ends a streak, for a task that has run or is gone. */
  clear(task: string): void;
  /** The task's occurrences that have a live flight. */
  inFlight(task: string): readonly { key: string; mined: boolean }[];
}

export interface Backoff {
  failures: number;
  last: Failure;
  retryAt: Moment;
}
