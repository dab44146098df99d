import type { Problem } from "../notices.ts";
import type { Coin } from "../settings.ts";
import type { Moment } from "../time.ts";
import type { LogFields } from "./context.ts";
import type { Receipt } from "./sender.ts";
import type { FailedAttempt, Failure, Occurrence, RetryDecision, Work } from "./work.ts";

export const SOURCE_NAMES = ["jobs", "registry", "sweep"] as const;
export type SourceName = (typeof SOURCE_NAMES)[number];

/** Where work comes from. A source holds no key, and only its async methods make requests. */
export interface Source<Call = unknown, ReceiptData = unknown, Detail = unknown> {
  /** For logs and pages only. The pass goes by `policy`. */
  readonly name: SourceName;
  /** Names the source's stored state, such as `registry:769891898`. */
  readonly scope: string;
  readonly policy: SourcePolicy;

  /** Reads every task, once a boundary. A `partial` scan has kept its place, and goes on in the next pass. */
  scan(): Promise<"whole" | "partial">;
  /** When each task is due. It leaves out tasks that wait for a flight, and ignores backoff. */
  dueTimes(): Iterable<DueTask>;
  /**
   * The calls that serve these tasks now, in their order. The source may close occurrences that need no call. A
   * task that gets no call and keeps its due time is offered again.
   */
  prepare(tasks: string[]): Promise<Prepared<Call>>;
  /** Whether an occurrence in flight is still worth resending. */
  wants(occurrence: Occurrence<Detail>): boolean;
  /** When the source will next need to know what became of this flight. Without an answer, it needs to at once. */
  neededAtMs?(occurrences: Occurrence<Detail>[]): number | undefined;
  /** Takes note of a flight that succeeded. */
  settle(occurrences: Occurrence<Detail>[], receipt: Receipt<ReceiptData>): Settlement;
  /** Finds the cause of each failure, and when to retry. It never throws: in doubt, the cause is the keeper's. */
  classify(failedAttempts: FailedAttempt<Detail>[]): Promise<RetryDecision[]>;
  /** For `retry-now`: makes the latest occurrence, or the one with this key, due again even if it has expired. */
  reopen(task: string, key?: string): Promise<void>;

  /** A summary of every task. There can be 100,000, so each must be cheap. */
  tasks(): Iterable<TaskSummary>;
  describe(task: string): TaskDetails | undefined;
  /** What is wrong with the source itself, though its work still gets done. */
  warning?(): Problem | undefined;
  /** Added to the `started`, `scan` and `heartbeat` log lines. */
  logFields(): LogFields;
}

/** How the pass treats a source's work. */
export interface SourcePolicy {
  /** Anyone can add a task, so failures are rationed and a task earns its place by running. */
  untrusted: boolean;
  /** What the work costs and carries counts against `daily_spend`. */
  countsAsSpend: boolean;
  /** The work stops while someone else seems to have the key, since nothing on chain would refuse a second run. */
  pausesOnKeyConflict: boolean;
  /** The occurrences of one task fail and are retried independently of each other. */
  failsByOccurrence: boolean;
  /** How the history records work that succeeded. */
  outcome: "executed" | "swept";
}

/** The policy of every registry. */
export const REGISTRY_POLICY: SourcePolicy = {
  untrusted: true,
  countsAsSpend: true,
  pausesOnKeyConflict: false,
  failsByOccurrence: false,
  outcome: "executed",
};

export interface DueTask {
  task: string;
  at: Moment;
  /** What one run pays the keeper. The best-paying tasks go first. */
  pays: bigint;
  /** Tasks that have run go before those that never have. */
  ranBefore: boolean;
  /** Among tasks that pay the same, the one that was served longest ago goes first. */
  servedAtMs?: number;
}

export interface Prepared<Call = unknown> {
  work: Work<Call>[];
  failedAttempts: FailedAttempt[];
}

export interface Settlement {
  /** The tasks that ran. */
  ran: string[];
  earned: bigint;
  /** What reached the balance, where that differs from `earned`. A reward in wrapped coin reaches it later. */
  received?: bigint;
  /** How long after its due time the latest of them ran. */
  lateMs: number;
  /** The key of the job's run. */
  run?: string;
  /** Set when the flight was one of a run's calls and more are to come, such as "call 1 of 2". */
  part?: string;
  /** What the flight did, if it maintained the registry itself and ran no task. */
  chore?: string;
  /** Why a batch ran nothing. It is given once for all its occurrences. */
  loss?: Failure;
  /** Occurrences that the flight did not serve after all. */
  failedAttempts: FailedAttempt[];
}

export interface TaskSummary {
  id: string;
  /** As far as the source can tell. The pass adds what it knows of flights and failures. */
  standing: "waiting" | "due" | "overdue" | "starved" | "failing" | "unprofitable";
  ranBefore: boolean;
  /** How long the task's funds last at its pace. */
  runwayMs?: number;
  /** How long until the task is dropped, with its deposit, because its owner's wallet cannot pay a cycle's fee. */
  feeRunwayMs?: number;
  /** What a job has missed lately, and why. It stays for a while after a later run has been served. */
  missed?: string;
}

/** A queued run, without its input, since a webhook's body is not for everyone who may read a page. */
export interface WaitingRun {
  key: string;
  dueMs: number;
  stage: "queued" | "deciding" | "sending" | "failing";
  failures: number;
  retryAtMs?: number;
}

export interface TaskDetails {
  target: string;
  call?: string;
  /** When the task runs, in words. */
  schedule: string;
  owner?: string;
  due?: Moment;
  /** Why the task is not running, when the source knows. */
  note?: string;
  /** What a job's code last wrote to its console. */
  output?: string[];
  /** The oldest of a job's queued runs. `facts.queued` counts them all. */
  queue?: WaitingRun[];
  /** Keyed in snake_case, such as `balance` or `fee`. */
  amounts: Record<string, { value: bigint; coin: Coin }>;
  facts: Record<string, string | number | boolean>;
}
