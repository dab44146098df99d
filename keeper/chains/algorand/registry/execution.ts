import { Buffer } from "node:buffer";
import { encodeUint64 } from "algosdk";
import { formatAmount } from "../../../core/amount.ts";
import type { Receipt } from "../../../core/ports/sender.ts";
import type { Settlement } from "../../../core/ports/source.ts";
import type { Occurrence, Work } from "../../../core/ports/work.ts";
import { payout, returnValue } from "../effects.ts";
import { MAX_GROUP_SIZE } from "../transactions.ts";
import type { Call, Effects, ReceiptData, References } from "../types.ts";
import { EXECUTE_SELECTOR, type ExecutionDetail, type Registry } from "./registry.ts";
import { MARK, mayShareGroup, type Row } from "./table.ts";
import { boxName, Upkeep } from "./upkeep.ts";

/** The call that runs an upkeep, once for each occurrence that is due in the next round and paid for. */
export function executionOf({ appId, algod }: Registry, row: Row): Work<Call> | undefined {
  const { upkeep } = row;
  const { height } = algod.rounds;
  const runs: Upkeep[] = [];
  const isRunnable = ({ nextRound, isStarved }: Upkeep) => nextRound <= height + 1 && !isStarved;
  for (
    let next = upkeep;
    isRunnable(next) && runs.length < MAX_GROUP_SIZE;
    next = next.executedAt(height + 2)
  ) {
    runs.push(next);
  }
  if (runs.length === 0) return undefined;

  const { id } = upkeep;
  const references = referencesOf(appId, upkeep);
  return {
    occurrences: runs.map((run) => occurrenceOf(run)),
    call: {
      bodies: [{ type: "call", appId, appArgs: [EXECUTE_SELECTOR, encodeUint64(id)], references }],
      leases: runs.map(({ nextRound }) => `edgekeeper upkeep ${appId} ${id} ${nextRound}`),
      fromRound: upkeep.nextRound,
      execution: {
        pays: runs.map((run) => run.feeAt(height + 2)),
        mayShareGroup: mayShareGroup(row),
        // A rival may have run an upkeep that is already late, and a simulation finds that out more cheaply.
        isKnownPlain: (row.marks & MARK.plain) !== 0 && mayShareGroup(row) && upkeep.nextRound === height + 1,
      },
    },
  };
}

/** What `execute` itself needs. */
export function referencesOf(registry: bigint, { id, target, hasFundedBonus, feeAsset }: Upkeep): References {
  return {
    accounts: [],
    // Naming the registry as its own foreign app would only waste a reference.
    apps: target === registry || target === 0n ? [] : [target],
    assets: hasFundedBonus ? [feeAsset] : [],
    boxes: [{ app: registry, name: boxName(id) }],
  };
}

export function occurrenceOf(
  { id, nextRound, head }: Upkeep,
  route?: Pick<ExecutionDetail, "isRelayed">,
): Occurrence<ExecutionDetail> {
  return { task: String(id), key: String(nextRound), detail: { head: new Uint8Array(head), ...route } };
}

/** The upkeep as it was when the occurrence was prepared. */
export function upkeepBefore({ task, detail }: Occurrence<ExecutionDetail>): Upkeep {
  return new Upkeep(BigInt(task), Buffer.from(detail.head));
}

/** Applies our own executions to the table, which saves reading their boxes. */
export function settleExecutions(
  { table, context, config, algod, address }: Registry,
  occurrences: Occurrence<ExecutionDetail>[],
  { height, data }: Receipt<ReceiptData>,
): Settlement {
  const settlement: Settlement = {
    ran: occurrences.map((occurrence) => occurrence.task),
    earned: 0n,
    lateMs: 0,
    failedAttempts: [],
  };
  const latest = new Map<string, Upkeep>();
  for (const [index, occurrence] of occurrences.entries()) {
    const before = latest.get(occurrence.task) ?? upkeepBefore(occurrence);
    const { isRelayed } = occurrence.detail;
    const effects = isRelayed ? data.effects[index]?.inners[0] : data.effects[index];
    const seen = effects && outcomeOf(effects);
    const after = before.executedAt(height, seen);
    latest.set(occurrence.task, after);

    const [txId, feePaid = 0n] = [data.txIds[index], data.fees[index]];
    const collected = seen?.fee ?? before.feeAt(height);
    settlement.earned += collected;
    settlement.lateMs = Math.max(
      settlement.lateMs,
      Math.round((height - before.nextRound) * algod.rounds.roundMs),
    );
    context.log("executed", {
      round: height,
      upkeep_id: before.id,
      target_app: before.target,
      due_round: before.nextRound,
      fee_collected: collected,
      base_fee: before.fee,
      fee_paid: feePaid,
      net: collected - feePaid,
      bonus: seen?.bonus || undefined,
      escrow_remaining: after.balance,
      next_due_round: after.nextRound,
      relayed: isRelayed,
      tx_id: txId,
    });
    const text = `Upkeep ${occurrence.task} was executed by this keeper, ${address}, in round ${height}, for ${formatAmount(collected, config.coin)}.`;
    context.announce({ kind: "executed", task: occurrence.task, text, txId });
  }

  for (const upkeep of latest.values()) {
    const row = table.get(upkeep.id);
    const isBehind = row && row.upkeep.timesExecuted < upkeep.timesExecuted;
    if (isBehind) table.put({ upkeep, marks: row.marks & MARK.aloneAlways });
  }
  return settlement;
}

function outcomeOf(effects: Effects): { fee: bigint; bonus: bigint; nextRound: number } | undefined {
  const returned = returnValue(effects);
  return returned?.length === 8
    ? { ...payout(effects), nextRound: Number(returned.readBigUInt64BE()) }
    : undefined;
}
