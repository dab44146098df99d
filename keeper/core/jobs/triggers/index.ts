import type { ChainClock } from "../../ports/chain-clock.ts";
import type { RunQueue } from "../../ports/store.ts";
import { describeSchedule } from "../../schedule.ts";
import type { JobSettings } from "../../settings.ts";
import type { JobState } from "../state.ts";
import { BlockTrigger } from "./block.ts";
import { QueueTrigger } from "./queue.ts";
import { ScheduleTrigger } from "./schedule.ts";
import type { Trigger } from "./trigger.ts";

/** A job's own trigger, and a queue beside it if the job can also be run by hand. */
export function triggersOf(
  settings: JobSettings,
  state: JobState,
  queue: RunQueue,
  nowMs: number,
  chain: ChainClock,
): Trigger[] {
  const { name, trigger, untilMs = Number.POSITIVE_INFINITY } = settings;
  const triggers: Trigger[] = hasQueue(settings) ? [new QueueTrigger(name, queue)] : [];
  if (trigger.kind === "schedule")
    triggers.unshift(new ScheduleTrigger(trigger.schedule, settings, state, nowMs));
  if (trigger.kind === "block")
    triggers.unshift(new BlockTrigger(trigger.period, state, chain, nowMs > untilMs));
  return triggers;
}

export function hasQueue({ trigger, manual }: JobSettings): boolean {
  return manual || trigger.kind === "event" || trigger.kind === "webhook";
}

/** When the job runs, in words. */
export function describeTrigger({ trigger }: JobSettings, heightName: string): string {
  switch (trigger.kind) {
    case "schedule":
      return describeSchedule(trigger.schedule);
    case "block":
      return trigger.period === 1 ? `In every ${heightName}` : `Every ${trigger.period} ${heightName}s`;
    case "event":
      return `On ${trigger.text}`;
    case "webhook":
      return "On a webhook";
    case "manual":
      return "Only by hand";
  }
}
