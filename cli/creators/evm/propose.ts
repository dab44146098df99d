import type { PlannedTransaction } from "../../../clients/evm/index.ts";
import { roundedUp } from "../../../clients/words.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import type { SigningOptions } from "../options.ts";
import { carryOut, type Proposal, type Row } from "../proposal.ts";
import type { Session } from "./session.ts";

/** Adds a plan's transactions and their cost to its preview, and carries it out. */
export function propose<Sent extends object>(
  options: SigningOptions,
  { network }: Pick<Session, "network">,
  proposal: Proposal<Sent> & { plan: { steps?: PlannedTransaction[] } },
): Promise<void> {
  const { cost, networkFee, steps } = proposal.plan;
  const coin = (amount: bigint) => formatAmount(amount, network.coin);
  const payment = cost > networkFee ? `${coin(cost - networkFee)} now, and ` : "";
  return carryOut(options, {
    ...proposal,
    rows: [
      ...(proposal.rows ?? []),
      ...(steps ?? []).map(({ label }, index): Row => [`Transaction ${index + 1}`, label]),
      ["Cost", `${payment}about ${coin(roundedUp(networkFee))} in network fees`],
    ],
    facts: { ...proposal.facts, steps: steps?.map(({ label }) => label) },
  });
}
