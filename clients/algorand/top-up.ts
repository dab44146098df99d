import { CATCH_UP } from "../../keeper/chains/algorand/registry/upkeep.ts";
import { min } from "../../keeper/core/bigints.ts";
import { type Problem, problem, Refusal } from "../problem.ts";
import { counted } from "../words.ts";
import { baseUnitsOf, fundBonus, readAsset, type Units } from "./bonus.ts";
import { measureRoundMs, senderOf } from "./connection.ts";
import type { Registry } from "./registry.ts";
import { planGroup } from "./sending.ts";
import * as transactions from "./transactions.ts";
import { readUpkeep, type UpkeepBox } from "./upkeeps.ts";
import { algo } from "./words.ts";

export interface TopUp {
  /** In µALGO. */
  amount?: bigint;
  /** More of the upkeep's bonus asset. */
  bonus?: Units;
}

export async function planTopUp(registry: Registry, id: bigint, { amount = 0n, bonus: units }: TopUp) {
  if (amount <= 0n && units === undefined)
    throw new Refusal("NothingToDo", "give an amount above 0, a bonus, or both");
  const [{ box }, roundMs] = await Promise.all([readUpkeep(registry, id), measureRoundMs(registry)]);
  const bonus = units === undefined ? undefined : await moreBonus(registry, box, units);
  const escrow = box.balance + amount;
  const runwayRuns = escrow / box.fee;
  const warnings = [
    box.creator !== senderOf(registry) &&
      problem("OthersUpkeep", `this upkeep is ${box.creator}'s, who can cancel it and keep what you add`),
    backlogWarning(box, registry.params.round, runwayRuns),
  ];
  const plan = await planGroup(
    registry,
    (payer) => [
      ...(amount > 0n ? transactions.topUp({ ...payer, registry: registry.id }, id, amount) : []),
      ...(bonus?.build(payer, id) ?? []),
    ],
    { warnings },
  );
  return {
    ...{ escrow, runwayRuns, intervalRounds: box.intervalRounds, roundMs },
    bonus: bonus && { asset: bonus.asset, funding: bonus.funding },
    ...plan,
  };
}

async function moreBonus(registry: Registry, { id, feeAsset }: UpkeepBox, units: Units) {
  if (feeAsset === 0n)
    throw new Refusal("NoBonus", `upkeep ${id} pays no bonus, and its terms cannot change`);
  const asset = await readAsset(registry, feeAsset);
  return { asset, ...(await fundBonus(registry, asset, baseUnitsOf(units, asset, "InvalidBonus"))) };
}

function backlogWarning(box: UpkeepBox, round: number, runs: bigint): Problem | undefined {
  const missed = Math.floor((round - box.nextRound) / box.intervalRounds);
  if (box.policy !== CATCH_UP || missed <= 0) return undefined;
  return problem(
    "Backlog",
    `it has missed ${counted(missed, "run")}, and replaying them will spend ${algo(min(BigInt(missed), runs) * box.fee)} at once. To skip them, cancel it and register again`,
  );
}
