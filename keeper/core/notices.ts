/** Things that happen once. */
export const EVENT_KINDS = ["registered", "executed", "cancelled", "stranger", "swept"] as const;

/** Things that stay wrong until they recover. */
export const PROBLEM_KINDS = [
  "run_dry",
  "short_runway",
  "short_fee_runway",
  "unserviced",
  "low_balance",
  "job_failing",
  "missed_tick",
  "stuck_transaction",
  "spend_cap",
  "sweep_failing",
  "relay_unused",
  "nodes_down",
  "signer_down",
  "paused",
  "misconfigured",
] as const;

export const ALERT_KINDS = [...EVENT_KINDS, ...PROBLEM_KINDS] as const;

export type EventKind = (typeof EVENT_KINDS)[number];
export type ProblemKind = (typeof PROBLEM_KINDS)[number];
export type AlertKind = (typeof ALERT_KINDS)[number];

/** Something an operator may want to hear. Its text can quote a stranger, so it must never be read as markup. */
export interface Notice<Kind extends AlertKind = AlertKind> {
  kind: Kind;
  /** The task's id. A notice about the keeper itself has none. */
  task?: string;
  text: string;
  /** What to do about it. */
  fix?: string;
  txId?: string;
}

export type KeeperEvent = Notice<EventKind>;
export type Problem = Notice<ProblemKind>;

export interface Alert extends Notice {
  /** The id is the same in every delivery and on every channel, so that a receiver can spot repeats. */
  id: string;
  network: string;
  signer?: string;
  status: "event" | "problem" | "recovered";
  atMs: number;
  /** The transaction's page in an explorer. */
  link?: string;
}
