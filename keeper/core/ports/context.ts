import type { BudgetUse } from "../budget.ts";
import type { SignerFault } from "../errors.ts";
import type { AlertKind, KeeperEvent } from "../notices.ts";
import type { Clock, Moment } from "../time.ts";
import type { Flight } from "./sender.ts";
import type { StateAccess } from "./state.ts";
import type { Failure, Occurrence } from "./work.ts";

/**
 * What a pass lends to a chain. A chain is built anew for each pass, so that it shares no promise with another
 * request. Whatever the chain needs to remember goes into stored state.
 */
export interface ChainContext extends StateAccess {
  clock: Clock;
  log: Log;
  budget: Budget;
  /** Throws `BudgetSpent` past the request budget or the deadline, and `LeaseLost` once the lease is gone. */
  fetch: Fetch;
  /** What the pass knows of one source's tasks. */
  records(scope: string): TaskRecords;
  flights(): Flight[];
  /** The keeper's spendable balance when it was last read. */
  spendable(): bigint | undefined;
  /** Whether the operator wants alerts of this kind. Some events cost requests to describe. */
  announces(kind: AlertKind): boolean;
  announce(event: KeeperEvent): void;
  signer: SignerHealth;
  /** Says why no work can land just now. It becomes the cause of the runs that are missed meanwhile. */
  noteStall(reason: string): void;
  /** Stops the operator's jobs until `resume`. */
  pauseJobs(reason: string): void;
  /** Makes outside text fit to store: short, with no secret and no control character. */
  clean(text: string): string;
}

/** For a sender that carries on without a signature, and so cannot throw the signer's fault. */
export interface SignerHealth {
  failed(fault: SignerFault): void;
  /** Whether the signer has failed, and is not due to be tried again yet. */
  isResting(): boolean;
}

export type Fetch = (url: string, init?: RequestInit) => Promise<Response>;

export type LogFields = Record<string, unknown>;
export type Log = (event: string, fields?: LogFields) => void;

export interface Budget {
  /** The requests that this pass may still make. It is 0 past the deadline. */
  requestsLeft(): number;
  /** How many of those requests this use must leave for later steps. */
  keptBy(use: BudgetUse): number;
  /** How many of those requests this use may take. */
  requestsFor(use: BudgetUse): number;
  /** The time until the pass's deadline. */
  timeLeftMs(): number;
  /** Whether `daily_spend` has room for this much, beside what is spent and what is in flight. */
  affords(amount: bigint): boolean;
  /** What a job's own `daily_spend` still has room for. It is undefined if the job has none. */
  leftForJob(job: string): bigint | undefined;
  /** Reports work that a source has held back for lack of funds, so that the keeper's health says so. */
  turnAway(task: string, by: "balance" | "daily_spend", cost: bigint): void;
}

export interface TaskRecords {
  backoff(task: string): Backoff | undefined;
  backoffs(): Iterable<[task: string, backoff: Backoff]>;
  /** Forgets the task's failures, once it has run or is gone. */
  clear(task: string): void;
  /** The task's occurrences that have a live flight. */
  inFlight(task: string): readonly OccurrenceInFlight[];
  /** What keeps this one task from running, if anything does. The network's own pause does not count. */
  pausedBy(task: string): keyof Pauses | undefined;
  pauses(task: string): Pauses;
  setPause(task: string, by: keyof Pauses, pause: Pause): void;
  forgetPauses(task: string): void;
}

/** A task can be paused by the operator's command, and a job also by `enabled = false`. */
export type Pauses = Partial<Record<"operator" | "config", Pause>>;

export interface Pause {
  isOn: boolean;
  /** When it was last turned on or off. */
  atMs: number;
}

export type OccurrenceInFlight = Occurrence & Pick<Flight, "mined" | "signedAtMs">;

export interface Backoff {
  failures: number;
  last: Failure;
  retryAt: Moment;
}
