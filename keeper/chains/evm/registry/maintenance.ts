// The calls that keep the registry going: ending cycles, processing transitions, and removing broken tasks.
// Logs and history call each a chore.
import { encodeFunctionData } from "viem";
import { registryAbi as abi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { DAY_MS, exponentialBackoff, SECOND_MS } from "../../../core/time.ts";
import type { Call } from "../types.ts";
import { CYCLE, type RegistryContext, type RegistryWork } from "./context.ts";
import { CycleState, Outcome, outcomeInWords, RemovalReason } from "./enums.ts";
import type { Row, Table } from "./table.ts";
import type { View } from "./view.ts";

/** Names a maintenance call, with the chain's time from which it is due. */
export interface MaintenanceCall {
  key: string;
  fromMs: number;
}

/** A first guess at how many tasks fit in one call. The call's gas limit comes from simulating it. */
const GAS_TO_PROCESS_A_TASK = 120_000n;
const FIRST_REPAIR_WAIT_MS = 15 * SECOND_MS;

export function nextCycleStep({ cycle, size }: Table): MaintenanceCall | undefined {
  // An empty registry needs no new cycle. The cycle is ended as soon as a task is registered.
  if (!cycle || size === 0 || cycle.state === CycleState.READY) return undefined;
  if (cycle.state === CycleState.STARTED) return { key: `end ${cycle.index}`, fromMs: cycle.endMs };
  return { key: `process ${cycle.index} ${cycle.state} from ${cycle.nextToProcess}`, fromMs: 0 };
}

/** Whether our call for the cycle's next step is on its way. A view can show a step done before its receipt comes. */
export function isCycleStepUnmined(registry: RegistryContext): boolean {
  const next = nextCycleStep(registry.table)?.key;
  return registry
    .records()
    .inFlight(CYCLE)
    .some(({ key, mined }) => !mined && key === next);
}

export function cycleWork(
  { address, table }: RegistryContext,
  view: View,
  step: MaintenanceCall,
  maxGas: bigint,
): RegistryWork {
  if (view.cycleState === CycleState.STARTED) {
    const data = encodeFunctionData({ abi, functionName: "monitorCycleEnd" });
    return workFor(CYCLE, step, { to: address, data, value: 0n });
  }
  // A costly token or dearer storage can make a batch too large to run, so each failure halves the batch.
  const count = Math.floor(Number(maxGas / GAS_TO_PROCESS_A_TASK) / 2 ** table.seen.choreFailures);
  const cycleIndex = view.cycleState === CycleState.FINISHED ? view.cycleIndex + 1n : view.cycleIndex;
  const args = [cycleIndex, view.toProcess.slice(0, Math.max(1, count))] as const;
  const data = encodeFunctionData({ abi, functionName: "processTasks", args });
  return workFor(CYCLE, step, { to: address, data, value: 0n });
}

/**
 * Marking a broken predicate, clearing the mark of one that answers again, or removing the task. Nobody pays
 * for these, and a predicate can break and mend at will, so each waits twice as long as the last. A spare
 * leaves them to other keepers.
 */
export function nextRepair({ table, config }: RegistryContext, row: Row): MaintenanceCall | undefined {
  const repair = table.cycle?.state === CycleState.STARTED && !config.standbyMs ? repairOf(row) : undefined;
  if (!repair) return undefined;
  const { repairs } = row.notes;
  const restedMs = repairs
    ? repairs.atMs + exponentialBackoff(FIRST_REPAIR_WAIT_MS, repairs.count, DAY_MS)
    : 0;
  return { key: repair.key, fromMs: Math.max(repair.fromMs, restedMs) };
}

export function repairWork(
  { address }: RegistryContext,
  view: View,
  row: Row,
  step: MaintenanceCall,
): RegistryWork {
  const reason = row.outcome === Outcome.INADMISSIBLE ? RemovalReason.GAS_CONFIG_UPDATE : RemovalReason.ERROR;
  const details = reason === RemovalReason.ERROR ? "PredicateExecutionFailed" : outcomeInWords(row.outcome);
  const args = [view.cycleIndex, BigInt(row.id), reason, details] as const;
  const data = encodeFunctionData({ abi, functionName: "removeRegisteredTask", args });
  return workFor(row.id, step, { to: address, data, value: 0n });
}

function repairOf({ outcome, removableMs }: Row): MaintenanceCall | undefined {
  if (outcome === Outcome.INADMISSIBLE) return { key: "remove", fromMs: 0 };
  if (outcome === Outcome.PREDICATE_FALSE && removableMs > 0) return { key: "clear", fromMs: 0 };
  if (outcome !== Outcome.PREDICATE_BROKEN) return undefined;
  return { key: removableMs > 0 ? "remove" : "mark", fromMs: removableMs };
}

function workFor(task: string, { key }: MaintenanceCall, call: Call): RegistryWork {
  return { occurrences: [{ task, key, detail: { kind: "chore" } }], call };
}
