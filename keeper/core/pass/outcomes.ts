import type { Flight, Receipt, TxUpdate } from "../ports/sender.ts";
import type { Source } from "../ports/source.ts";
import type { FailedAttempt, Failure, RetryDecision } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";
import { applyRetries, outcomeOf, recordFailures } from "./failures.ts";

export type FailedTx = Extract<TxUpdate, { status: "failed" }>;

/** Applies news of flights to their sources, the books and the purse. Returns the verdicts on what did not run. */
export async function recordOutcomes(network: PassContext, updates: TxUpdate[]): Promise<RetryDecision[]> {
  const unserved = new Map(network.sources.map((source): [Source, FailedAttempt[]] => [source, []]));
  const failed: FailedTx[] = [];
  for (const item of updates) {
    if (item.status === "pending") {
      network.keepFlight(item.flight);
      continue;
    }
    network.endFlight(item.flight);
    const source = sourceOf(network, item.flight);
    if (item.status === "failed") failed.push(item);
    else {
      const failedAttempts = recordConfirmed(network, source, item.flight, item.receipt);
      if (source) unserved.get(source)?.push(...failedAttempts);
    }
  }

  const retries: RetryDecision[] = [];
  for (const [source, failedAttempts] of unserved)
    retries.push(...(await recordFailures(network, source, failedAttempts)));
  for (const [source, losses] of Map.groupBy(failed, (item) => sourceOf(network, item.flight))) {
    retries.push(...(await recordFailed(network, source, losses)));
  }
  return retries;
}

/** A flight has no source if it filled a nonce, or if the config has since dropped its source. */
function recordConfirmed(
  network: PassContext,
  source: Source | undefined,
  flight: Flight,
  receipt: Receipt,
): FailedAttempt[] {
  const { txId, height, fee, value } = receipt;
  const settlement = source?.settle(flight.occurrences, receipt);
  const {
    ran = flight.occurrences.map((occurrence) => occurrence.task),
    earned = 0n,
    lateMs,
    chore,
  } = settlement ?? {};
  if (source) for (const task of ran) network.records(source.scope).clear(task);

  network.status.undelivered = undefined;

  const isSweep = source?.name === "sweep";
  const served = isSweep ? "swept" : chore ? "chore" : "executed";
  const outcome = ran.length > 0 ? served : "dropped";
  const entry = { source: source?.name, tasks: ran, outcome, txId, height, fee, earned, lateMs } as const;
  const loss = ran.length > 0 ? undefined : settlement?.loss;
  const lost = loss && { tasks: tasksOf(flight), outcome: outcomeOf(loss), reason: loss.reason };
  network.stats.record({ ...entry, reason: chore, ...lost }, isSweep ? 0n : value);
  if (outcome === "executed") network.status.sinceStart.executed += ran.length;
  if (flight.signer === network.chain.address) network.funds.adjust(earned - fee - value);
  return settlement?.failedAttempts ?? [];
}

async function recordFailed(
  network: PassContext,
  source: Source | undefined,
  losses: FailedTx[],
): Promise<RetryDecision[]> {
  const failedAttempts = losses.flatMap(({ flight, failure }) =>
    flight.occurrences.map((occurrence) => ({ occurrence, failure })),
  );
  const retries = source ? await applyRetries(network, source, failedAttempts) : [];
  const classified = new Map(retries.map((retry) => [retry.task, retry.failure]));
  for (const { flight, failure: reported, fee } of losses) {
    const tasks = tasksOf(flight);
    const failure = classified.get(tasks[0] ?? "") ?? reported;
    network.stats.record({
      source: source?.name,
      tasks,
      outcome: outcomeOf(failure),
      txId: reported.txId,
      reason: network.clean(failure.reason),
      fee,
      earned: 0n,
    });
    if (flight.signer === network.chain.address) network.funds.adjust(-fee);
    noteDelivery(network, failure);
    if (source?.name === "registry" && failure.cause === "keeper") network.retryBudget.charge(1);
  }
  return retries;
}

function noteDelivery(network: PassContext, { cause, reason }: Failure): void {
  const { status, clock } = network;
  const { count = 0, sinceMs = clock.nowMs() } = status.undelivered ?? {};
  const streak = { count: count + 1, sinceMs, lastMs: clock.nowMs(), reason: network.clean(reason) };
  status.undelivered = cause === "keeper" ? streak : undefined;
}

export function sourceOf(network: PassContext, flight: Flight): Source | undefined {
  return network.sources.find((source) => source.scope === flight.scope);
}

export function tasksOf({ occurrences }: Pick<Flight, "occurrences">): string[] {
  return [...new Set(occurrences.map((occurrence) => occurrence.task))];
}
