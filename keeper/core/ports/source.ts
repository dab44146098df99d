import type { Coin } from "../settings.ts";
import type { Moment } from "../time.ts";
import type { LogFields } from "./context.ts";
import type { Receipt } from "./sender.ts";
import type { FailedAttempt, Failure, Occurrence, RetryDecision, Work } from "./work.ts";

export const SOURCE_NAMES = ["jobs", "registry", "sweep"] as const;
export type SourceName = (typeof SOURCE_NAMES)[number];

/** Where work comes from. Holds no key. Only its async methods make requests. */
export interface Source<Call = unknown, ReceiptData = unknown, Detail = unknown> {
  readonly name: SourceName;
  /** Whose state this is, such as `registry:769891898`. */
  readonly scope: string;

  /** Reads everything, once a boundary. `partial` has kept its place, and goes on in the next pass. */
  scan(): Promise<"whole" | "partial">;
  /** Who wants attention, and when. Leaves out what is in flight, and knows nothing of backoff. */
  dueTimes(): Iterable<DueTask>;
  /**
   * The calls that serve these tasks now, in their order. A task with nothing to send must have left the
   * agenda or moved on in it, or else it counts as left over and is offered again.
   */
  prepare(tasks: string[]): Promise<Prepared<Call>>;
  /** Whether a claim in flight is still worth resending. */
  wants(occurrence: Occurrence<Detail>): boolean;
  /** Books a flight that succeeded. */
  settle(occurrences: Occurrence<Detail>[], receipt: Receipt<ReceiptData>): Settlement;
  /** Whose fault each setback was, and when to retry. Never throws: a doubt is the node's fault. */
  classify(failedAttempts: FailedAttempt<Detail>[]): Promise<RetryDecision[]>;
  /** For `retry-now`: puts the latest due occurrence back on the agenda, even past its grace. */
  reopen(task: string): Promise<void>;

  /** Every task, lightly: there can be 100,000. */
  tasks(): Iterable<TaskSummary>;
  describe(task: string): TaskDetails | undefined;
  /** Added to the `started`, `scan` and `heartbeat` log lines. */
  logFields(): LogFields;
}

export interface DueTask {
  task: string;
  at: Moment;
  /** What one run pays the keeper. The best-paying go first. */
  pays: bigint;
  /** Proven tasks go before those that have never run. */
  ranBefore: boolean;
}

export interface Prepared<Call = unknown> {
  work: Work<Call>[];
  failedAttempts: FailedAttempt[];
}

export interface Settlement {
  /** The tasks that ran. */
  ran: string[];
  earned: bigint;
  /** How long after it was due the latest of them ran. */
  lateMs: number;
  /** Set when the flight kept the registry itself going, and ran no task: what it did. */
  chore?: string;
  /** Why a batch ran nothing, said once for all its claims. */
  loss?: Failure;
  /** Claims that the flight did not serve after all. */
  failedAttempts: FailedAttempt[];
}

export interface TaskSummary {
  id: string;
  /** As far as the source can tell. The pass adds what it knows of flights and failures. */
  standing: "waiting" | "due" | "overdue" | "starved" | "failing" | "unprofitable";
  ranBefore: boolean;
  /** How long its funds last at its pace. */
  runwayMs?: number;
}

export interface TaskDetails {
  target: string;
  call?: string;
  /** In words. */
  schedule: string;
  owner?: string;
  due?: Moment;
  /** Why it is not running, when the source knows. */
  note?: string;
  /** Keyed in snake_case, such as `balance` or `fee`. */
  amounts: Record<string, { value: bigint; coin: Coin }>;
  facts: Record<string, string | number | boolean>;
}
