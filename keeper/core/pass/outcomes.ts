import type { Flight, Receipt, TxUpdate } from "../ports/sender.ts";
import type { Source } from "../ports/source.ts";
import type { HistoryEntry } from "../ports/store.ts";
import { type FailedAttempt, type Failure, type RetryDecision, txIdOf } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";
import { applyRetries, outcomeOf, recordFailures } from "./failures.ts";

export type FailedTx = Extract<TxUpdate, { status: "failed" }>;

/** Applies what became of flights to their sources, the stats and the funds. Returns what is to be retried. */
export async function recordOutcomes(network: PassContext, updates: TxUpdate[]): Promise<RetryDecision[]> {
  const unserved = new Map(network.sources.map((source): [Source, FailedAttempt[]] => [source, []]));
  const failed: FailedTx[] = [];
  for (const update of updates) {
    const { flight } = update;
    const source = network.sourceOf(flight);
    const attempts = (source && unserved.get(source)) ?? [];
    if (update.status === "pending") {
      const isNewlyRefused = flight.refusal && !network.unit.flights.get(flight.id)?.refusal;
      network.keepFlight(flight);
      if (flight.refusal && isNewlyRefused) attempts.push(...attemptsOf(flight, flight.refusal));
      continue;
    }
    network.endFlight(flight);
    if (update.status === "failed") failed.push(update);
    else attempts.push(...recordConfirmed(network, source, flight, update.receipt));
  }

  const retries: RetryDecision[] = [];
  for (const [source, attempts] of unserved)
    retries.push(...(await recordFailures(network, source, attempts)));
  for (const [source, ofSource] of Map.groupBy(failed, ({ flight }) => network.sourceOf(flight))) {
    retries.push(...(await recordFailed(network, source, ofSource)));
  }
  return retries;
}

export function tasksOf({ occurrences }: Pick<Flight, "occurrences">): string[] {
  return [...new Set(occurrences.map(({ task }) => task))];
}

/** A flight has no source if it only filled a nonce, or if its source has left the config. */
function recordConfirmed(
  network: PassContext,
  source: Source | undefined,
  flight: Flight,
  receipt: Receipt,
): FailedAttempt[] {
  const { txId, height, fee, gas, value } = receipt;
  const settlement = source?.settle(flight.occurrences, receipt);
  const { ran = flight.occurrences.map(({ task }) => task), earned = 0n } = settlement ?? {};
  const { lateMs, chore, run, part, loss, received = earned } = settlement ?? {};
  if (source) for (const task of ran) network.records(source.scope).clear(task);
  network.status.undelivered = undefined;

  const served = chore ? "chore" : (source?.policy.outcome ?? "executed");
  const result: Pick<HistoryEntry, "tasks" | "outcome" | "reason"> =
    ran.length === 0 && loss
      ? { tasks: tasksOf(flight), outcome: outcomeOf(loss), reason: loss.reason }
      : { tasks: ran, outcome: ran.length > 0 ? served : "dropped", reason: chore ?? part };
  network.stats.record(
    { source: source?.name, ...result, run, txId, height, fee, gas, earned, value, lateMs },
    { spendsValue: network.countsAsSpend(flight), isPartial: part !== undefined },
  );
  if (result.outcome === "executed" && !part) network.status.sinceStart.executed += ran.length;
  if (flight.signer === network.chain.address) network.funds.adjust(received - fee - value, height);
  return settlement?.failedAttempts ?? [];
}

async function recordFailed(
  network: PassContext,
  source: Source | undefined,
  failed: FailedTx[],
): Promise<RetryDecision[]> {
  // A refusal was counted when the node gave it. It counts again only if the flight ended in some worse way.
  const isCounted = ({ flight, failure }: FailedTx) =>
    flight.refusal !== undefined && failure.cause !== "race" && failure.kind !== "reverted";
  const attempts = failed.flatMap((each) => (isCounted(each) ? [] : attemptsOf(each.flight, each.failure)));
  const retries = source ? await applyRetries(network, source, attempts) : [];
  for (const each of failed) {
    const { flight, fee, gas } = each;
    const tasks = tasksOf(flight);
    const ofTask = retries.filter(({ task }) => task === tasks[0]);
    const retry = ofTask.find(({ failure }) => txIdOf(failure) === each.failure.txId) ?? ofTask[0];
    const failure = retry?.failure ?? each.failure;
    network.stats.record({
      source: source?.name,
      tasks,
      outcome: isCounted(each) ? "dropped" : outcomeOf(failure),
      run: retry?.run,
      txId: each.failure.txId,
      reason: network.clean(failure.reason),
      fee,
      gas,
      earned: 0n,
    });
    // An earlier key's flight is never resent, so its loss says nothing about the nodes.
    if (flight.signer === network.chain.address) {
      network.funds.adjust(-fee);
      noteDelivery(network, flight, flight.refusal ?? failure);
    }
    if (source?.policy.untrusted && failure.cause === "keeper") network.retryBudget.charge(1);
  }
  return retries;
}

function attemptsOf({ occurrences }: Flight, failure: Failure): FailedAttempt[] {
  return occurrences.map((occurrence) => ({ occurrence, failure }));
}

function noteDelivery(network: PassContext, { signedAtMs }: Flight, { cause, reason }: Failure): void {
  const { status, clock } = network;
  const { count = 0, sinceMs = signedAtMs } = status.undelivered ?? {};
  const streak = {
    count: count + 1,
    sinceMs,
    lastSignedAtMs: signedAtMs,
    lastMs: clock.nowMs(),
    reason: network.clean(reason),
  };
  status.undelivered = cause === "keeper" ? streak : undefined;
}
