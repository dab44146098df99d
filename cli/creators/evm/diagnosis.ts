// Why a task is not running, and what would mend it.
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { Outcome, outcomeInWords } from "../../../keeper/chains/evm/registry/enums.ts";
import { type Diagnosis, isNormal } from "../diagnosis.ts";
import type { Registry } from "./session.ts";
import type { TaskStatus } from "./tasks.ts";

/** As far back as public nodes commonly let one search. */
const SEARCHED_BLOCKS = 10_000n;
const NEEDS_A_KEEPER = "If this lasts, no keeper serves the registry: start one with `edgekeeper run`";
const AGAIN = "Register it again";

const FIXES: Record<number, [Diagnosis["state"], fix?: string]> = {
  [Outcome.RUNNABLE]: ["due", NEEDS_A_KEEPER],
  [Outcome.EXPIRED]: ["ended", AGAIN],
  [Outcome.CANCELLED]: ["ended", AGAIN],
  [Outcome.NO_CYCLE]: ["waiting", `See \`edgekeeper registry show\`. ${NEEDS_A_KEEPER}`],
  [Outcome.INADMISSIBLE]: ["ended", `${AGAIN}, within the limits that \`edgekeeper registry show\` gives`],
  [Outcome.BACKING_OFF]: ["failing", "Mend the target. One success clears the wait"],
  [Outcome.UNDERFUNDED]: ["starved", "Prepay more with `edgekeeper task deposit AMOUNT`"],
  [Outcome.BASE_FEE_ABOVE_CAP]: [
    "waiting",
    "Wait for a lower fee, or register it again with a higher --gas-price-cap",
  ],
  [Outcome.PREDICATE_BROKEN]: [
    "failing",
    "Mend the view before the grace period ends, or the task is removed",
  ],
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
    reason: "its last run failed",
    fix: `See \`edgekeeper task show ${task.taskIndex}\``,
  };
}

function diagnoseOutcome({ outcome }: TaskStatus): Diagnosis {
  const [state, fix] = FIXES[outcome] ?? ["waiting"];
  return { state, reason: outcomeInWords(outcome), fix };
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
  if (trial.failure && (wouldRun || (task.failures > 0 && diagnosis.state === "waiting"))) {
    return {
      state: "failing",
      reason: `its call fails: ${trial.failure}`,
      fix: "Mend the target, and check that it lets the caller in. Failed runs are paid for",
    };
  }
  if (trial.gas !== undefined && trial.gas > task.maxGasAmount) {
    return {
      state: "failing",
      reason: `its call needs about ${trial.gas} gas, and may use ${task.maxGasAmount}`,
      fix: `${AGAIN}, with more --gas`,
    };
  }
  if (task.outcome === Outcome.PENDING && cycleIsOver) {
    return {
      state: "due",
      reason: "it starts with the next cycle, and no keeper has ended this one",
      fix: NEEDS_A_KEEPER,
    };
  }
  const isTelling = trial.failure && !task.hasPredicate;
  return isTelling
    ? { ...diagnosis, reason: `${diagnosis.reason}. If it ran now, its call would fail: ${trial.failure}` }
    : diagnosis;
}

export async function diagnoseAbsent(
  { client, read, head, address }: Registry,
  taskIndex: bigint,
): Promise<Diagnosis> {
  if (taskIndex >= (await read.getNextTaskIndex())) {
    return {
      state: "unknown",
      reason: "no such task was ever registered",
      fix: "Check the id, the registry and the network",
    };
  }
  const fromBlock = head.number > SEARCHED_BLOCKS ? head.number - SEARCHED_BLOCKS + 1n : 0n;
  for (const [eventName, reason] of ENDINGS) {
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
    if (logs.length > 0) return { state: "ended", reason, fix: AGAIN };
  }
  return { state: "ended", reason: "it has expired, or was cancelled, stopped or dropped", fix: AGAIN };
}
