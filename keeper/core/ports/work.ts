import type { FeeCaps } from "../settings.ts";
import type { Moment } from "../time.ts";

/** One occurrence of a task, such as a due round or a job's run. It is stored with its flight. */
export interface Occurrence<Detail = unknown> {
  task: string;
  key: string;
  /** What the source will need in order to settle the occurrence. */
  detail: Detail;
}

/** A call, and the occurrences that it serves. */
export interface Work<Call = unknown> {
  occurrences: Occurrence[];
  call: Call;
  /** Set while the task is failing, so that the simulator takes no shortcut with it. */
  isFailing?: boolean;
  caps?: FeeCaps;
}

/**
 * Whose doing a failure was: the called contract's, the task's own settings', the keeper's (its nodes, funds
 * or caps), or another sender's.
 */
export type Cause = "target" | "task" | "keeper" | "race";

interface Explained {
  cause: Cause;
  reason: string;
}

/** A failure that came before anything was signed. */
export type UnsentFailure =
  /** The job's condition or code gave no usable answer. */
  | (Explained & { kind: "check_failed" })
  /** The call itself failed in simulation. */
  | (Explained & { kind: "simulation_reverted" })
  /** A cap, the balance or a node stood in the way. */
  | (Explained & { kind: "not_sent" })
  /** The call runs, but costs more than it pays. `feeNeeded` is the fee that would cover it. */
  | (Explained & { kind: "unprofitable"; feeNeeded: bigint });

/** A failure of a signed transaction. */
export type SentFailure =
  /** A node would not take the transaction. */
  | (Explained & { kind: "refused"; txId: string })
  /** The transaction was taken, but passed its last valid round. */
  | (Explained & { kind: "expired"; txId: string })
  /** The transaction was replaced, or can no longer be traced. */
  | (Explained & { kind: "dropped"; txId: string })
  /** The transaction was mined and paid for, but reverted or did nothing. */
  | (Explained & { kind: "reverted"; txId: string });

export type Failure = UnsentFailure | SentFailure;

export interface FailedAttempt<Detail = unknown> {
  occurrence: Occurrence<Detail>;
  failure: Failure;
}

/** What a source makes of a failed attempt: its true cause, and when to try the task again. */
export interface RetryDecision {
  task: string;
  failure: Failure;
  retryAt: Moment;
  /** The key of the job's run that failed. */
  run?: string;
  /** Whether that run has been given up. */
  isFinal?: boolean;
}

/** Only a task's or its target's own failures make the task wait longer each time. */
export function backsOff({ cause }: Failure): boolean {
  return cause === "target" || cause === "task";
}

export function wasSent(failure: Failure): failure is SentFailure {
  return "txId" in failure;
}

export function txIdOf(failure: Failure): string | undefined {
  return wasSent(failure) ? failure.txId : undefined;
}

export function feeNeededOf(failure: Failure): bigint | undefined {
  return failure.kind === "unprofitable" ? failure.feeNeeded : undefined;
}
