import { algo } from "../../../clients/algorand/words.ts";
import type { SigningOptions } from "../options.ts";
import { carryOut, type Proposal } from "../proposal.ts";

/** Adds a plan's cost to its preview, and carries it out. */
export function propose<Sent extends object>(
  options: SigningOptions,
  proposal: Proposal<Sent>,
): Promise<void> {
  const { cost, networkFee } = proposal.plan;
  const inWords =
    cost > networkFee
      ? `${algo(cost)} in all, of which ${algo(networkFee)} is network fees`
      : `${algo(networkFee)} in network fees`;
  return carryOut(options, { ...proposal, rows: [...(proposal.rows ?? []), ["Cost", inWords]] });
}
