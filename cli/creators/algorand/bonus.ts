import type { Transaction } from "algosdk";
import * as client from "../../../keeper/chains/algorand/registry/client.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import type { Row } from "../proposal.ts";
import { type Asset, algo, type Registry, type Signer } from "./session.ts";

export interface BonusFunding {
  rows: Row[];
  build(payer: client.Payer, id: bigint): Transaction[];
}

/** Escrows units of an asset. The registry is opted in only if need be, because that deposit is never refunded. */
export async function fundBonus(
  session: Registry & Signer,
  asset: Asset,
  units: bigint,
): Promise<BonusFunding> {
  const { node, sender } = session;
  const [own, registrys] = await Promise.all([
    node.holding(sender, asset.id),
    node.holding(session.address, asset.id),
  ]);
  if (!own || own.units < units) {
    throw new BadInput(
      `${sender} holds ${formatAmount(own?.units ?? 0n, asset)}, and this takes ${formatAmount(units, asset)}. Get more, or escrow less`,
    );
  }
  if (own.isFrozen || registrys?.isFrozen) {
    throw new BadInput(
      `asset ${asset.id} is frozen for ${own.isFrozen ? sender : "the registry"}. Ask its issuer to unfreeze it`,
    );
  }
  return {
    rows: [
      ["Bonus escrow", `${formatAmount(units, asset)} added`],
      [
        "Asset deposit",
        !registrys &&
          `${algo(client.ACCOUNT_DEPOSIT)}, so that the registry can hold the asset. Never refunded`,
      ],
    ],
    build(payer, id) {
      const caller = { ...payer, registry: session.id };
      return [
        ...(registrys ? [] : client.optInRegistry(caller, id, asset.id)),
        ...client.topUpAsset(caller, id, asset.id, units),
      ];
    },
  };
}
