import { formatAmount } from "../amount.ts";
import { sum } from "../bigints.ts";
import type { PreparedTx } from "../ports/simulator.ts";
import type { Source } from "../ports/source.ts";
import type { FailedAttempt } from "../ports/work.ts";
import type { PassContext } from "../state/pass-context.ts";

/** Splits packs into those that the balance and `daily_spend` cover, in order, and those that must wait. */
export async function afford(
  network: PassContext,
  source: Source,
  offered: PreparedTx[],
): Promise<{ txs: PreparedTx[]; refused: FailedAttempt[] }> {
  const { funds, settings, stats } = network;
  const txs: PreparedTx[] = [];
  const refused: FailedAttempt[] = [];
  if (offered.length === 0) return { txs, refused };

  // Our reckoning knows nothing of a top-up, so nothing is refused on it alone.
  const isTight = sum(offered.map((tx) => tx.cost)) > funds.available();
  if (isTight && network.requestsLeft > offered.length) await funds.refresh(network.chain.simulator);

  const balance = funds.available();
  // A sweep moves the operator's money, and does not spend it.
  const cap = source.name === "sweep" ? undefined : funds.leftToday();
  if (cap !== undefined) funds.stored.cappedOnDayMs = undefined;
  let promised = 0n;
  for (const tx of offered) {
    const cost = formatAmount(tx.cost, settings.coin);
    let reason: string;
    if (tx.cost > balance - promised) {
      reason = `the keeper's balance cannot cover ${cost}`;
      funds.stored.needed = tx.cost;
    } else if (cap !== undefined && tx.risk > 0n && tx.risk > cap - promised) {
      reason = `daily_spend has no room for ${cost}`;
      funds.stored.cappedOnDayMs = stats.today.dayMs;
    } else {
      promised += tx.risk;
      txs.push(tx);
      continue;
    }
    refused.push(
      ...tx.occurrences.map(
        (occurrence): FailedAttempt => ({ occurrence, failure: { cause: "keeper", reason } }),
      ),
    );
  }
  return { txs, refused };
}
