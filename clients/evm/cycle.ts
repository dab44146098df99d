// Turning a cycle by hand, for a registry that no keeper serves. Tasks cannot be ended between two cycles.
import { CycleState } from "../../keeper/chains/evm/registry/enums.ts";
import { formatDuration } from "../../keeper/core/duration.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { problem, Refusal } from "../problem.ts";
import { counted } from "../words.ts";
import { type Registry, registryCall } from "./registry.ts";
import { planSteps, type Step } from "./steps.ts";

/** A batch of this size fits in a transaction even where every task is dropped and refunded. */
const TASKS_PER_BATCH = 50;
/** For the preview of a batch, which cannot be simulated before the steps ahead of it. */
const BATCH_GAS = { fixed: 150_000n, task: 50_000n };

const OVERTAKEN = problem("Overtaken", "somebody else has moved the transition on");

export async function planTurnCycle(registry: Registry) {
  const { read, head } = registry;
  const [index, startSecs, durationSecs, state] = await read.getCycleInfo();
  if (state === CycleState.READY) throw new Refusal("AutomationNotEnabled", "automation is switched off");
  const isRunning = state === CycleState.STARTED;
  const leftSecs = startSecs + durationSecs - head.timeSecs;
  if (isRunning && leftSecs > 0n) {
    const left = formatDuration(Number(leftSecs) * SECOND_MS);
    throw new Refusal("NothingToDo", `cycle ${index} has ${left} left to run, so there is nothing to do`);
  }
  const ids = await (isRunning ? read.getTaskIdList() : read.getTasksToProcess([await read.totalTasks()]));
  const steps: Step[] = isRunning
    ? [{ label: `end cycle ${index}`, ...registryCall(registry, "monitorCycleEnd") }]
    : [];
  const cycleIndex = state === CycleState.SUSPENDED ? index : index + 1n;
  for (let from = 0; from < ids.length; from += TASKS_PER_BATCH) {
    const batch = ids.slice(from, from + TASKS_PER_BATCH);
    steps.push({
      label: `process ${counted(batch.length, "task")}`,
      ...registryCall(registry, "processTasks", cycleIndex, batch),
      gasUntilDue: steps.length > 0 ? BATCH_GAS.fixed + BigInt(batch.length) * BATCH_GAS.task : undefined,
      explanations: {
        InvalidRegistryState: OVERTAKEN,
        OutOfOrderTaskProcessingRequest: OVERTAKEN,
        UnknownTaskToProcess: OVERTAKEN,
      },
    });
  }
  const plan = await planSteps(registry, steps);
  return {
    tasks: ids.length,
    ...plan,
    /** `isFinished` is false if tasks were registered after the plan was made. Another turn then takes those. */
    async send() {
      const sent = await plan.send();
      const [cycle, left] = await Promise.all([read.getCycleInfo(), read.getTasksToProcess([1n])]);
      return { ...sent, cycle: cycle[0], isFinished: left.length === 0 };
    },
  };
}
