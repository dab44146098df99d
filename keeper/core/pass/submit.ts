import type { Run } from "../ports/jobs.ts";
import type { Admission } from "../ports/store.ts";
import { oneLine } from "../redact.ts";
import type { PassContext } from "../state/pass-context.ts";

export type Submission =
  | { outcome: Admission }
  /** The job takes no such run, or the run's input does not fit the job's call. */
  | { outcome: "unknown_job" | "ended" | "misfit"; reason: string };

/** Checks and stores a run that comes from outside. It only reads `network`, so it needs no lease. */
export function submit({ deps, chain, clock }: PassContext, run: Run): Submission {
  const job = deps.jobs.find(({ name }) => name === run.job);
  const { kind } = run.trigger;
  if (!job || !(kind === "manual" ? job.manual : job.trigger.kind === kind)) {
    return { outcome: "unknown_job", reason: `there is no ${kind} job of that name` };
  }
  if (job.untilMs !== undefined && run.dueMs > job.untilMs) {
    return { outcome: "ended", reason: `the job ended at ${new Date(job.untilMs).toISOString()}` };
  }
  const misfit = chain.actions.misfit?.(run.job, run.trigger);
  if (misfit) return { outcome: "misfit", reason: oneLine(deps.redact(misfit)) };
  return { outcome: deps.store.submit(run, { nowMs: clock.nowMs(), maxQueued: job.maxQueued }) };
}
