import { LeaseLost, messageOf } from "../errors.ts";
import type { Source } from "../ports/source.ts";
import type { PassContext } from "../state/pass-context.ts";
import type { RetryResult } from "../views/types.ts";
import { pausedFor } from "./eligible.ts";
import { attempt } from "./serve.ts";
import { settle } from "./settle.ts";
import { step } from "./step.ts";

/**
 * Clears one task's backoff and tries its latest due occurrence, without waiting for a block. If the keeper is in no
 * position to try, the backoff stays, and with it the reason that the task failed.
 */
export async function retryNow(network: PassContext, task: string, key?: string): Promise<RetryResult> {
  const source = network.sources.find((candidate) => candidate.describe(task));
  if (!source) return { outcome: "unknown_task", reason: "the last scan found no such task" };
  const pause = pausedFor(network, source, task);
  if (pause) return { outcome: "paused", reason: `nothing is tried until it is resumed: ${pause}` };
  await step(network, "settle", () => settle(network));
  const inFlight = network.records(source.scope).inFlight(task);
  if (inFlight.some((occurrence) => occurrence.key === (key ?? occurrence.key))) {
    return { outcome: "in_flight", reason: "it already has a transaction in flight" };
  }
  try {
    return await tryTask(network, source, task, key);
  } catch (error) {
    if (error instanceof LeaseLost) throw error;
    return { outcome: "failed", reason: network.clean(messageOf(error)) };
  }
}

/** Clears the backoff of one task, or of every task. Returns how many were backed off. */
export function clearBackoff(network: PassContext, only?: string): number {
  let cleared = 0;
  for (const source of network.sources) {
    const records = network.records(source.scope);
    const tasks = only === undefined ? [...records.backoffs()].map(([task]) => task) : [only];
    cleared += tasks.filter((task) => records.backoff(task)).length;
    for (const task of tasks) records.clear(task);
  }
  const upkeepId = only !== undefined && /^\d+$/.test(only) ? BigInt(only) : null;
  network.log("backoff_cleared", { task: only, upkeep_id: upkeepId, cleared });
  return cleared;
}

async function tryTask(
  network: PassContext,
  source: Source,
  task: string,
  key?: string,
): Promise<RetryResult> {
  const { sender } = network.chain;
  if (!sender) return { outcome: "failed", reason: "this keeper has no key, and only watches" };
  if (sender.room() === 0) return { outcome: "failed", reason: "max_in_flight transactions are unmined" };

  await source.reopen(task, key);
  clearBackoff(network, task);
  const isDue = [...source.dueTimes()].some((entry) => entry.task === task && network.hasReached(entry.at));
  const whyNot = () => source.describe(task)?.note;
  if (!isDue) return { outcome: "not_due", reason: whyNot() ?? "nothing is due" };

  const [retry] = await attempt(network, source, [task]);
  if (retry) return { outcome: "failed", reason: retry.failure.reason };
  if (source.describe(task)?.facts.deciding)
    return { outcome: "in_flight", reason: "its code is deciding the run" };
  const flight = network.flights.find(
    ({ scope, occurrences }) =>
      scope === source.scope &&
      occurrences.some((each) => each.task === task && each.key === (key ?? each.key)),
  );
  const txId = flight?.txIds.at(-1);
  return txId ? { outcome: "sent", txId } : { outcome: "not_due", reason: whyNot() ?? "nothing is due" };
}
