import type { CallsResult } from "../ports/code.ts";
import type { LimitedAmount, Run } from "../ports/jobs.ts";
import type { ReplacedSchedule } from "../schedule.ts";

/** All that is stored of one job, other than its queue and its code's storage. */
export interface JobState {
  schedule?: ScheduleCursor;
  blocks?: BlockCursor;
  /** By key. It holds only the open runs that have failed, been retried by hand, or have stored calls. */
  runs?: Map<string, RunProgress>;
  lastRunMs?: number;
  /** When the job last got an answer from its condition or had a call land. */
  servedAtMs?: number;
  /** When the oldest run came that has opened since the job's action was last asked. */
  uncheckedSinceMs?: number;
  /** The last run that was missed or given up. `isPast` is set once that run or a later one has been served. */
  missed?: { key: string; dueMs: number; atMs: number; cause: string; hasFailed?: boolean; isPast?: boolean };
  /** The last events that never became runs, because the queue was full or no node had them any more. */
  lost?: { atMs: number; reason: string };
  /** Why the last attempt failed, until a run is served. */
  obstacle?: string;
  /** Transactions in a row that were mined, paid for and reverted. */
  paidFailures?: number;
  /** While standing by: since when the condition has been true, and when it was last seen so. */
  standby?: { sinceMs: number; checkedAtMs: number };
  /** The code's `onSuccess` or `onFailure` that is still to be called. It stays here until its answer is stored. */
  owedHandler?: { run: Run; result: CallsResult };
  /** How often the job has been taken over. Of several signers' copies, the highest generation is the true one. */
  generation?: number;
  /** Set while the job waits to be handed over to this signer. */
  awaitingSinceMs?: number;
  /** Set once the job belongs to another signer, and this copy is frozen. */
  hasLeft?: boolean;
  /** The runs that a retired signer had in flight. They may have landed, so they are dropped and not sent again. */
  unsettled?: { run: string; txId: string; risk: bigint; amounts?: LimitedAmount[] }[];
  /** When runs were last recorded as lost to a pause that is still on. */
  pauseNotedAtMs?: number;
  /** Why the last run was skipped. */
  note?: string;
  /** What the job spent under other signers on one UTC day, which counts against its `daily_spend` here too. */
  spentElsewhere?: { dayMs: number; amount: bigint };
  /** What the job's limited transfers have moved on one UTC day, by limit. */
  moved?: { dayMs: number; amounts: Map<string, bigint> };
}

/** How far a schedule has got. Each tick is opened once and closed once, which is why it runs once. */
export interface ScheduleCursor {
  text: string;
  /** The first tick that has not been opened. A schedule that has ended has none. */
  nextMs?: number;
  /** The job's `until`. It is stored so that a later config can tell when the job had ended. */
  endsMs?: number;
  /** Earlier schedules that still have ticks to open, oldest first. */
  earlier?: ReplacedSchedule[];
  /** The only tick of an `at` that had passed when it was configured, until that has been recorded as missed. */
  passedMs?: number;
  /** The ticks that have come and are not closed, oldest first. */
  open: number[];
}

export interface BlockCursor {
  period: number;
  /** The first height that has not been opened. It is unknown until a head has been read. */
  nextHeight?: number;
  /** The timestamp of the head that set `nextHeight`. */
  movedAtMs?: number;
  /** The head's height when the cursor was last held against it. */
  checkedHeight?: number;
  open: { height: number; seenAtMs: number }[];
}

export interface RunProgress {
  /** Attempts that failed by the task's or the target's doing. */
  failures?: number;
  /** Those of the failures that were mined and paid for. */
  paidFailures?: number;
  /** Attempts that the keeper's own side held up. */
  holds?: number;
  retryAtMs?: number;
  /** The run's grace counts from here: from a retry by hand, or from its previous call. */
  restartedAtMs?: number;
  /** An operator has asked for the run, so it does not stand by. */
  isForced?: boolean;
  /** The tick was tried early in vain, and waits for a block of its own time. */
  awaitsBlock?: boolean;
  plan?: Plan;
}

/** Calls that were decided once, and are sent in order. A lone call from the config is never stored. */
export interface Plan {
  calls: unknown[];
  /** One for each call that has succeeded. */
  txIds: string[];
  amounts?: LimitedAmount[];
  decidedAtMs: number;
  /** The job's fingerprint when the calls were decided. */
  fingerprint: string;
}

/** Stored with a job's flight. */
export interface RunDetail {
  run: string;
  dueMs: number;
  fingerprint: string;
  amounts?: LimitedAmount[];
  /** The job's `proxies` when the call was signed. */
  proxies?: string[];
}
