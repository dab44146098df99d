// Why a task is not running.
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { Outcome, outcomeInWords } from "../../keeper/chains/evm/registry/enums.ts";
import { type Diagnosis, isNormal, type ProblemCode } from "../problem.ts";
import type { Registry } from "./registry.ts";
import type { TaskStatus } from "./tasks.ts";

/** As far back as public nodes commonly let one search. */
const SEARCHED_BLOCKS = 10_000n;

const MEANINGS: Record<number, [Diagnosis["state"], ProblemCode]> = {
  [Outcome.RUNNABLE]: ["due", "NeedsKeeper"],
  [Outcome.EXPIRED]: ["ended", "Ended"],
  [Outcome.CANCELLED]: ["ended", "Ended"],
  [Outcome.NO_CYCLE]: ["waiting", "BetweenCycles"],
  [Outcome.INADMISSIBLE]: ["ended", "Inadmissible"],
  [Outcome.BACKING_OFF]: ["failing", "BackingOff"],
  [Outcome.UNDERFUNDED]: ["starved", "Underfunded"],
  [Outcome.BASE_FEE_ABOVE_CAP]: ["waiting", "BaseFeeAboveCap"],
  [Outcome.PREDICATE_BROKEN]: ["failing", "PredicateBroken"],
};

const ENDINGS = [
  [
    "TaskCancelledInsufficientBalanceAllowance",
    "its owner's wallet or allowance was short of a cycle's fee, so it was dropped and its deposit forfeited",
  ],
  ["TaskCancelledCapacitySurpassed", "a cycle's fee rose above its fee cap, so it was dropped"],
  ["TaskCancelledTransferFailed", "the token would not move a cycle's fee, so it was dropped"],
  ["TaskRemovedByGasConfigUpdate", "the registry's limits changed, and no longer admitted it"],
  ["TaskRemovedBySystem", "its predicate stayed broken past the grace period, so it was removed"],
] as const;

/** This diagnosis uses only the registry's own view of the task, and makes no request. */
export function diagnose(task: TaskStatus): Diagnosis {
  const diagnosis = diagnoseOutcome(task);
  if (task.failures === 0 || !isNormal(diagnosis)) return diagnosis;
  return {
    state: "failing",
    code: "LastRunFailed",
    message: "its last run failed",
    details: { id: task.taskIndex },
  };
}

function diagnoseOutcome({ outcome }: TaskStatus): Diagnosis {
  const [state, code] = MEANINGS[outcome] ?? ["waiting", "NotDue"];
  return { state, code, message: outcomeInWords(outcome) };
}

/** This diagnosis also takes the result of simulating the task's call, and whether the cycle is over. */
export function diagnoseClosely(
  task: TaskStatus,
  trial: { failure?: string; gas?: bigint },
  cycleIsOver: boolean,
): Diagnosis {
  const diagnosis = diagnoseOutcome(task);
  // A call may well fail while its predicate says that it is not needed.
  const wouldRun = task.outcome === Outcome.RUNNABLE || task.outcome === Outcome.BACKING_OFF;
  if (trial.failure && (wouldRun || (task.failures > 0 && diagnosis.state === "waiting")))
    return { state: "failing", code: "RunFails", message: `its call fails: ${trial.failure}` };
  if (trial.gas !== undefined && trial.gas > task.maxGasAmount) {
    const message = `its call needs about ${trial.gas} gas, and may use ${task.maxGasAmount}`;
    return { state: "failing", code: "OutOfGas", message };
  }
  if (task.outcome === Outcome.PENDING && cycleIsOver) {
    const message = "it starts with the next cycle, and no keeper has ended this one";
    return { state: "due", code: "NeedsKeeper", message };
  }
  const isTelling = trial.failure && !task.hasPredicate;
  return isTelling
    ? { ...diagnosis, message: `${diagnosis.message}. If it ran now, its call would fail: ${trial.failure}` }
    : diagnosis;
}

export async function diagnoseAbsent(
  { client, read, head, address }: Registry,
  taskIndex: bigint,
): Promise<Diagnosis> {
  if (taskIndex >= (await read.getNextTaskIndex()))
    return { state: "unknown", code: "NeverRegistered", message: "no such task was ever registered" };
  const fromBlock = head.number > SEARCHED_BLOCKS ? head.number - SEARCHED_BLOCKS + 1n : 0n;
  for (const [eventName, message] of ENDINGS) {
    // The search only adds detail, and a node may refuse it.
    const logs = await client
      .getContractEvents({
        address,
        abi: registryAbi,
        eventName,
        args: { taskIndex },
        fromBlock,
        toBlock: head.number,
      })
      .catch(() => []);
    if (logs.length > 0) return { state: "ended", code: "Ended", message };
  }
  return { state: "ended", code: "Ended", message: "it has expired, or was cancelled, stopped or dropped" };
}
