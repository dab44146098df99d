import type { Source } from "../ports/source.ts";
import type { Outcome } from "../ports/store.ts";
import { backsOff, type FailedAttempt, type Failure, type RetryDecision, txIdOf } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";

/** Asks the source for the cause of each failure, and makes each task wait accordingly. */
export async function applyRetries(
  network: PassContext,
  source: Source,
  failedAttempts: FailedAttempt[],
): Promise<RetryDecision[]> {
  if (failedAttempts.length === 0) return [];
  const retries = await source.classify(
    source.policy.failsByOccurrence
      ? failedAttempts
      : firstOfEach(failedAttempts, ({ occurrence }) => occurrence.task),
  );
  for (const retry of retries)
    retry.failure = { ...retry.failure, reason: network.clean(retry.failure.reason) };
  // However many of a task's occurrences failed together, the task has failed once, and keeps its longest wait.
  const longestFirst = retries.toSorted(
    (a, b) => network.expectedAtMs(b.retryAt) - network.expectedAtMs(a.retryAt),
  );
  for (const retry of firstOfEach(longestFirst, ({ task }) => task))
    network.records(source.scope).apply(retry);

  if (retries.some(({ failure }) => failure.cause === "keeper")) network.funds.doubt();
  if (source.policy.untrusted)
    network.retryBudget.charge(retries.filter(({ failure }) => backsOff(failure)).length);
  return retries;
}

/**
 * Applies and records failures that end no flight. Of a task's failures in a row, the history gets the first, and
 * each one with which a run is given up.
 */
export async function recordFailures(
  network: PassContext,
  source: Source,
  failedAttempts: FailedAttempt[],
): Promise<RetryDecision[]> {
  const retries = await applyRetries(network, source, failedAttempts);
  const seen = new Set<string>();
  for (const { task, failure, run, isFinal } of retries) {
    // A run whose transaction was mined is in the history already, with its fee.
    if (failure.cause === "keeper" || (run !== undefined && failure.kind === "reverted")) continue;
    const isFirst = !seen.has(task) && network.records(source.scope).backoff(task)?.failures === 1;
    seen.add(task);
    const entry = {
      source: source.name,
      tasks: [task],
      run,
      outcome: outcomeOf(failure),
      fee: 0n,
      earned: 0n,
    };
    if (backsOff(failure) && !isFirst && !isFinal) network.stats.count(entry);
    else network.stats.record({ ...entry, reason: failure.reason, txId: txIdOf(failure) });
  }
  return retries;
}

export function outcomeOf(failure: Failure): Outcome {
  if (backsOff(failure)) return "failed";
  return failure.cause === "race" ? "race_lost" : "dropped";
}

function firstOfEach<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  return [...Map.groupBy(items, keyOf).values()].flatMap((group) => group.slice(0, 1));
}
