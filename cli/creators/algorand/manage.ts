// `upkeep top-up`, `cancel` and `opt-in`.
import { planOptIn } from "../../../clients/algorand/index.ts";
import { about, algo } from "../../../clients/algorand/words.ts";
import { counted } from "../../../clients/words.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { algorandKeeper } from "../../support/creator.ts";
import { printResult } from "../../support/output.ts";
import { readIdOf } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { bonusRows, readAlgo } from "./amounts.ts";
import { propose } from "./propose.ts";
import { asCreator, openChain, openToSign, readId, withAccount } from "./session.ts";

export async function topUp(
  idText: string,
  amountText: string | undefined,
  options: SigningOptions & { bonus?: string },
) {
  const id = readIdOf("upkeep", idText);
  const amount = amountText === undefined ? 0n : readAlgo(amountText);
  if (amount === 0n && options.bonus === undefined)
    throw new BadInput('give an amount above 0, such as "1 ALGO", or --bonus, or both');
  const { registry, network } = await openToSign(options);
  const plan = await registry.planTopUp(id, { amount, bonus: options.bonus });
  const { escrow, runwayRuns: runs } = plan;
  await propose(options, {
    title: `Top up upkeep ${id} on ${network.name}`,
    plan,
    rows: [
      ["Escrow", `${algo(escrow)} after this`],
      [
        "Runway",
        `${counted(runs, "run")} at the base fee, ${about(runs * BigInt(plan.intervalRounds), plan.roundMs)}`,
      ],
      ...bonusRows(plan.bonus),
    ],
    facts: { id, escrow, runway_runs: Number(runs) },
    outcome: () => ({ text: `Topped up upkeep ${id}.` }),
  });
}

export async function cancel(idText: string, options: SigningOptions & { force?: boolean }): Promise<void> {
  const id = readIdOf("upkeep", idText);
  const { registry, network } = await openToSign(options);
  const plan = await registry.planCancel(id, { force: options.force });
  const { units, asset } = plan.bonusRefund;
  await propose(options, {
    title: `Cancel upkeep ${id} on ${network.name}`,
    plan,
    rows: [
      ["Refund", `${algo(plan.refund)}: ${algo(plan.escrow)} of escrow, and the box deposit`],
      ["Bonus refund", asset && formatAmount(units, asset)],
    ],
    facts: { id, refund: plan.refund, bonus_refund: units },
    outcome: () => ({ text: `Cancelled upkeep ${id}.` }),
  });
}

export async function optIn(
  assetText: string,
  options: SigningOptions & { creator?: boolean },
): Promise<void> {
  const asset = within("the asset's id", () => readId(assetText));
  const chain = await openChain(options);
  const { key, name } = chain.network;
  // A bonus goes to the account that executes, so the keeper's key signs this command.
  const signing = await (key && !options.creator
    ? withAccount(chain, await algorandKeeper(chain.network))
    : asCreator(options, chain));
  const { sender } = signing;
  const plan = await planOptIn({ ...signing, asset });
  if (!plan) {
    const facts = { asset, signer: sender, tx_ids: [] };
    return printResult(options, facts, () => `${sender} has already opted in to asset ${asset}.`);
  }
  await propose(options, {
    title: `Opt in to ${plan.asset.symbol} on ${name}`,
    plan,
    rows: [
      ["Locks", `${algo(plan.locks)} of the account's balance, while it holds the asset`],
      ["Each bonus", `costs its keeper ${algo(plan.feePerBonus)} more in fees, whatever it is worth`],
    ],
    facts: { asset },
    outcome: () => ({ text: `${sender} can now receive asset ${asset}.` }),
  });
}
