import { formatAmount } from "../amount.ts";
import { sum } from "../bigints.ts";
import type { PreparedTx } from "../ports/simulator.ts";
import type { Source } from "../ports/source.ts";
import type { FailedAttempt, Failure } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";

/** Splits transactions into those that the balance and each `daily_spend` cover, in order, and those that must wait. */
export async function afford(
  network: PassContext,
  source: Source,
  offered: PreparedTx[],
): Promise<{ txs: PreparedTx[]; refused: FailedAttempt[] }> {
  const { funds, settings } = network;
  const txs: PreparedTx[] = [];
  const refused: FailedAttempt[] = [];
  if (offered.length === 0) return { txs, refused };

  // Our own count of the balance knows nothing of a top-up, so a node is asked before anything is refused.
  const isTight = sum(offered.map((tx) => tx.cost)) > funds.available();
  if (isTight && network.requestsLeft > offered.length) await funds.refresh(network.chain.simulator);

  const balance = funds.available();
  const cap = source.policy.countsAsSpend ? funds.leftToday() : undefined;
  let promised = 0n;
  const leftByJob = new Map<string | undefined, bigint | undefined>();
  for (const tx of offered) {
    const job = source === network.jobs ? tx.occurrences[0]?.task : undefined;
    const leftForJob = job === undefined ? undefined : (leftByJob.get(job) ?? network.jobs.leftToday(job));
    const isOverBalance = tx.cost > balance - promised;
    const isOverCap = cap !== undefined && tx.risk > 0n && tx.risk > cap - promised;
    const cappedJob = leftForJob !== undefined && tx.risk > leftForJob ? job : undefined;
    if (!isOverBalance && !isOverCap && !cappedJob) {
      promised += tx.risk;
      if (leftForJob !== undefined) leftByJob.set(job, leftForJob - tx.risk);
      txs.push(tx);
      for (const { task } of tx.occurrences) funds.afforded(task);
      continue;
    }
    const cost = formatAmount(tx.cost, settings.coin);
    const reason = isOverBalance
      ? `the keeper's balance cannot cover ${cost}`
      : `${cappedJob ? "the job's " : ""}daily_spend has no room for ${cost}`;
    const failure: Failure = { kind: "not_sent", cause: "keeper", reason };
    for (const occurrence of tx.occurrences) {
      funds.turnAway(occurrence.task, isOverBalance ? "balance" : "daily_spend", tx.cost, cappedJob);
      refused.push({ occurrence, failure });
    }
  }
  return { txs, refused };
}
