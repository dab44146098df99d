// Amounts as the `upkeep` commands read and show them.
import type { BonusFunding } from "../../../clients/algorand/bonus.ts";
import type { Asset } from "../../../clients/algorand/index.ts";
import { algo } from "../../../clients/algorand/words.ts";
import { ALGO, formatAmount, parseAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { MAX_UINT64 } from "../../../keeper/core/bigints.ts";
import type { Row } from "../proposal.ts";

export function readAlgo(text: string): bigint {
  const amount = parseAmount(text, ALGO);
  if (amount > MAX_UINT64) throw new BadInput("that amount is more than the chain can count. Give less");
  return amount;
}

export function bonusRows(bonus?: { asset: Asset; funding: BonusFunding }): Row[] {
  if (!bonus) return [];
  const { units, assetDeposit } = bonus.funding;
  return [
    ["Bonus escrow", `${formatAmount(units, bonus.asset)} added`],
    [
      "Asset deposit",
      assetDeposit > 0n && `${algo(assetDeposit)}, so that the registry can hold the asset. Never refunded`,
    ],
  ];
}
