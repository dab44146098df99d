import { formatAmount } from "../../keeper/core/amount.ts";
import { min } from "../../keeper/core/bigints.ts";
import { type Problem, problem, Refusal } from "../problem.ts";
import { type Asset, findAsset } from "./bonus.ts";
import { senderOf } from "./connection.ts";
import { findHolding, readAccount } from "./node.ts";
import type { Registry } from "./registry.ts";
import { planGroup } from "./sending.ts";
import * as transactions from "./transactions.ts";
import { readUpkeep, type UpkeepBox } from "./upkeeps.ts";
import { algo } from "./words.ts";

/** `force` cancels although bonus units would be lost. */
export async function planCancel(registry: Registry, id: bigint, { force = false } = {}) {
  const { box, callArgs } = await readUpkeep(registry, id);
  if (box.creator !== senderOf(registry))
    throw new Refusal("NotCreator", `only its creator, ${box.creator}, can cancel upkeep ${id}`);
  const deposit = transactions.boxDeposit(callArgs);
  const { loss, ...bonus } = await bonusRefund(registry, box);
  if (loss && !force) throw new Refusal(loss.code, loss.message, loss.details);
  const refund = box.balance + deposit;
  await checkSolvent(registry, refund, deposit);
  const held = box.assetBalance > 0n ? { asset: box.feeAsset, isRefunded: bonus.units > 0n } : undefined;
  const plan = await planGroup(
    registry,
    (payer) => transactions.cancel({ ...payer, registry: registry.id }, id, held),
    { warnings: [loss && problem("BonusForfeited", loss.message)] },
  );
  return { refund, escrow: box.balance, bonusRefund: bonus, ...plan };
}

/** The registry cancels whether or not it can send the bonuses back, and keeps what it cannot. */
async function bonusRefund(
  registry: Registry,
  { feeAsset: id, assetBalance }: UpkeepBox,
): Promise<{ units: bigint; asset?: Asset; loss?: Problem }> {
  if (assetBalance === 0n) return { units: 0n };
  const [asset, own, registrys] = await Promise.all([
    findAsset(registry, id),
    findHolding(registry.algod, senderOf(registry), id),
    findHolding(registry.algod, registry.address, id),
  ]);
  const units =
    own && registrys && !own.isFrozen && !registrys.isFrozen ? min(assetBalance, registrys.amount) : 0n;
  // If the asset has been destroyed, there are no bonuses left to lose.
  if (!asset || units === assetBalance) return { units, asset };
  const lost = `${formatAmount(assetBalance - units, asset)} would be lost for good`;
  if (!own)
    return {
      units,
      asset,
      loss: problem("BonusNeedsOptIn", `${lost}: the creator has not opted in`, { id }),
    };
  const cause = own.isFrozen || registrys?.isFrozen ? "frozen it" : "clawed it back from the registry";
  return { units, asset, loss: problem("BonusLost", `${lost}: its issuer has ${cause}`) };
}

async function checkSolvent({ algod, address }: Registry, refund: bigint, deposit: bigint): Promise<void> {
  const { amount, minBalance } = await readAccount(algod, address);
  const [left, locked] = [amount - refund, minBalance - deposit];
  // An account that holds nothing else may be emptied.
  if (left >= locked || (left === 0n && locked === transactions.ACCOUNT_DEPOSIT)) return;
  throw new Refusal(
    "RegistryShort",
    `the registry's account is ${algo(locked - left)} short of paying this refund`,
  );
}
