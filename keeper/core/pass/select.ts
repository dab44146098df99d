import type { Source } from "../ports/source.ts";
import type { PassContext } from "../state/pass-context.ts";
import { type EligibleTask, eligibleTasks, TIERS } from "./eligible.ts";

/** This bounds a pass's memory. It does not slow a pass, since no invocation can simulate so many tasks. */
const MAX_BATCH_TASKS = 2_000;
/** One place in this many goes to the task that has waited longest, so that no cheap task waits for ever. */
const FAIR_SHARE = 16;

/** The tasks that are due, as one batch for each tier, in the order to serve them. */
export function selectBatches(network: PassContext, source: Source): EligibleTask[][] {
  const due = dueTasks(network, source);
  const byTier = Map.groupBy(due.values(), (eligible) => eligible.tier);
  return TIERS.map((tier) => {
    const places = Math.min(MAX_BATCH_TASKS, network.retryBudget.left - tier.leaves);
    return inOrder(network, byTier.get(tier) ?? [], places);
  }).filter((batch) => batch.length > 0);
}

/** The result is keyed by task, since a source may give one task several due times. */
export function dueTasks(network: PassContext, source: Source): Map<string, EligibleTask> {
  const due = new Map<string, EligibleTask>();
  for (const eligible of eligibleTasks(network, source)) {
    if (network.hasReached(eligible.at)) due.set(eligible.task, eligible);
  }
  return due;
}

function inOrder(network: PassContext, due: EligibleTask[], places: number): EligibleTask[] {
  const byPay = due
    .toSorted((a, b) => Number(b.pays - a.pays) || (a.servedAtMs ?? 0) - (b.servedAtMs ?? 0))
    .values();
  const byWait = due.toSorted((a, b) => network.expectedAtMs(a.at) - network.expectedAtMs(b.at)).values();
  const chosen = new Set<EligibleTask>();
  while (chosen.size < Math.min(places, due.length)) {
    const queue = chosen.size % FAIR_SHARE === FAIR_SHARE - 1 ? byWait : byPay;
    const { value: next } = queue.next();
    if (next) chosen.add(next);
  }
  return [...chosen];
}
