import { isAddressEqual } from "viem";
import { TaskState, TaskType } from "../../keeper/chains/evm/registry/enums.ts";
import { Refusal } from "../problem.ts";
import { signerOf } from "./connection.ts";
import { type Registry, readCycleEndSecs, registryCall } from "./registry.ts";
import { planSteps } from "./steps.ts";

export function planCancel(registry: Registry, ids: bigint[]) {
  return planEnd(registry, "cancel", ids);
}

export function planStop(registry: Registry, ids: bigint[]) {
  return planEnd(registry, "stop", ids);
}

async function planEnd(registry: Registry, how: "cancel" | "stop", given: bigint[]) {
  const ids = [...new Set(given)];
  const [tasks, cycleEndSecs] = await Promise.all([readOwnTasks(registry, ids), readCycleEndSecs(registry)]);
  const kind = tasks[0]?.taskType === TaskType.GST ? "System" : "";
  const label = `${how} ${ids.length === 1 ? "task" : "tasks"} ${ids.join(", ")}`;
  return {
    tasks: tasks.map(({ taskIndex: id, taskState, depositFee }) => {
      const hasStarted = taskState !== TaskState.PENDING;
      return { id, hasStarted, depositRefund: hasStarted ? depositFee : depositFee / 2n };
    }),
    cycleEndSecs,
    nowSecs: registry.head.timeSecs,
    ...(await planSteps(registry, [{ label, ...registryCall(registry, `${how}${kind}Tasks`, ids) }])),
  };
}

/** The registry skips an unknown id without a word, so a typo would look like success. */
export async function readOwnTasks(registry: Registry, ids: bigint[]) {
  const { address } = signerOf(registry);
  const tasks = await registry.read.getTaskDetailsBulk([ids]);
  for (const id of ids) {
    const task = tasks.find(({ taskIndex }) => taskIndex === id);
    if (!task) throw new Refusal("NoSuchTask", `there is no task ${id}`, { id });
    if (!isAddressEqual(task.owner, address))
      throw new Refusal("NotTaskOwner", `task ${id} belongs to ${task.owner}, not ${address}`, { id });
  }
  return tasks;
}
