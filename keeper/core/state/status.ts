import type { SourceName } from "../ports/source.ts";
import type { UnitOfWork } from "../ports/store.ts";

/** The parts of a pass. Each fails and retries alone, so that one bad endpoint does not stop the others. */
export type Step = "wait" | "settle" | "handover" | "events" | "scan" | "funds" | "signer" | SourceName;

export interface Fault {
  count: number;
  sinceMs: number;
  retryAtMs: number;
  reason: string;
  /** The config is wrong, so trying again soon will not help. */
  fatal: boolean;
  /** Set when neither a node nor the config is at fault. */
  origin?: "budget" | "bug" | "signer" | "relay";
  /** A signer's fault says what to do about it, and whether it can pass by itself. */
  fix?: string;
  needsOperator?: boolean;
}

/** Where the keeper stands between passes. */
export interface Status {
  /** The config that `started` was last logged for. */
  configId?: string;
  /** That config's registry. If the next config lacks it, the problems that were announced for its tasks end. */
  registryScope?: string;
  wakeAtMs: number;
  paused: boolean;
  /** Why the sender stopped the operator's jobs. */
  jobsPausedFor?: string;
  /** The last boundary whose scan is done. A boundary is a multiple of `align_seconds` in UTC. */
  boundaryMs: number;
  scannedAtMs?: number;
  /** Set from a scan until the registry's problems have been announced. */
  reviewOwedSinceMs?: number;
  faults: Map<Step, Fault>;
  /** Flights in a row that were lost through no fault of their tasks. `sinceMs` is when the first was signed. */
  undelivered?: { count: number; sinceMs: number; lastSignedAtMs?: number; lastMs: number; reason: string };
  /** The last time that the keeper could serve no job, and why. */
  stall?: { reason: string; untilMs: number };
  /** When more work was last ready than the sender had room for, and when a run was last missed for that reason. */
  fullAtMs?: number;
  overloadedAtMs?: number;
  /** Whether a job's code is running. A new instance has lost that call, so it makes a pass at once. */
  awaitsCode?: boolean;
  /** When to ask the other signers again for the jobs that are moving here. */
  handoverAtMs?: number;
  /** When the other signers were last asked for runs that they accepted and did not hand over. */
  collectedAtMs?: number;
  /** The UTC day on which old runs were last deleted. */
  prunedOnDayMs?: number;
  /** Passes in a row that left work due and got nothing done. */
  fruitlessPasses: number;
  sinceStart: { scans: number; executed: number };
}

export function statusOf(unit: UnitOfWork): Status {
  return unit.state("status", () => ({
    wakeAtMs: 0,
    paused: false,
    boundaryMs: 0,
    faults: new Map(),
    fruitlessPasses: 0,
    sinceStart: { scans: 0, executed: 0 },
  }));
}
