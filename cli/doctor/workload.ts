import type { NetworkConfig } from "../../keeper/config/types.ts";
import { MAX_PUT_OFF_MS } from "../../keeper/core/pass/settle.ts";
import type { Actions } from "../../keeper/core/ports/jobs.ts";
import { endingAt } from "../../keeper/core/schedule.ts";
import type { JobSettings, Schedule } from "../../keeper/core/settings.ts";
import { DAY_MS, startOfPeriodMs } from "../../keeper/core/time.ts";
import type { TaskView } from "../../keeper/core/views/types.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { type Load, scheduledLoad, type Ticking, totalLoad, type Use, useOf } from "./load.ts";
import type { Probe } from "./probe.ts";

/** Timestamps are whole seconds, so faster chains have no slots. A chain of one-second blocks can average a little less. */
const MIN_SLOT_MS = 900;

/** What a network will be asked to do. Nobody can foresee events or webhooks, so their runs are not counted. */
export interface Workload {
  network: NetworkConfig;
  blockMs: number;
  jobs: (Ticking & { settings: JobSettings })[];
  /** A day's load, with events read at this interval, or in every block if it is undefined. */
  load(eventsEveryMs: number | undefined): Required<Load>;
  use: Use;
}

export function measureWorkload(
  probe: Probe,
  network: NetworkConfig,
  tasks: TaskView[],
  checks: ChainChecks,
): Promise<Workload> {
  const serves = !network.watchOnly || network.missingSecret;
  const served = tasks.filter(({ state }) => serves && state !== "starved" && state !== "failing");
  return probe.inPass(async ({ chain: { actions, clock } }, context) => {
    const { height } = await clock.head();
    const blockMs =
      (await checks.blockMs?.(context)) ??
      clock.expectedAtMs(height + 1_001) - clock.expectedAtMs(height + 1_000);
    const jobs = network.jobs.flatMap((job) => tickingOf(job, actions, blockMs));
    const rhythm = {
      hasSlots: clock.stampExpectedAtMs !== undefined && blockMs >= MIN_SLOT_MS,
      checksEarly: Boolean(clock.leastGapMs),
      putsOffMs: network.chain === "evm" ? MAX_PUT_OFF_MS : 0,
    };
    const loads = [scheduledLoad(jobs, rhythm), await checks.registryLoad(served, context)];
    const load = (eventsEveryMs: number | undefined) => {
      const reads = { passes: eventReadsPerDay(network, blockMs, eventsEveryMs), sends: 0, runs: 0 };
      return totalLoad(network, [...loads, reads], checks.settlingPasses);
    };
    return { network, blockMs, jobs, load, use: useOf(load(network.eventsEveryMs)) };
  });
}

/** One read serves all of a network's event jobs. */
export function eventReadsPerDay({ jobs }: NetworkConfig, blockMs: number, eventsEveryMs = 0): number {
  return jobs.some(({ trigger }) => trigger.kind === "event") ? DAY_MS / Math.max(blockMs, eventsEveryMs) : 0;
}

function tickingOf(settings: JobSettings, actions: Actions, blockMs: number): Workload["jobs"] {
  const { name, trigger, code, skipOnRevert, untilMs } = settings;
  if (trigger.kind !== "schedule" && trigger.kind !== "block") return [];
  const schedule =
    trigger.kind === "schedule" ? trigger.schedule : everyMs(Math.round(trigger.period * blockMs));
  const hasCondition = skipOnRevert || Boolean(actions.describe(name).condition);
  return [{ settings, schedule: endingAt(schedule, untilMs), hasCondition, hasCode: code !== undefined }];
}

function everyMs(periodMs: number): Schedule {
  const atOrBefore = (timeMs: number) => startOfPeriodMs(timeMs, periodMs);
  return { text: `every ${periodMs} ms`, atOrBefore, after: (timeMs) => atOrBefore(timeMs) + periodMs };
}
