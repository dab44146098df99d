import { CATCH_UP } from "../../keeper/chains/algorand/registry/upkeep.ts";
import { inParallel } from "../../keeper/chains/parallel.ts";
import type { Diagnosis, Problem } from "../problem.ts";
import { type Asset, findAsset } from "./bonus.ts";
import { measureRoundMs } from "./connection.ts";
import { diagnose, diagnoseAbsent, diagnoseClosely, diagnoseDue } from "./diagnosis.ts";
import { findHolding } from "./node.ts";
import type { Registry } from "./registry.ts";
import { findUpkeep, readBoxes, type UpkeepBox } from "./upkeeps.ts";

/** Each simulation takes a few requests, and the node may have a quota. Further upkeeps are listed as due. */
const MAX_SIMULATED = 25;

/** Amounts are in µALGO, except the bonus, which is in its asset's base units. */
export interface Upkeep {
  id: bigint;
  creator: string;
  target: bigint;
  intervalRounds: number;
  nextRound: number;
  lastServicedRound: number;
  timesExecuted: number;
  /** Whether missed runs are replayed, and not skipped. */
  catchUp: boolean;
  fee: bigint;
  /** 0 for a fee that never climbs. */
  feeCap: bigint;
  escrow: bigint;
  bonus?: { asset: bigint; units: bigint; escrow: bigint };
}

export interface UpkeepDetail extends Upkeep {
  /** The selector, then the arguments. */
  callArgs: Uint8Array[];
  /** Undefined if there is no bonus, or its asset has been destroyed. */
  bonusAsset?: Asset & {
    /** Whether its issuer has frozen it, or clawed it back from the registry. */ isBlocked: boolean;
  };
}

export interface UpkeepReport {
  /** Undefined if the registry does not hold the upkeep. The diagnosis then says what became of it. */
  upkeep?: UpkeepDetail;
  diagnosis: Diagnosis;
  round: number;
  roundMs: number;
}

export async function listUpkeeps(
  registry: Registry,
  { creator }: { creator?: string } = {},
): Promise<{ upkeeps: (Upkeep & { diagnosis: Diagnosis })[]; round: number; warnings: Problem[] }> {
  const { round } = registry.params;
  const { boxes, warnings } = await readBoxes(registry);
  const wanted = boxes.filter((box) => !creator || box.creator === creator);
  const due = wanted.filter((box) => diagnose(box, round).state === "due").slice(0, MAX_SIMULATED);
  const { results } = await inParallel(due, (box) => diagnoseDue(registry, box));
  const upkeeps = wanted.map((box) => ({
    ...upkeepOf(box),
    diagnosis: results.get(box) ?? diagnose(box, round),
  }));
  return { upkeeps, round, warnings };
}

export async function inspectUpkeep(registry: Registry, id: bigint): Promise<UpkeepReport> {
  const { round } = registry.params;
  const [stored, roundMs] = await Promise.all([findUpkeep(registry, id), measureRoundMs(registry)]);
  if (!stored) return { diagnosis: diagnoseAbsent(registry, id), round, roundMs };
  const { box, callArgs } = stored;
  const [diagnosis, bonusAsset] = await Promise.all([
    diagnoseClosely(registry, stored),
    findBonusAsset(registry, box),
  ]);
  return { upkeep: { ...upkeepOf(box), callArgs, bonusAsset }, diagnosis, round, roundMs };
}

async function findBonusAsset(registry: Registry, { feeAsset, assetFee }: UpkeepBox) {
  if (feeAsset === 0n) return undefined;
  const [asset, held] = await Promise.all([
    findAsset(registry, feeAsset),
    findHolding(registry.algod, registry.address, feeAsset),
  ]);
  return asset && { ...asset, isBlocked: !held || held.isFrozen || held.amount < assetFee };
}

function upkeepOf(box: UpkeepBox): Upkeep {
  const { id, creator, target, intervalRounds, nextRound, lastServicedRound, timesExecuted, fee, feeCap } =
    box;
  return {
    ...{ id, creator, target, intervalRounds, nextRound, lastServicedRound, timesExecuted, fee, feeCap },
    catchUp: box.policy === CATCH_UP,
    escrow: box.balance,
    bonus:
      box.feeAsset > 0n ? { asset: box.feeAsset, units: box.assetFee, escrow: box.assetBalance } : undefined,
  };
}
