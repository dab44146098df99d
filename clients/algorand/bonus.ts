// The asset that an upkeep may pay its keepers on top of the fee.
import type { Transaction } from "algosdk";
import { formatAmount, parseDecimal } from "../../keeper/core/amount.ts";
import { MAX_UINT64 } from "../../keeper/core/bigints.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { type ProblemCode, Refusal } from "../problem.ts";
import { type Connection, type ConnectOptions, connect, senderOf } from "./connection.ts";
import { findHolding, ifFound } from "./node.ts";
import type { Registry } from "./registry.ts";
import { planGroup } from "./sending.ts";
import * as transactions from "./transactions.ts";

export interface Asset {
  id: bigint;
  decimals: number;
  /** Its unit's name and its id, since anyone can give an asset any name. */
  symbol: string;
}

/** An amount of an asset: a bigint of base units, or whole units as a wallet shows them, such as "0.25". */
export type Units = bigint | string;

export interface BonusFunding {
  units: bigint;
  /** The µALGO that let the registry hold the asset, or 0 if it already does. They are never refunded. */
  assetDeposit: bigint;
}

export async function findAsset({ algod }: Connection, id: bigint): Promise<Asset | undefined> {
  const asset = (await ifFound(algod.getAssetByID(id).do()))?.params;
  return asset && { id, decimals: asset.decimals, symbol: `${asset.unitName || "units"} (asset ${id})` };
}

export async function readAsset(connection: Connection, id: bigint): Promise<Asset> {
  const asset = await findAsset(connection, id);
  if (asset) return asset;
  throw new Refusal(
    "NoSuchAsset",
    `asset ${id} does not exist on ${connection.params.genesisId}. Check its id`,
  );
}

export function baseUnitsOf(given: Units, { decimals }: Asset, code: ProblemCode): bigint {
  let units: bigint;
  try {
    units = typeof given === "string" ? parseDecimal(given.trim(), decimals) : given;
  } catch (error) {
    throw new Refusal(code, messageOf(error));
  }
  if (units <= 0n) throw new Refusal(code, "give more than 0");
  if (units > MAX_UINT64) throw new Refusal(code, "that amount is more than the chain can count. Give less");
  return units;
}

/** Escrows units of an asset. The registry is opted in only if need be, because that deposit is never refunded. */
export async function fundBonus(registry: Registry, asset: Asset, units: bigint) {
  const sender = senderOf(registry);
  const [own, registrys] = await Promise.all([
    findHolding(registry.algod, sender, asset.id),
    findHolding(registry.algod, registry.address, asset.id),
  ]);
  if (!own || own.amount < units) {
    throw new Refusal(
      "TooFewUnits",
      `${sender} holds ${formatAmount(own?.amount ?? 0n, asset)}, and this takes ${formatAmount(units, asset)}. Get more, or escrow less`,
    );
  }
  if (own.isFrozen || registrys?.isFrozen) {
    throw new Refusal(
      "AssetFrozen",
      `asset ${asset.id} is frozen for ${own.isFrozen ? sender : "the registry"}. Ask its issuer to unfreeze it`,
    );
  }
  const funding: BonusFunding = { units, assetDeposit: registrys ? 0n : transactions.ACCOUNT_DEPOSIT };
  return {
    funding,
    build(payer: transactions.Payer, id: bigint): Transaction[] {
      const caller = { ...payer, registry: registry.id };
      return [
        ...(registrys ? [] : transactions.optInRegistry(caller, id, asset.id)),
        ...transactions.topUpAsset(caller, id, asset.id, units),
      ];
    },
  };
}

/** Lets the sender receive an asset, as a keeper's bonus or a creator's refund. Undefined if it already can. */
export async function planOptIn(options: ConnectOptions & { asset: bigint | number }) {
  const connection = await connect(options);
  const asset = await readAsset(connection, BigInt(options.asset));
  if (await findHolding(connection.algod, senderOf(connection), asset.id)) return undefined;
  const locks = transactions.ACCOUNT_DEPOSIT;
  const plan = await planGroup(connection, (payer) => transactions.optIn(payer, asset.id), { locks });
  return { asset, locks, feePerBonus: connection.params.minFee, ...plan };
}
