import type { PreparedTx } from "../ports/simulator.ts";
import type { Source } from "../ports/source.ts";
import type { FailedAttempt, RetryDecision, Work } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";
import { isSameMoment } from "../time.ts";
import { afford } from "./afford.ts";
import { pausedFor } from "./eligible.ts";
import { recordFailures } from "./failures.ts";
import { dueTasks, selectBatches } from "./select.ts";
import { storeAndSend } from "./send.ts";

/** A watcher believes a passing simulation for this many boundaries, to spare the node. */
const WATCHED_BOUNDARIES = 5;

/** Serves what is due of one source, while the budget lasts. Returns whether any task moved on. */
export async function serve(network: PassContext, source: Source): Promise<boolean> {
  const batches = selectBatches(network, source);
  if (batches.length === 0) return false;
  const done = () => network.unit.flights.size + network.stats.outcomesCounted;
  const doneBefore = done();
  for (const batch of batches) {
    if (network.requestsLeft === 0) break;
    await attempt(
      network,
      source,
      batch.map(({ task }) => task),
    );
  }
  if (done() !== doneBefore) return true;
  const stillDue = dueTasks(network, source);
  return batches.flat().some(({ task, at }) => !isSameMoment(at, stillDue.get(task)?.at));
}

/** Prepares, simulates, signs, stores and sends. Returns what became of the tasks that got no flight. */
export async function attempt(
  network: PassContext,
  source: Source,
  tasks: string[],
): Promise<RetryDecision[]> {
  if (source.policy.pausesOnKeyConflict) await network.chain.sender?.checkKey?.();
  if (pausedFor(network, source)) return [];
  const { work, failedAttempts } = await source.prepare(tasks);
  // Sends cannot wait, so failures are recorded after them. That happens even if a node has failed meanwhile.
  const refused = await dispatch(network, source, work, failedAttempts).catch(async (error) => {
    await recordFailures(network, source, failedAttempts);
    throw error;
  });
  return [...refused, ...(await recordFailures(network, source, failedAttempts))];
}

/** Adds what it does not send to `failedAttempts`. Returns the retries of what a node refused. */
async function dispatch(
  network: PassContext,
  source: Source,
  work: Work[],
  failedAttempts: FailedAttempt[],
): Promise<RetryDecision[]> {
  const { simulator, sender } = network.chain;
  if (work.length === 0) return [];
  if (!network.funds.balance) await network.funds.refresh(simulator);
  const room = sender?.room() ?? work.length;
  if (work.length > room) network.status.fullAtMs = network.clock.nowMs();
  const simulation = await simulator.simulate(work.slice(0, room));
  failedAttempts.push(...simulation.failedAttempts);
  if (!sender) {
    watch(network, source, simulation.txs);
    return [];
  }
  const { txs, refused } = await afford(network, source, simulation.txs);
  failedAttempts.push(...refused);
  if (txs.length === 0) return [];
  const flights = await sender.sign(txs, source.scope);
  return storeAndSend(
    network,
    flights.map((flight, index) => ({ ...flight, cost: txs[index]?.cost })),
  );
}

/** Without a key, a passing simulation only shows that the task is not failing. */
function watch(network: PassContext, source: Source, txs: PreparedTx[]): void {
  const records = network.records(source.scope);
  const until = { timeMs: network.clock.nowMs() + WATCHED_BOUNDARIES * network.alignMs };
  for (const { task } of txs.flatMap((tx) => tx.occurrences)) {
    records.clear(task);
    if (source.policy.untrusted) records.putOnHold(task, { until });
  }
}
