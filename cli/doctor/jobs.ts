import type { NetworkConfig } from "../../keeper/config/types.ts";
import { describeTrigger } from "../../keeper/core/jobs/triggers/index.ts";
import type { RunCode } from "../../keeper/core/ports/code.ts";
import { endingAt } from "../../keeper/core/schedule.ts";
import type { JobSettings } from "../../keeper/core/settings.ts";
import { nextTicks } from "../cron/ticks.ts";
import { formatInstant } from "../support/instant.ts";
import { type Finding, fail, warn } from "./finding.ts";
import { JobSimulation } from "./job-simulation.ts";
import type { Probe } from "./probe.ts";
import { examineVia } from "./via.ts";

const RUNS_SHOWN = 3;

/** Simulates every job as if it were due now. `payloads` is filled with what each one would send. */
export async function examineJobs(
  probe: Probe,
  caller: string | undefined,
  runCode: RunCode | undefined,
  payloads: Map<string, unknown>,
): Promise<Finding[]> {
  const { jobs, chain } = probe.network;
  const simulation = new JobSimulation(probe, runCode, payloads);
  const found = await simulation.run(caller ? jobs.filter((job) => !whyEnded(job)) : []);
  const fix = caller
    ? "Run doctor again."
    : "Set the key, or `address`, so that there is a caller to try it as.";
  const ofJobs = jobs.flatMap((job) => {
    const { name, trigger, untilMs } = job;
    const finding = whyEnded(job) ?? found.get(name) ?? warn(`job ${name}`, "It was not simulated.", fix);
    const text = `${describeTrigger(job, chain === "evm" ? "block" : "round")}. ${finding.text}`;
    const ticks =
      trigger.kind === "schedule"
        ? nextTicks(endingAt(trigger.schedule, untilMs), Date.now(), RUNS_SHOWN)
        : [];
    return [{ caller, ...finding, text, next_runs: ticks.map(formatInstant) }, ...wildcards(job)];
  });
  return [...(await examineVia(probe)), ...ofJobs];
}

function whyEnded({ name, trigger, untilMs }: JobSettings): Finding | undefined {
  const nowMs = Date.now();
  const nextMs = trigger.kind === "schedule" ? trigger.schedule.after(nowMs) : nowMs;
  if (nextMs === undefined) {
    return fail(
      `job ${name}`,
      "Its `at` has passed, so it will not run.",
      "Give a later time, or remove the job.",
    );
  }
  if (untilMs === undefined || nextMs <= untilMs) return undefined;
  const text = `It has no run left before its \`until\`, ${formatInstant(untilMs)}.`;
  return warn(`job ${name}`, text, "Give a later `until`, or remove the job.");
}

function wildcards({ name, action }: NetworkConfig["jobs"][number]): Finding[] {
  if (action.kind !== "code" || !action.allow.some(({ to }) => to === "*")) return [];
  const text =
    'Its `allow` has to = "*", so a mistake in its code or its data can send that call to any address.';
  return [warn(`job ${name}`, text, "List the addresses, if they are known in advance.")];
}
