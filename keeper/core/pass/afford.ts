import { formatAmount } from "../amount.ts";
import { sum } from "../bigints.ts";
import type { PreparedTx } from "../ports/simulator.ts";
import type { Source } from "../ports/source.ts";
import type { FailedAttempt, Failure } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";

/** Splits transactions into those that the balance and `daily_spend` cover, in order, and those that must wait. */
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
  for (const tx of offered) {
    const isOverBalance = tx.cost > balance - promised;
    if (!isOverBalance && (cap === undefined || tx.risk === 0n || tx.risk <= cap - promised)) {
      promised += tx.risk;
      txs.push(tx);
      for (const { task } of tx.occurrences) funds.afforded(task);
      continue;
    }
    const cost = formatAmount(tx.cost, settings.coin);
    const reason = isOverBalance
      ? `the keeper's balance cannot cover ${cost}`
      : `daily_spend has no room for ${cost}`;
    const failure: Failure = { kind: "not_sent", cause: "keeper", reason };
    for (const occurrence of tx.occurrences) {
      funds.turnAway(occurrence.task, isOverBalance ? "balance" : "daily_spend", tx.cost);
      refused.push({ occurrence, failure });
    }
  }
  return { txs, refused };
}
