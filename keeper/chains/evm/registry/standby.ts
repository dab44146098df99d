// Two keepers that race for the same work both pay for it. A spare, which has `standby` set, lets work wait
// that long first, so it sends nothing for as long as another keeper is serving the registry.
import type { RegistryContext } from "./context.ts";
import type { Row } from "./table.ts";

/** The chain's time until which the task is left to other keepers. It is 0 unless the task is runnable. */
export function runLeftUntilMs({ config }: RegistryContext, { notes }: Row): number {
  return config.standbyMs && notes.runnableSinceMs ? notes.runnableSinceMs + config.standbyMs : 0;
}

/** The same for the cycle's next step. A transition that this keeper has begun is not left half done. */
export function stepLeftUntilMs({ config, table }: RegistryContext): number {
  const { stepDue, turning, cycle } = table.seen;
  return config.standbyMs && stepDue && turning !== cycle?.index ? stepDue.sinceMs + config.standbyMs : 0;
}

/** For an operator's retry, which need not wait. */
export function endStandby({ config, table }: RegistryContext, row: Row | undefined): void {
  if (!config.standbyMs) return;
  if (row?.notes.runnableSinceMs) row.notes.runnableSinceMs -= config.standbyMs;
  if (!row) table.seen.turning = table.cycle?.index;
}
