import type { Moment } from "../time.ts";

/** One occurrence of a task: one due round, or one tick. It is stored with its flight. */
export interface Occurrence<Detail = unknown> {
  task: string;
  key: string;
  /** Whatever its source will need to settle it. */
  detail: Detail;
}

/** A call, and the occurrences that it serves. */
export interface Work<Call = unknown> {
  occurrences: Occurrence[];
  call: Call;
}

/** Only the first two back off. `node` is anything on the keeper's side: its nodes, its funds, its caps. */
export type Cause = "target" | "task" | "keeper" | "race";

export interface Failure {
  cause: Cause;
  reason: string;
  /** Set when the call runs but costs more than it pays: the fee that would do. */
  feeNeeded?: bigint;
  /** Set when it was sent. */
  txId?: string;
}

export interface FailedAttempt<Detail = unknown> {
  occurrence: Occurrence<Detail>;
  failure: Failure;
}

/** A source's last word on a setback. */
export interface RetryDecision {
  task: string;
  failure: Failure;
  retryAt: Moment;
}

export function backsOff({ cause }: Failure): boolean {
  return cause === "target" || cause === "task";
}
