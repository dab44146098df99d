import type { PassContext } from "../state/pass-context.ts";

export type PauseResult = { outcome: "done" } | { outcome: "unknown_task" | "disabled"; reason: string };

/** Pauses or resumes one task. The network's own pause is apart from this, and neither ends the other. */
export function setPaused(network: PassContext, task: string, isPaused: boolean): PauseResult {
  const source = network.sources.find((candidate) => candidate.describe(task));
  if (!source) return { outcome: "unknown_task", reason: "the last scan found no such task" };
  const records = network.records(source.scope);
  if (!isPaused && records.pausedBy(task) === "config") {
    return { outcome: "disabled", reason: `${task} has enabled = false. Remove that, and deploy again` };
  }
  records.setPause(task, "operator", { isOn: isPaused, atMs: network.clock.nowMs() });
  // Work that is paused is no longer waiting for funds.
  if (isPaused) network.funds.afforded(task);
  network.log(isPaused ? "task_paused" : "task_resumed", { task });
  return { outcome: "done" };
}
