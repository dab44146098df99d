import { backsOff, type Failure } from "../ports/work.ts";
import type { Job } from "./job.ts";
import { planRetry, type Retry } from "./retries.ts";
import type { OpenRun } from "./triggers/trigger.ts";

/** With `skip_on_revert`, a first call that reverts in simulation says only that the job is not due. */
export function meansNotDue(job: Job, run: OpenRun, failure: Failure): boolean {
  const hasLanded = (job.progress(run.key).plan?.txIds.length ?? 0) > 0;
  return (
    job.settings.skipOnRevert && failure.kind === "simulation_reverted" && backsOff(failure) && !hasLanded
  );
}

/** Counts a failure against the run and its job, and gives the run up if it has had its tries. */
export function failRun(job: Job, run: OpenRun, failure: Failure, nowMs: number): Retry {
  const { state } = job;
  const { failures = 0, paidFailures = 0, holds = 0, plan } = job.progress(run.key);
  const [own, paid] = [Number(backsOff(failure)), Number(failure.kind === "reverted")];
  const counts = { failures: failures + own, paidFailures: paidFailures + paid, holds: holds + 1 - own };
  if (paid) state.paidFailures = (state.paidFailures ?? 0) + 1;
  state.obstacle = failure.reason;

  const next = run.trigger.nextAt();
  const hasLanded = (plan?.txIds.length ?? 0) > 0;
  const retry = planRetry(
    {
      failure,
      isQueued: run.trigger.isQueue,
      isFromCode: job.code !== undefined,
      isPartlyDone: hasLanded,
      dueMs: run.dueMs,
      expiresMs: job.expiresMs(run),
      nextTickMs: next && "timeMs" in next ? next.timeMs : undefined,
      run: counts,
      job: { failures: job.failures + own, paidFailures: state.paidFailures ?? 0 },
    },
    nowMs,
  );
  // A refused transaction can still land through another node, so its run stays open while the flight lives.
  const isInFlight = job.flights.some(({ detail }) => detail.run === run.key);
  retry.isFinal &&= !isInFlight;
  if (!retry.isFinal) {
    // The config's calls are decided again for each try, since their condition may have changed.
    const kept = job.code || hasLanded || isInFlight ? plan : undefined;
    job.update(run.key, {
      ...counts,
      plan: kept,
      retryAtMs: run.trigger.isQueue ? retry.runAtMs : undefined,
    });
    return retry;
  }

  // A run that may have run, in whole or in part, must never be started again.
  const mayRetry = failure.cause !== "race" && !hasLanded;
  job.giveUp(run, mayRetry ? "failed" : "dropped", nowMs, failure);
  if (mayRetry)
    job.noteMissed({ key: run.key, dueMs: run.dueMs, atMs: nowMs, cause: failure.reason, hasFailed: true });
  if (paid)
    state.obstacle = `the job is backing off after ${state.paidFailures} paid failures: ${failure.reason}`;
  return retry;
}
