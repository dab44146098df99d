import type { TaskDetails } from "../../../core/ports/source.ts";
import { cronSchedule, describeSchedule } from "../../../core/schedule.ts";
import { CYCLE, type RegistryContext } from "./context.ts";
import { CycleState, Outcome, outcomeInWords, TaskState } from "./enums.ts";
import { lossBackoff } from "./losses.ts";
import { nextCycleStep } from "./maintenance.ts";
import type { Row } from "./table.ts";

export function describe(registry: RegistryContext, task: string): TaskDetails | undefined {
  if (task === CYCLE) return describeCycle(registry);
  const { table, config } = registry;
  const row = table.rows.get(task);
  if (!row) return undefined;
  const inCoin = (amount: string) => ({ value: BigInt(amount), coin: config.coin });
  const timeOf = (name: string, ms: number) => (ms > 0 ? { [name]: new Date(ms).toISOString() } : {});
  return {
    target: row.target,
    call: row.selector,
    schedule: scheduleInWords(row),
    owner: row.owner,
    due: row.cron ? { timeMs: table.wallMs(row.nextTickMs) } : undefined,
    note: noteOf(registry, row),
    amounts: {
      balance: inCoin(row.gasBalance),
      max_cost: inCoin(row.maxCost),
      ...(row.notes.lastPayment && { fee: inCoin(row.notes.lastPayment) }),
      ...(row.value !== "0" && { value: inCoin(row.value) }),
    },
    facts: {
      type: row.isSystem ? "system" : "user",
      task_state: nameOf(TaskState, row.state),
      max_gas: row.maxGas,
      failed_runs: row.failures,
      ...(row.cron && { cron: row.cron }),
      ...(row.lastRunBlock > 0 && { last_run_block: row.lastRunBlock }),
      ...timeOf("expires", row.expiryMs),
      ...timeOf("removable_from", row.removableMs),
    },
  };
}

export function scheduleInWords({ cron, hasPredicate }: Row): string {
  if (!cron) return "In every block in which its predicate is true";
  return describeSchedule(cronSchedule(cron)) + (hasPredicate ? ", once its predicate is true" : "");
}

export function nameOf(names: Record<string, number>, value: number): string {
  return (Object.keys(names).find((name) => names[name] === value) ?? `${value}`).toLowerCase();
}

function noteOf(registry: RegistryContext, row: Row): string | undefined {
  if (BigInt(row.gasBalance) < BigInt(row.maxCost)) return outcomeInWords(Outcome.UNDERFUNDED);
  const held = lossBackoff(registry, row);
  if (held) return `${held.isOwners ? "its owner" : "it"} is backed off: ${held.last.reason}`;
  if (row.notes.revertReason) return row.notes.revertReason;
  if (row.failures > 0) return outcomeInWords(Outcome.FAILED);
  return row.outcome === Outcome.RUNNABLE ? undefined : outcomeInWords(row.outcome);
}

function describeCycle({ table, address }: RegistryContext): TaskDetails | undefined {
  const { cycle } = table;
  if (!cycle || !nextCycleStep(table)) return undefined;
  const isRunning = cycle.state === CycleState.STARTED;
  const isOver = cycle.endMs <= table.chainNowMs();
  const runningNote = isOver ? "nobody has ended the cycle" : "the cycle has not ended yet";
  return {
    target: address,
    call: isRunning ? "monitorCycleEnd()" : "processTasks(uint64,uint64[])",
    schedule: "At the end of each cycle",
    due: { timeMs: table.wallMs(table.seen.transitionSinceMs ?? cycle.endMs) },
    note: isRunning ? runningNote : `the transition waits at task ${cycle.nextToProcess}`,
    amounts: {},
    facts: { cycle: cycle.index, cycle_state: nameOf(CycleState, cycle.state) },
  };
}
