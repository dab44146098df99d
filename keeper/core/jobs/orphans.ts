import type { TaskRecords } from "../ports/context.ts";
import type { RunQueue } from "../ports/store.ts";
import type { Job } from "./job.ts";
import type { RunLog } from "./run-log.ts";
import type { JobState } from "./state.ts";
import { hasQueue } from "./triggers/index.ts";

/** Records the open runs whose job or trigger has left the config as dropped, and deletes their state. */
export function dropOrphanedRuns(
  states: Map<string, JobState>,
  jobs: Map<string, Job>,
  queue: RunQueue,
  records: TaskRecords,
  log: RunLog,
  nowMs: number,
): void {
  for (const [name, state] of states) {
    const settings = jobs.get(name)?.settings;
    // A frozen copy stays whole for the signer that takes it over.
    if (settings && state.hasLeft) {
      records.clear(name);
      continue;
    }
    const keys: string[] = [];
    if (state.schedule && settings?.trigger.kind !== "schedule") {
      const { open, nextMs = Number.POSITIVE_INFINITY } = state.schedule;
      keys.push(...[...open, ...(nextMs <= nowMs ? [nextMs] : [])].map(String));
      state.schedule = undefined;
    }
    if (state.blocks && settings?.trigger.kind !== "block") {
      keys.push(...state.blocks.open.map(({ height }) => `block:${height}`));
      state.blocks = undefined;
    }
    if (!settings || !hasQueue(settings)) {
      for (const { key } of queue.waiting(name)) {
        queue.end(name, key, "dropped", nowMs);
        keys.push(key);
      }
    }
    for (const key of keys) state.runs?.delete(key);

    // A run in flight is recorded when its flight ends.
    const sent = new Set(records.inFlight(name).map(({ key }) => key));
    const unsent = keys.filter((key) => !sent.has(key));
    const what = settings ? "its trigger changed" : "the job left the config";
    // The runs of a frozen copy are the other signer's to record.
    if (unsent.length > 0 && !state.hasLeft)
      log.lost(name, "dropped", `${unsent.length} open runs, from ${unsent[0]}: ${what}`);
    if (settings) continue;
    states.delete(name);
    records.forgetPauses(name);
    records.clear(name);
  }
}
