import { formatAmount } from "../../keeper/core/amount.ts";
import { describeTrigger } from "../../keeper/core/jobs/triggers/index.ts";
import type { Failure } from "../../keeper/core/ports/work.ts";
import type { JobSettings } from "../../keeper/core/settings.ts";
import type { PassContext } from "../../keeper/core/state/pass-context.ts";
import { nextTicks } from "../cron/ticks.ts";
import { formatInstant } from "../support/instant.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import type { Probe } from "./probe.ts";

const RUNS_SHOWN = 3;

/** Tries every job as if its tick were now, over as many passes as the request budget makes it take. */
export async function examineJobs(
  probe: Probe,
  jobs: JobSettings[],
  caller: string | undefined,
): Promise<Finding[]> {
  const found = new Map<string, Finding>();
  for (let open = caller ? jobs : []; open.length > 0; open = open.filter(({ name }) => !found.has(name))) {
    const before = found.size;
    await probe.inPass((network) => tryJobs(network, open, found));
    if (found.size === before) break;
  }
  const fix = caller
    ? "Run doctor again."
    : "Set the key, or `address`, so that there is a caller to try it as.";
  return jobs.map((job) => {
    const { name, trigger } = job;
    const finding = found.get(name) ?? warn(`job ${name}`, "It was not simulated.", fix);
    const text = `${describeTrigger(job, "block")}. ${finding.text}`;
    return {
      ...finding,
      text,
      caller,
      next_runs:
        trigger.kind === "schedule"
          ? nextTicks(trigger.schedule, Date.now(), RUNS_SHOWN).map(formatInstant)
          : [],
    };
  });
}

async function tryJobs({ chain, settings }: PassContext, jobs: JobSettings[], found: Map<string, Finding>) {
  const dueMs = Date.now();
  const runs = jobs.map(({ name, trigger }) => ({
    job: name,
    key: String(dueMs),
    dueMs,
    trigger: { kind: trigger.kind },
  }));
  const checks = await chain.actions.decide(runs);
  const callOf = (job: string) =>
    `${chain.actions.describe(job).call} on ${chain.actions.describe(job).target}`;
  const work = checks.flatMap((check) => {
    const { job, key } = check.run;
    if (check.kind === "send") return { occurrences: [{ task: job, key, detail: {} }], call: check.calls[0] };
    const finding =
      check.kind === "failed"
        ? failed(
            job,
            "Its condition",
            check.failure,
            "Check the condition's address, function and arguments. For a `when` that reverts until it is due, set revert_is_false = true.",
          )
        : ok(
            `job ${job}`,
            `Its condition is false now${check.note ? ` (${check.note})` : ""}, so ${callOf(job)} was not tried.`,
          );
    found.set(job, finding);
    return [];
  });
  if (work.length === 0) return;

  const { txs, failedAttempts } = await chain.simulator.simulate(work);
  for (const { occurrences, cost } of txs) {
    const each = formatAmount(cost / BigInt(occurrences.length), settings.coin);
    for (const { task } of occurrences)
      found.set(task, ok(`job ${task}`, `${callOf(task)} would succeed now, for up to ${each}.`));
  }
  for (const { occurrence, failure } of failedAttempts) {
    const fix = `Check to, call and args. If the contract limits its callers, authorise ${chain.address}.`;
    found.set(occurrence.task, failed(occurrence.task, callOf(occurrence.task), failure, fix));
  }
}

function failed(job: string, what: string, { cause, reason }: Failure, fix: string): Finding {
  return cause === "keeper"
    ? warn(
        `job ${job}`,
        `${what} could not go ahead: ${reason}`,
        "Check the keeper's balance, its fee caps and its nodes.",
      )
    : fail(`job ${job}`, `${what} fails now: ${reason}`, fix);
}
