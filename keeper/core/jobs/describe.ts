import type { TaskDetails, TaskSummary, WaitingRun } from "../ports/source.ts";
import { MINUTE_MS } from "../time.ts";
import type { Job } from "./job.ts";
import { runsInWords } from "./run-log.ts";
import type { JobState } from "./state.ts";
import { describeTrigger } from "./triggers/index.ts";
import type { OpenRun } from "./triggers/trigger.ts";

/** A missed run stays an open alert for at least this long, so that a job that misses often raises only one. */
const MISSED_ALERT_MS = MINUTE_MS;
/** A handover waits for a deploy and a few blocks. A job that has waited longer than this is overdue. */
const MAX_HANDOVER_MS = 2 * MINUTE_MS;
const QUEUED_RUNS_LISTED = 10;

/** `unread` says why the job's events have long gone unread, if they have. */
export function summaryOf(job: Job, nowMs: number, unread?: string): TaskSummary {
  const { state, settings } = job;
  const { missed } = state;
  // A tick that has been sent is not behind, however long its confirmations take.
  const [oldest] = job.unsent();
  const waitedMs = oldest ? nowMs - Math.max(oldest.dueMs, job.pausedUntilMs) : 0;
  const isBehind = settings.catchUp && oldest !== undefined && waitedMs > settings.graceMs;
  const isAwaitedLong = nowMs - (state.awaitingSinceMs ?? nowMs) > MAX_HANDOVER_MS;
  const isOverdue =
    isBehind ||
    isAwaitedLong ||
    unread !== undefined ||
    (missed !== undefined && !missed.isPast && !isGivenUp(job));
  const due = dueOf(job);
  const isDue = !state.standby && due !== undefined && "timeMs" in due && due.timeMs <= nowMs;
  return {
    id: job.name,
    standing: isOverdue ? "overdue" : isDue ? "due" : "waiting",
    ranBefore: state.lastRunMs !== undefined,
    missed: isBehind
      ? `its backlog goes back to ${runsInWords({ first: oldest, last: oldest })}`
      : (unread ?? missedInWords(job, isOverdue, nowMs)),
  };
}

export function detailsOf(job: Job, heightName: string, unread?: string): TaskDetails {
  const { state, settings, description, code } = job;
  const { trigger } = settings;
  const words = describeTrigger(settings, heightName);
  const facts: TaskDetails["facts"] = {
    schedule: trigger.kind === "schedule" ? trigger.schedule.text : words,
    catch_up: settings.catchUp,
    trigger: trigger.kind,
    manual: settings.manual,
  };
  const queue = job.triggers.find(({ isQueue }) => isQueue)?.open();
  if (queue) facts.queued = queue.length;
  if (code?.deciding) facts.deciding = code.deciding;
  if (settings.enabled === false) facts.enabled = false;
  if (description.condition) facts.condition = description.condition;
  if (description.via) facts.via = description.via;
  if (settings.untilMs !== undefined) facts.until = new Date(settings.untilMs).toISOString();
  if (state.lastRunMs !== undefined) facts.last_run = new Date(state.lastRunMs).toISOString();
  return {
    target: description.target,
    call: description.call,
    schedule: words,
    due: dueOf(job),
    note: unread ?? noteOf(job),
    output: code?.output,
    queue: queue?.slice(0, QUEUED_RUNS_LISTED).map((run) => waitingRunOf(job, run)),
    amounts: {},
    facts,
  };
}

function waitingRunOf(job: Job, { key, dueMs }: OpenRun): WaitingRun {
  const { failures = 0, retryAtMs } = job.progress(key);
  const run = { key, dueMs, failures };
  if (job.flights.some(({ detail }) => detail.run === key)) return { ...run, stage: "sending" };
  if (job.code?.deciding === key) return { ...run, stage: "deciding" };
  return { ...run, stage: failures > 0 ? "failing" : "queued", retryAtMs };
}

function dueOf(job: Job): TaskDetails["due"] {
  const [unsent] = job.unsent();
  return unsent ? { timeMs: unsent.dueMs } : job.triggers[0]?.nextAt();
}

/** A run that failed for good is remembered like a missed one, so that it can be retried. It is no missed tick. */
function isGivenUp({ state }: Job): boolean {
  return state.missed?.hasFailed === true;
}

/** What the job has missed, for as long as that is worth an alert. */
function missedInWords(job: Job, isOverdue: boolean, nowMs: number): string | undefined {
  const { missed, lost } = job.state;
  if (missed && !isGivenUp(job) && (isOverdue || nowMs - missed.atMs < MISSED_ALERT_MS))
    return lateInWords(missed);
  return lost && nowMs - lost.atMs < MISSED_ALERT_MS ? lost.reason : undefined;
}

function lateInWords(missed: NonNullable<JobState["missed"]>): string {
  return `${runsInWords({ first: missed, last: missed })} did not run in time: ${missed.cause}`;
}

function noteOf(job: Job): string | undefined {
  const { missed, standby, note } = job.state;
  if (job.isAwaited) return "it is waiting for its former signer to settle its last call and hand it over";
  if (missed && !missed.isPast && !isGivenUp(job)) return lateInWords(missed);
  return standby ? `standing by: true since ${new Date(standby.sinceMs).toISOString()}` : note;
}
