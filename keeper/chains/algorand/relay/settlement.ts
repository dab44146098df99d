import type { Receipt } from "../../../core/ports/sender.ts";
import type { Settlement } from "../../../core/ports/source.ts";
import type { Occurrence } from "../../../core/ports/work.ts";
import { upkeepBefore } from "../registry/execution.ts";
import type { ExecutionDetail, Registry } from "../registry/registry.ts";
import type { ReceiptData } from "../types.ts";

/**
 * Books a group of relay calls that landed before their due round, and so did nothing. Returns undefined if they
 * landed in time. The upkeeps stay due, so the same pass sends each a plain `execute`.
 */
export function settleIfIdle(
  { context }: Registry,
  occurrences: Occurrence<ExecutionDetail>[],
  { height, txId, data }: Receipt<ReceiptData>,
): Settlement | undefined {
  const upkeeps = occurrences.map(upkeepBefore);
  if (upkeeps.some(({ nextRound }) => height >= nextRound)) return undefined;
  for (const [index, { id, target, nextRound }] of upkeeps.entries()) {
    context.log("relay_lost", {
      round: height,
      upkeep_id: id,
      target_app: target,
      due_round: nextRound,
      fee_paid: data.fees[index],
      tx_id: data.txIds[index],
    });
  }
  const reason = `the relay's call landed in round ${height}, before its due round, and did nothing`;
  const loss = { kind: "reverted", cause: "keeper", reason, txId } as const;
  return { ran: [], earned: 0n, lateMs: 0, loss, failedAttempts: [] };
}
