// A job can move between a network's signers, each of which has its own object. The old signer stops the job, settles
// its flights and keeps a frozen copy of its state. The new signer runs nothing until it has fetched that copy.
// Fetching takes nothing away from the old signer, so it is safe to repeat, and two signers can swap jobs at once.
import type { Pauses } from "../ports/context.ts";
import type { JobRows, Store, UnitOfWork } from "../ports/store.ts";
import { latestDay, spentBy } from "../state/job-totals.ts";
import { Records } from "../state/records.ts";
import { statusOf } from "../state/status.ts";
import { DAY_MS } from "../time.ts";
import { scopeOfJob } from "./code-action.ts";
import type { JobState, RunDetail } from "./state.ts";

/** The generation of a job that has never run under this signer. */
export const NO_GENERATION = -1;
/**
 * A run that waits in an older copy may have ended under another signer since. Its key then says so, but only for
 * seven days, so a run that has waited this long in such a copy is not taken.
 */
const OLDER_COPY_TRUSTED_MS = 3 * DAY_MS;

/** All that one signer has stored of a job. */
export interface JobCopy {
  state: JobState;
  rows: JobRows;
  pauses: Pauses;
  /** All that the job has spent on its latest day, under any signer. */
  spent: { dayMs: number; amount: bigint };
}

/** One signer's answer. A job that it has never had is in neither list. */
export interface Handover {
  copies: Map<string, JobCopy>;
  /** The jobs that it still runs, or still has a flight for. */
  busy: string[];
  /** Whether the operator has paused it. A signer that is added to a paused network starts paused. */
  isPaused: boolean;
}

/** Asks every other signer that the network has, or has had. */
export type AskOtherSigners = (jobs: string[]) => Promise<Handover[]>;

/**
 * For a signer that has left the config. It runs no pass, so its copies are frozen here. Otherwise, if it came back
 * with one of these jobs, it would carry on from its own copy and repeat the runs made meanwhile.
 */
export function freezeAndHandOver(store: Store, names: string[]): Handover {
  const unit = store.lease();
  if (!unit) return { copies: new Map(), busy: names, isPaused: false };
  try {
    const states = unit.state("jobs", () => new Map());
    for (const state of names.flatMap((name) => states.get(name) ?? [])) state.hasLeft = true;
    unit.commit(() => {});
    return handOver(unit, names, true);
  } finally {
    unit.release();
  }
}

/** A signer that `isRetired` can no longer settle its flights, so it does not wait for them. */
export function handOver(unit: UnitOfWork, names: string[], isRetired: boolean): Handover {
  const states = unit.state("jobs", () => new Map());
  const occurrences = [...unit.flights.values()].flatMap((flight) =>
    flight.scope === "jobs"
      ? flight.occurrences.map((each) => ({ ...each, txId: flight.txIds.at(-1) ?? "", risk: flight.risk }))
      : [],
  );
  const inFlight = Map.groupBy(occurrences, ({ task }) => task);
  const handover: Handover = { copies: new Map(), busy: [], isPaused: false };
  for (const name of names) {
    // A signer can accept a webhook before its first pass has stored anything else of the job.
    const hasRuns = unit.runs.waiting(name).length > 0;
    const state = states.get(name) ?? (hasRuns ? { generation: NO_GENERATION, hasLeft: true } : undefined);
    if (!state) continue;
    if (!isRetired && (!state.hasLeft || inFlight.has(name))) {
      handover.busy.push(name);
      continue;
    }
    const unsettled = inFlight.get(name)?.map(({ detail, txId, risk }) => {
      const { run, amounts } = detail as RunDetail;
      return { run, txId, risk, amounts };
    });
    const dayMs = Math.max(latestDay(unit).dayMs, state.spentElsewhere?.dayMs ?? 0);
    handover.copies.set(name, {
      state: { ...state, unsettled },
      rows: unit.exportJob(name, scopeOfJob(name)),
      pauses: new Records(unit, "jobs").pauses(name),
      spent: { dayMs, amount: spentBy(unit, name, state, dayMs) },
    });
  }
  // A signer that has left the config can never be resumed, so its pause goes only with its own jobs.
  handover.isPaused = statusOf(unit).paused && (!isRetired || handover.copies.size > 0);
  return handover;
}

/**
 * Takes over the job from whichever signer ran it last, which may be this one. Any signer can have accepted runs while
 * it waited for the job, so those are taken too.
 */
export function takeOver(unit: UnitOfWork, name: string, copies: JobCopy[]): void {
  const states = unit.state("jobs", () => new Map());
  const own = states.get(name) ?? {};
  const generationOf = (state: JobState) => state.generation ?? 0;
  const newest = copies.toSorted((a, b) => generationOf(b.state) - generationOf(a.state))[0];
  const taken = newest && generationOf(newest.state) > generationOf(own) ? newest : undefined;
  const trustedSinceMs = (own.awaitingSinceMs ?? 0) - OLDER_COPY_TRUSTED_MS;
  if (taken) unit.importJob(name, scopeOfJob(name), taken.rows, trustedSinceMs);
  takeWaitingRuns(
    unit,
    name,
    copies.filter((copy) => copy !== taken),
    own.awaitingSinceMs ?? 0,
  );
  takePauses(new Records(unit, "jobs"), name, copies);

  const state = taken?.state ?? own;
  // A job that no signer has run yet owes its ticks from when the first of them began to wait for it.
  if (generationOf(state) === NO_GENERATION) {
    const nextOf = ({ schedule }: JobState) => schedule?.nextMs ?? Number.POSITIVE_INFINITY;
    for (const copy of copies) if (nextOf(copy.state) < nextOf(state)) state.schedule = copy.state.schedule;
  }
  if (taken) {
    const { dayMs, amount } = taken.spent;
    state.spentElsewhere = { dayMs, amount: amount - spentBy(unit, name, {}, dayMs) };
  }
  // Calls that one signer began cannot be finished by another, since the contract would see a different caller.
  if (taken) for (const { plan } of state.runs?.values() ?? []) if (plan) plan.fingerprint = "";
  states.set(name, {
    ...state,
    generation: generationOf(state) + 1,
    hasLeft: undefined,
    awaitingSinceMs: undefined,
  });
}

/** Adds the runs that wait in other signers' copies, unless they have ended here. */
export function takeWaitingRuns(unit: UnitOfWork, name: string, copies: JobCopy[], nowMs: number): void {
  for (const { rows } of copies) {
    const waiting = rows.runs.waiting.filter(({ queuedAtMs }) => queuedAtMs >= nowMs - OLDER_COPY_TRUSTED_MS);
    unit.runs.merge(name, { waiting, ended: [] });
  }
}

/** The operator can pause or resume a job while it is moving, so the latest order holds, whichever signer took it. */
function takePauses(records: Records, name: string, copies: JobCopy[]): void {
  for (const { pauses } of copies) {
    for (const by of ["operator", "config"] as const) {
      const pause = pauses[by];
      if (pause && pause.atMs > (records.pauses(name)[by]?.atMs ?? 0)) records.setPause(name, by, pause);
    }
  }
}
