import type { Problem } from "../notices.ts";
import type { Head } from "../ports/chain-clock.ts";
import type { Balance } from "../ports/simulator.ts";
import type { SourceName, TaskDetails } from "../ports/source.ts";
import type { Outcome } from "../ports/store.ts";
import type { Coin } from "../settings.ts";

export const TROUBLED_STATES = ["stalled", "starved", "failing", "unprofitable"] as const;
export const TASK_STATES = [...TROUBLED_STATES, "sending", "due", "waiting", "paused"] as const;

/** Bounds a report, however many tasks are in trouble. The task list pages through the rest. */
export const LISTED_PER_STATE = 1_000;

export type TroubledState = (typeof TROUBLED_STATES)[number];
export type TaskState = (typeof TASK_STATES)[number];

export interface TaskView extends Omit<TaskDetails, "due" | "note"> {
  id: string;
  source: SourceName;
  signer?: string;
  state: TaskState;
  failures: number;
  /** The last error, or why it is not running. */
  reason?: string;
  /** What the operator should do about a job's last failure. */
  fix?: string;
  /** For an unprofitable task, the fee that would cover a run. */
  feeNeeded?: bigint;
  dueHeight?: number;
  /** For a task that is due at a height, this is an estimate. */
  dueAtMs?: number;
  /** When a task that has failed is next tried. It is undefined if that time has come, or nothing is left to try. */
  retryAtMs?: number;
  runwayMs?: number;
}

export interface TaskQuery {
  state?: TaskState;
  /** Part of an id, a target, an owner or a call. After `#`, part of an id. The task with that very id is first. */
  search?: string;
  /** Troubled tasks first, in the order of `TASK_STATES`. Otherwise jobs, then the registry's by id. */
  worstFirst?: boolean;
  offset: number;
  limit: number;
}

export interface TaskPage {
  tasks: TaskView[];
  /** How many match, on all pages. */
  total: number;
  /** How many match the search in each state, whichever state was asked for. */
  counts: Record<TaskState, number>;
}

/** Trouble with the keeper itself. `signer` is set when it is one named signer's alone. */
export interface Cause extends Omit<Problem, "kind"> {
  kind: Problem["kind"] | "unreachable";
  signer?: string;
}

/** A network as last stored. Making one costs no request. */
export interface Report {
  name: string;
  signer?: string;
  /** Each signer's own report, in the report of a network that has named signers. */
  signers?: Report[];
  chain: string;
  heightName: "round" | "block";
  coin: Coin;
  address?: string;
  registry?: string;
  explorer?: string;
  plan: "free" | "paid";
  watching: boolean;
  paused: boolean;
  head?: Head;
  scannedAtMs?: number;
  /** `blind`: the stored scan is missing or three boundaries old. `unserved`: a stall, or a failing job. */
  service: "served" | "unserved" | "blind";
  /** What is wrong with this keeper itself. Empty when it is alive, configured and funded. */
  causes: Cause[];
  /** What deserves a look but does not stop it, such as a balance under `min_balance`. */
  warnings: Cause[];
  tasks: number;
  counts: { source: SourceName; state: TaskState; count: number }[];
  /** The first `LISTED_PER_STATE` of each. */
  troubled: Record<TroubledState, TaskView[]>;
  flights: number;
  funds?: Balance;
  /** When a node last gave the balance. Since then it has followed only the keeper's own transactions. */
  fundsReadAtMs?: number;
  minBalance: bigint;
  dailySpend?: bigint;
  /** How long the balance lasts at the rate of the last day. It is undefined while there is no such rate. */
  runwayMs?: number;
  today: Usage;
  totals: Totals;
  /** The last two days, oldest first, without the hours in which nothing happened. */
  hours: Hour[];
}

/** Since 00:00 UTC, when Cloudflare's quotas start anew. */
export interface Usage {
  dayMs: number;
  nodeRequests: number;
  /** Each pass is one Durable Object request. */
  passes: number;
  rowsWritten: number;
  busyMs: number;
  /** What counts against `daily_spend`. */
  spent: bigint;
}

export interface Totals {
  outcomes: Record<Outcome, number>;
  earned: bigint;
  fees: bigint;
  nodeRequests: number;
  nodeFaults: number;
  /** The lateness of all executions, added up. */
  lateMs: number;
}

export interface Hour {
  startMs: number;
  executions: number;
  failures: number;
  earned: bigint;
  fees: bigint;
  /** The coin that jobs' calls carried. A sweep does not count. */
  value: bigint;
  /** The lateness of all executions, added up. */
  lateMs: number;
  worstLateMs: number;
}

export type RetryResult =
  | { outcome: "sent"; txId: string }
  | { outcome: "failed"; reason: string }
  /** Nothing was tried. */
  | { outcome: "unknown_task" | "not_due" | "in_flight" | "paused"; reason: string };
