// The chain's half of a job. A trigger opens a run, and an action decides what the run sends.
import type { Moment } from "../time.ts";
import type { UnsentFailure } from "./work.ts";

/** One keyed occurrence of a job. It succeeds at most once. */
export interface Run {
  job: string;
  /** A tick's time in milliseconds, a log's position, or a webhook's id. */
  key: string;
  dueMs: number;
  trigger: TriggerInput;
  /** For a job's code: the contract that will make its calls, if the keeper will not. */
  caller?: string;
}

/** Why a run happened, and what its arguments and code may read. */
export interface TriggerInput {
  kind: "schedule" | "block" | "manual" | "webhook" | "event";
  /** The block or round of a `block` or `event` run. */
  height?: number;
  /** A webhook's body, as the JSON text that was posted. */
  body?: string;
  /** An event's arguments, by name and by position. */
  event?: Record<string, unknown>;
  /** The event as its chain reported it. */
  log?: unknown;
}

export const RUN_OUTCOMES = ["executed", "skipped", "failed", "missed", "dropped"] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

export interface Actions<Call = unknown, ReceiptData = unknown> {
  describe(job: string): JobDescription;
  /**
   * For each of these jobs that calls through another contract, the account that its targets see as their caller,
   * or why that is unknown. A job's code is asked, and its calls are accepted, only after this.
   */
  callers?(jobs: string[]): Promise<Map<string, string | UnsentFailure>>;
  /** What each run would send now. It may answer for fewer runs when the request budget runs short. */
  decide(runs: Run[]): Promise<Decision<Call>[]>;
  /** Checks the calls that a job's code returned against its `allow` list. Makes no request. */
  accept?(run: Run, calls: unknown[]): Decision<Call>;
  /** Why the input cannot fill the job's arguments, if it cannot. Makes no request. */
  misfit?(job: string, trigger: TriggerInput): string | undefined;
  /** Why one of a run's calls did nothing although it did not revert, if it did nothing. Makes no request. */
  whyIneffective?(job: string, step: number, receipt: ReceiptData): string | undefined;
  /** Why the call failed inside one of these `proxies`, if it did. It needs no config, which may have changed since. */
  whyProxyFailed?(proxies: string[], receipt: ReceiptData): string | undefined;
}

export interface JobDescription {
  target: string;
  call: string;
  /** Set for a job that has a condition. */
  condition?: string;
  /** Set when the condition asks about the run's own input, so that one run's call cannot change another's answer. */
  checksEachRun?: boolean;
  /** The contract that the calls go through, in words. */
  via?: string;
  /** The contracts that make the job's calls for it, and may report a failure without reverting. */
  proxies?: string[];
  /** A short hash that changes when the call does, so that a flight of the old call is not resent. */
  fingerprint: string;
}

export type Decision<Call = unknown> = { run: Run } & (
  | {
      kind: "send";
      /** Each is one flight, sent once the one before has succeeded. They are stored, so they are plain data. */
      calls: Call[];
      amounts?: LimitedAmount[];
    }
  | { kind: "skip"; note?: string }
  | { kind: "failed"; failure: UnsentFailure }
);

/** What one of a run's transfers moves, where the job limits that for a UTC day. */
export interface LimitedAmount {
  /** Tells the job's limits apart, such as the transfer's position among its calls. */
  limit: string;
  amount: bigint;
  dailyAmount: bigint;
}

/** Follows the chain's events for all of a network's jobs, with one stored cursor. */
export interface EventFeed {
  /** When there may be something to read. Makes no request. */
  nextAt(): Moment;
  /**
   * Reads on from the cursor, and reports each event once. The cursor is committed together with the runs, so a
   * read that throws must leave it where it was. `roomFor` says how many more runs a job's queue holds, so that
   * a feed can leave a full job's events for later.
   */
  read(roomFor: (job: string) => number): Promise<{ runs: Run[]; gaps: EventGap[] }>;
  /** Why the job's events have long gone unread, if they have. Makes no request. */
  whyBehind?(job: string): string | undefined;
}

/** Events that can no longer be read, or one that cannot be decoded. */
export interface EventGap {
  job: string;
  outcome: "missed" | "dropped";
  reason: string;
}
