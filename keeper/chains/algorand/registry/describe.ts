import { formatDuration } from "../../../core/duration.ts";
import type { TaskDetails, TaskSummary } from "../../../core/ports/source.ts";
import { coinOfAsset } from "./bonuses.ts";
import type { Registry } from "./registry.ts";
import { hasHead, type Row } from "./table.ts";
import { CATCH_UP, type Upkeep } from "./upkeep.ts";

/** An upkeep that could run is stalled once it is more than this many intervals late. */
const OVERDUE_INTERVALS = 2;

export function summaryOf({ algod }: Registry, row: Row): TaskSummary {
  const { upkeep } = row;
  const id = String(upkeep.id);
  if (!hasHead(row)) return { id, standing: "failing", ranBefore: false };
  const { height, roundMs } = algod.rounds;
  const runwayMs = Math.round(Number(upkeep.balance / upkeep.fee) * upkeep.intervalRounds * roundMs);
  return { id, standing: standingOf(upkeep, height), ranBefore: upkeep.timesExecuted > 0, runwayMs };
}

export function detailsOf(registry: Registry, row: Row): TaskDetails {
  if (!hasHead(row)) {
    return {
      target: "unknown",
      schedule: "unknown",
      note: "its box cannot be decoded",
      amounts: {},
      facts: {},
    };
  }
  const { upkeep } = row;
  const { coin } = registry.config;
  const { height, roundMs } = registry.algod.rounds;
  const amounts: TaskDetails["amounts"] = {
    balance: { value: upkeep.balance, coin },
    fee: { value: upkeep.fee, coin },
    effective_fee: { value: upkeep.feeAt(height), coin },
  };
  if (upkeep.feeCap > 0n) amounts.fee_cap = { value: upkeep.feeCap, coin };
  if (upkeep.feeAsset > 0n) {
    const asset = coinOfAsset(registry, upkeep.feeAsset);
    amounts.bonus = { value: upkeep.assetFee, coin: asset };
    amounts.bonus_balance = { value: upkeep.assetBalance, coin: asset };
  }
  return {
    target: String(upkeep.target),
    schedule: `Every ${upkeep.intervalRounds} rounds (about ${formatDuration(upkeep.intervalRounds * roundMs)})`,
    owner: upkeep.creator,
    due: { height: upkeep.nextRound },
    note: upkeep.isStarved ? "its escrow cannot pay for one run" : undefined,
    amounts,
    facts: {
      policy: upkeep.policy === CATCH_UP ? "CATCH_UP" : "SKIP_AHEAD",
      interval_rounds: upkeep.intervalRounds,
      times_executed: upkeep.timesExecuted,
      last_serviced_round: upkeep.lastServicedRound,
      ...(upkeep.feeAsset > 0n && { bonus_asset: String(upkeep.feeAsset) }),
    },
  };
}

function standingOf(upkeep: Upkeep, height: number): TaskSummary["standing"] {
  if (upkeep.isStarved) return "starved";
  if (height - upkeep.nextRound > OVERDUE_INTERVALS * upkeep.intervalRounds) return "overdue";
  return height + 1 >= upkeep.nextRound ? "due" : "waiting";
}
