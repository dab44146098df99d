import type { Backoff } from "../ports/context.ts";
import type { DueTask, Source } from "../ports/source.ts";
import type { PassContext } from "../state/pass-context.ts";
import type { Moment } from "../time.ts";

/** After this many failures in a row, a task that once ran is treated like one that never did. */
const BRIEF_STREAK = 6;

/**
 * The order in which tasks are served, and how much of the retry budget each tier must leave. Anyone can register a
 * task that fails, so a task earns its place by running.
 */
export const TIERS = [
  { name: "proven", leaves: Number.NEGATIVE_INFINITY },
  { name: "untried", leaves: 100 },
  { name: "briefly failing", leaves: 0 },
  { name: "failing", leaves: 200 },
] as const;
const [PROVEN, UNTRIED, BRIEFLY_FAILING, FAILING] = TIERS;

export interface EligibleTask extends DueTask {
  tier: (typeof TIERS)[number];
}

/** When each of a source's tasks may be tried: its due time, or the end of its backoff or hold if that is later. */
export function* eligibleTasks(network: PassContext, source: Source): Iterable<EligibleTask> {
  if (!isOpenForWork(network, source)) return;
  const records = network.records(source.scope);
  for (const { task, at, pays, ranBefore, servedAtMs } of source.dueTimes()) {
    if (records.pausedBy(task)) continue;
    const backoff = records.backoff(task);
    const tier = source.policy.untrusted ? tierOf(ranBefore, backoff) : PROVEN;
    if (network.retryBudget.left <= tier.leaves) continue;
    const notBefore = later(network, later(network, at, backoff?.retryAt), records.hold(task)?.until);
    yield { task, at: notBefore, pays, ranBefore, servedAtMs, tier };
  }
}

/** Why the source's work, or this one task's, must wait for the operator, if it must. */
export function pausedFor(network: PassContext, source: Source, task?: string): string | undefined {
  const { status } = network;
  const by = task === undefined ? undefined : network.records(source.scope).pausedBy(task);
  if (by) return by === "config" ? "the config has enabled = false" : "the operator has paused this task";
  if (status.paused) return "the network is paused";
  return source.policy.pausesOnKeyConflict ? status.jobsPausedFor : undefined;
}

function isOpenForWork(network: PassContext, source: Source): boolean {
  return pausedFor(network, source) === undefined && network.chain.sender?.room() !== 0;
}

function tierOf(ranBefore: boolean, backoff: Backoff | undefined): EligibleTask["tier"] {
  if (!backoff) return ranBefore ? PROVEN : UNTRIED;
  return ranBefore && backoff.failures <= BRIEF_STREAK ? BRIEFLY_FAILING : FAILING;
}

function later(network: PassContext, a: Moment, b: Moment | undefined): Moment {
  if (!b || network.hasReached(b)) return a;
  if (network.hasReached(a)) return b;
  return network.expectedAtMs(a) > network.expectedAtMs(b) ? a : b;
}
