// Closes the runs that are too late, and says what became of each, so that none ends unrecorded.
import { HOUR_MS, MINUTE_MS } from "../time.ts";
import { IDLE_AFTER_MS, type Now } from "./chain-time.ts";
import type { Job } from "./job.ts";
import type { OpenRun, RunRange, Trigger } from "./triggers/trigger.ts";

/** A check that gives way to the next this soon, untried, was not neglected. */
const LENIENCE_MS = MINUTE_MS;
const NOT_REACHED = "the keeper did not get to it in time";
const NOT_RETRIED = "its last attempt did not succeed, and it expired before the next";
const PAUSED = "the job was paused";
/** A pause can last for months, so its ticks are recorded together. Otherwise they would fill the history. */
const PAUSE_NOTED_EVERY_MS = HOUR_MS;

/** Runs that ended without their calls. */
export interface Ending extends RunRange {
  outcome: "skipped" | "missed" | "failed";
  isQueued: boolean;
  cause: string;
  /** Whether the job's own pause ended them. */
  isPaused?: boolean;
}

export interface Surroundings {
  wallMs: number;
  /** How often a job that is waiting for its flight is advanced. */
  scanEveryMs: number;
  /** Why no job could be served from this time on, if the reason lies outside the job. */
  whyStalled(sinceMs: number): string | undefined;
}

/** Opens the runs that have come by `now`, and closes those that have expired. */
export function advance(job: Job, now: Now, surroundings: Surroundings): Ending[] {
  const { state, isPaused } = job;
  if (!isPaused) state.pauseNotedAtMs = undefined;
  else if (surroundings.wallMs - (state.pauseNotedAtMs ?? 0) < PAUSE_NOTED_EVERY_MS) return [];
  const endings = advanceTriggers(job, now, surroundings);
  if (isPaused && endings.length > 0) state.pauseNotedAtMs = surroundings.wallMs;
  return endings;
}

function advanceTriggers(job: Job, now: Now, surroundings: Surroundings): Ending[] {
  job.noteChainTime(now.timeMs);
  // A block that was passed over has no time of its own, so it is dated by the last block that was not.
  const lastBlockMs = job.state.blocks?.movedAtMs;
  return job.triggers.flatMap((trigger) => {
    const known = trigger.isQueue ? 0 : trigger.open().length;
    const passedOver = trigger.advance(job.mayRunEarly ? now : { ...now, nextStampMs: undefined });
    const firstNew = trigger.isQueue ? undefined : (passedOver?.first ?? trigger.open()[known]);
    if (firstNew) job.state.uncheckedSinceMs ??= firstNew.dueMs;

    const expired = job
      .unsent()
      .filter((run) => run.trigger === trigger && now.timeMs > job.expiresMs(givingWayTo(passedOver, run)));
    const [started, untried] = partition(expired, (run) => job.progress(run.key).plan !== undefined);
    const endings = started.map((run) => abandon(job, run, surroundings));
    if (trigger.isQueue) return [...endings, ...untried.map((run) => abandon(job, run, surroundings))];

    const ends = [...untried, ...(passedOver ? [passedOver.first, passedOver.last] : [])];
    ends.sort((a, b) => a.dueMs - b.dueMs);
    const [first, last] = [ends[0], ends.at(-1)];
    if (!first || !last) return endings;
    const isReplaced = trigger
      .open()
      .some((run) => !untried.includes(run) && now.timeMs <= job.expiresMs(run));
    const isPaused =
      untried.every((run) => hadNoChance(job, run)) &&
      (!passedOver || (lastBlockMs ?? passedOver.last.dueMs) <= job.pausedUntilMs);
    const ending = isPaused
      ? endPausedTicks(job, { first, last })
      : endTicks(job, { first, last }, isReplaced, now, surroundings);
    for (const run of untried) job.giveUp(run, ending.outcome, surroundings.wallMs);
    return [...endings, ...unbroken(trigger, ends, passedOver).map((range) => ({ ...ending, ...range }))];
  });
}

/** Splits the runs wherever another lies between two of them, since that one may have run or be in flight. */
function unbroken(trigger: Trigger, runs: RunRange["first"][], passedOver?: RunRange): RunRange[] {
  const ranges: RunRange[] = [];
  for (const run of runs) {
    const range = ranges.at(-1);
    if (range && (run === passedOver?.last || trigger.keyAfter?.(range.last.key) === run.key))
      range.last = run;
    else ranges.push({ first: run, last: run });
  }
  return ranges;
}

/** A run gives way to the tick after it even if that tick is passed over, and so is never opened. */
function givingWayTo(passedOver: RunRange | undefined, run: OpenRun): OpenRun {
  if (!passedOver || run.replacedAtMs === undefined || run.dueMs >= passedOver.first.dueMs) return run;
  return { ...run, replacedAtMs: Math.min(run.replacedAtMs, passedOver.first.dueMs) };
}

/** Whether the run came before the job's pause ended, and expired before the keeper could get to it afterwards. */
function hadNoChance(job: Job, run: OpenRun): boolean {
  const { pausedUntilMs } = job;
  return run.openedAtMs <= pausedUntilMs && job.expiresMs(run) <= pausedUntilMs + IDLE_AFTER_MS;
}

/** The operator asked for these ticks not to run, so they are skipped and raise no alert. */
function endPausedTicks(job: Job, range: RunRange): Ending {
  job.state.uncheckedSinceMs = undefined;
  return { ...range, outcome: "skipped", isQueued: false, cause: PAUSED, isPaused: true };
}

/** Ticks that gave way to a later check are skipped. Any other tick that did not run is missed. */
function endTicks(
  job: Job,
  range: RunRange,
  isReplaced: boolean,
  now: Now,
  surroundings: Surroundings,
): Ending {
  const { state, settings } = job;
  const isEveryBlock = settings.trigger.kind === "block" && settings.trigger.period === 1;
  const waitedMs = now.timeMs - (state.uncheckedSinceMs ?? range.first.dueMs);
  const skipped = (cause: string): Ending => ({ ...range, outcome: "skipped", isQueued: false, cause });

  if ((job.isConditional || isEveryBlock) && state.obstacle === undefined) {
    // Such a job is not woken while it waits, so only a scan or its call's settling finds these ticks.
    const wasBusy = isBusy(job) || (state.servedAtMs ?? 0) >= range.first.dueMs;
    const unnoticedMs = surroundings.scanEveryMs + IDLE_AFTER_MS + (isReplaced ? 0 : settings.graceMs);
    if (wasBusy && waitedMs < LENIENCE_MS + unnoticedMs) {
      state.uncheckedSinceMs = undefined;
      return skipped("the run before it had not finished");
    }
    if (isReplaced && waitedMs < LENIENCE_MS + (settings.standbyMs ?? 0))
      return skipped("a later check took its place");
  }
  const cause = causeOf(job, range.first.dueMs, surroundings);
  noteMissed(job, range.last, cause, surroundings.wallMs);
  return { ...range, outcome: "missed", isQueued: false, cause };
}

/** Ends one run by itself: a queued one, or one whose calls were decided. */
function abandon(job: Job, run: OpenRun, surroundings: Surroundings): Ending {
  const { plan, retryAtMs = 0 } = job.progress(run.key);
  const landed = plan?.txIds.length ?? 0;
  const isPaused = hadNoChance(job, run);
  // Such a run was not waiting for the keeper, so whatever stalled the keeper meanwhile did not cost it.
  const ownCause = retryAtMs > job.expiresMs(run) ? (job.state.obstacle ?? NOT_RETRIED) : undefined;
  const why = isPaused ? PAUSED : (ownCause ?? causeOf(job, run.openedAtMs, surroundings));
  const cause = landed > 0 ? `only ${landed} of its ${plan?.calls.length} calls ran: ${why}` : why;
  // A run that is partly done must not be run again from its start, so it is closed as one that cannot be retried.
  if (landed === 0) {
    if (!isPaused) noteMissed(job, run, cause, surroundings.wallMs);
    if (plan) job.code?.rollBack();
  }
  const failure = { kind: "not_sent", cause: "keeper", reason: cause } as const;
  job.giveUp(run, landed > 0 ? "dropped" : "missed", surroundings.wallMs, failure);
  return {
    first: run,
    last: run,
    outcome: landed > 0 ? "failed" : "missed",
    isQueued: run.trigger.isQueue,
    cause,
  };
}

function noteMissed(job: Job, { key, dueMs }: RunRange["last"], cause: string, atMs: number): void {
  // A job that is failing has its own alert, so a run that it missed for that same cause raises no second one.
  const hasFailed = job.failures > 0 && cause === job.state.obstacle;
  job.noteMissed({ key, dueMs, atMs, cause, hasFailed });
}

/** Whether the job's last call is waiting for confirmations, or its code is still running. */
function isBusy(job: Job): boolean {
  const { flights, code } = job;
  return flights.length > 0 ? flights.every(({ mined }) => mined) : code?.attentionAtMs() !== undefined;
}

function causeOf(job: Job, sinceMs: number, { whyStalled }: Surroundings): string {
  if (job.state.obstacle) return job.state.obstacle;
  const hadUnmined = job.flights.length > 0 || (job.state.lastRunMs ?? 0) >= sinceMs;
  return (
    whyStalled(sinceMs) ?? (hadUnmined ? "the job's previous transaction had not been mined" : NOT_REACHED)
  );
}

function partition<Item>(items: Item[], test: (item: Item) => boolean): [Item[], Item[]] {
  return [items.filter(test), items.filter((item) => !test(item))];
}
