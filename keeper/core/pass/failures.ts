import type { Source } from "../ports/source.ts";
import type { Outcome } from "../ports/store.ts";
import { backsOff, type FailedAttempt, type Failure, type RetryDecision } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";

/** Asks the source whose fault each setback was, and makes its task wait. */
export async function applyRetries(
  network: PassContext,
  source: Source,
  failedAttempts: FailedAttempt[],
): Promise<RetryDecision[]> {
  if (failedAttempts.length === 0) return [];
  // A task with several occurrences in one flight has failed once.
  const firstOfEach = new Map(
    failedAttempts.toReversed().map((failedAttempt) => [failedAttempt.occurrence.task, failedAttempt]),
  );
  const retries = await source.classify([...firstOfEach.values()].reverse());
  for (const retry of retries) {
    retry.failure = { ...retry.failure, reason: network.clean(retry.failure.reason) };
    network.records(source.scope).apply(retry);
  }
  // It may be that our reckoning of the balance is wrong.
  if (retries.some(({ failure }) => failure.cause === "keeper")) network.funds.stored.readAtMs = 0;
  if (source.name === "registry") {
    network.retryBudget.charge(retries.filter((retry) => backsOff(retry.failure)).length);
  }
  return retries;
}

/** Rules on setbacks that cost no flight of their own. Of a streak, only the first failure enters the history. */
export async function recordFailures(
  network: PassContext,
  source: Source,
  failedAttempts: FailedAttempt[],
): Promise<RetryDecision[]> {
  const retries = await applyRetries(network, source, failedAttempts);
  for (const { task, failure } of retries) {
    if (failure.cause === "keeper") continue;
    const { reason, txId } = failure;
    const entry = { source: source.name, tasks: [task], outcome: outcomeOf(failure), reason, txId };
    const isRepeat = backsOff(failure) && network.records(source.scope).backoff(task)?.failures !== 1;
    network.stats[isRepeat ? "count" : "record"]({ ...entry, fee: 0n, earned: 0n });
  }
  return retries;
}

export function outcomeOf(failure: Failure): Outcome {
  if (backsOff(failure)) return "failed";
  return failure.cause === "race" ? "race_lost" : "dropped";
}
