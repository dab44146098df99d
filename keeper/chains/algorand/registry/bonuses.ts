import { messageOf } from "../../../core/errors.ts";
import type { Coin } from "../../../core/settings.ts";
import { DAY_MS } from "../../../core/time.ts";
import { inParallel } from "../../parallel.ts";
import type { Registry } from "./registry.ts";
import { hasHead } from "./table.ts";
import type { Upkeep } from "./upkeep.ts";

/** Anyone can name an asset, so the lookups are limited. */
const ASSETS_PER_SCAN = 3;
const MAX_ASSETS = 100;
/** The fee of the transfer that pays a bonus, in µALGO. */
const BONUS_SURCHARGE = 1_000;

export interface KnownAsset {
  coin: Coin;
  checkedAtMs: number;
}

/** An asset that has not been looked up is shown in its base units. */
export function coinOfAsset(registry: Registry, asset: bigint): Coin {
  return knownAssets(registry).get(asset)?.coin ?? { symbol: `units of asset ${asset}`, decimals: 0 };
}

/** Learns the decimals of bonus assets, and logs once a day the worth of those that the keeper cannot receive. */
export async function reviewBonuses(registry: Registry): Promise<void> {
  const { table, context } = registry;
  const known = knownAssets(registry);
  const paying = new Map<bigint, Upkeep[]>();
  for (const row of table.rows()) {
    if (!hasHead(row) || row.upkeep.feeAsset === 0n) continue;
    const { feeAsset } = row.upkeep;
    if (paying.size < MAX_ASSETS && !paying.has(feeAsset)) paying.set(feeAsset, []);
    if (row.upkeep.hasFundedBonus) paying.get(feeAsset)?.push(row.upkeep);
  }
  for (const asset of known.keys()) if (!paying.has(asset)) known.delete(asset);

  const isStale = (asset: bigint) => context.clock.nowMs() - (known.get(asset)?.checkedAtMs ?? 0) >= DAY_MS;
  const stale = [...paying].filter(([asset]) => isStale(asset)).slice(0, ASSETS_PER_SCAN);
  const { errors } = await inParallel(stale, ([asset, upkeeps]) => review(registry, asset, upkeeps));
  if (errors.length > 0) context.log("bonus_check_failed", { reason: context.clean(messageOf(errors[0])) });
}

async function review(registry: Registry, asset: bigint, upkeeps: Upkeep[]): Promise<void> {
  const { algod, context, address, config } = registry;
  // The asset is marked first, so that a lookup that fails is not made again at every scan.
  const known = { coin: coinOfAsset(registry, asset), checkedAtMs: context.clock.nowMs() };
  knownAssets(registry).set(asset, known);
  const params = await algod.asset(asset);
  known.coin = {
    symbol: context.clean(params?.["unit-name"] ?? "") || `asset ${asset}`,
    decimals: params?.decimals ?? 0,
  };
  if (config.key && address && upkeeps.length > 0 && !(await algod.holds(address, asset))) {
    const runsPerDay = (upkeep: Upkeep) => DAY_MS / (upkeep.intervalRounds * algod.rounds.roundMs);
    const units = upkeeps.reduce((total, upkeep) => total + runsPerDay(upkeep) * Number(upkeep.assetFee), 0);
    const surcharge = upkeeps.reduce((total, upkeep) => total + runsPerDay(upkeep) * BONUS_SURCHARGE, 0);
    context.log("bonus_forgone", {
      asset_id: asset,
      upkeeps: upkeeps.length,
      units_per_day: Math.round(units),
      surcharge_per_day: Math.round(surcharge),
      break_even_micro_algo_per_unit: surcharge / units,
    });
  }
}

function knownAssets({ context, scope }: Registry): Map<bigint, KnownAsset> {
  return context.state("arcron assets", () => new Map(), scope);
}
