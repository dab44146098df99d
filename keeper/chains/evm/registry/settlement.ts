import { max, sum } from "../../../core/bigints.ts";
import type { Receipt } from "../../../core/ports/sender.ts";
import type { Settlement } from "../../../core/ports/source.ts";
import type { FailedAttempt, Failure } from "../../../core/ports/work.ts";
import { blockMsOf } from "../cadence.ts";
import { revertReason } from "../revert-reason.ts";
import type { ReceiptData } from "../types.ts";
import { CYCLE, type Detail, type RegistryContext, type RegistryOccurrence } from "./context.ts";
import { outcomeInWords } from "./enums.ts";
import { eventsIn } from "./logs.ts";
import { chargeForSkips, repay } from "./losses.ts";

type Run = RegistryOccurrence & { detail: Extract<Detail, { kind: "run" }> };

const MAINTENANCE_BY_EVENT = [
  ["AutomationCycleEvent", "ended the cycle"],
  ["PredicateMarkedBroken", "marked its predicate as broken"],
  ["PredicateRecovered", "cleared the mark on its predicate"],
  ["TaskRemovedBySystem", "removed the task"],
] as const;

/** Settles a transaction that succeeded, from its events. It is one entry in the history, whatever it held. */
export function settle(
  registry: RegistryContext,
  occurrences: RegistryOccurrence[],
  receipt: Receipt<ReceiptData>,
): Settlement {
  const runs = occurrences.filter((occurrence): occurrence is Run => occurrence.detail.kind === "run");
  return runs.length > 0
    ? settleRuns(registry, runs, receipt)
    : settleMaintenance(registry, occurrences, receipt);
}

function settleMaintenance(
  registry: RegistryContext,
  occurrences: RegistryOccurrence[],
  receipt: Receipt<ReceiptData>,
): Settlement {
  const { txId, height, fee, data } = receipt;
  const [{ task, key } = { task: CYCLE, key: "" }] = occurrences;
  const fields = { task, chore: key, block: height, fee, tx_id: txId };
  const settlement = { earned: 0n, lateMs: 0, failedAttempts: [] };
  const chore = maintenanceDone(registry, key, data.logs);
  countRepair(registry, task);
  if (!chore) {
    registry.context.log("race_lost", fields);
    return {
      ...settlement,
      ran: [],
      loss: { kind: "reverted", cause: "race", reason: "nothing was left to do", txId },
    };
  }
  const reward = sum(eventsIn(registry, data.logs, "KeeperRewarded").map(({ args }) => args.amount));
  registry.context.log("chore_done", { ...fields, reward });
  return { ...settlement, ran: [task], chore };
}

/** What the call did, in words. Undefined if it did nothing, as when a rival had already ended the cycle. */
function maintenanceDone(
  registry: RegistryContext,
  key: string,
  logs: ReceiptData["logs"],
): string | undefined {
  if (key.startsWith("process")) return "took tasks through the transition between cycles";
  return MAINTENANCE_BY_EVENT.find(([event]) => eventsIn(registry, logs, event).length > 0)?.[1];
}

export function countRepair({ table }: RegistryContext, task: string): void {
  const notes = table.rows.get(task)?.notes;
  if (!notes) return;
  notes.repairs = { count: (notes.repairs?.count ?? 0) + 1, atMs: table.chainNowMs() };
  table.save();
}

function settleRuns(
  registry: RegistryContext,
  occurrences: Run[],
  receipt: Receipt<ReceiptData>,
): Settlement {
  const { txId, height, fee, data } = receipt;
  const executed = eventsIn(registry, data.logs, "TaskExecuted").map(({ args }) => args);
  for (const { taskIndex, owner, gasUsed, payment } of executed) {
    const row = registry.table.rows.get(`${taskIndex}`);
    if (row) row.notes.lastPayment = `${payment}`;
    repay(registry, `${taskIndex}`, owner, max(0n, payment - gasUsed * data.gasPrice));
  }
  logFailures(registry, receipt);
  registry.table.save();

  const ran = executed.map(({ taskIndex }) => `${taskIndex}`);
  const earned = sum(executed.map(({ payment }) => payment));
  if (ran.length > 0)
    registry.context.log("executed", { tasks: ran, block: height, earned, fee, tx_id: txId });
  const unbilledGas = max(0n, data.gasUsed - sum(executed.map(({ gasUsed }) => gasUsed)));
  const { failedAttempts, loss } = settleSkips(registry, occurrences, receipt, unbilledGas * data.gasPrice);
  const blockMs = blockMsOf(registry.reader.heads.last());
  const lateMs = Math.max(
    0,
    ...occurrences.map(({ detail }) => detail.lateMs + (height - detail.height) * blockMs),
  );
  return { ran, earned, lateMs: ran.length > 0 ? lateMs : 0, failedAttempts, loss };
}

function logFailures(registry: RegistryContext, { txId, data }: Receipt<ReceiptData>): void {
  for (const { args } of eventsIn(registry, data.logs, "TaskFailed")) {
    const task = `${args.taskIndex}`;
    const reason = registry.context.clean(revertReason(args.reason));
    const row = registry.table.rows.get(task);
    if (row) row.notes.revertReason = reason;
    registry.context.log("execute_failed", { task, reason, failures: args.failures, tx_id: txId });
  }
}

/** A skipped task is a lost race if a rival had run it. Otherwise it may be somebody's doing. */
function settleSkips(
  registry: RegistryContext,
  occurrences: Run[],
  { txId, height, data }: Receipt<ReceiptData>,
  wasted: bigint,
): { failedAttempts: FailedAttempt[]; loss?: Failure } {
  const details = new Map(occurrences.map(({ task, detail }) => [task, detail]));
  const skips = eventsIn(registry, data.logs, "TaskSkipped").flatMap(({ args }) => {
    const task = `${args.taskIndex}`;
    const detail = details.get(task);
    return detail
      ? [{ task, ...args, owner: detail.owner, isRace: args.lastRunBlock > detail.lastRunBlock }]
      : [];
  });
  const raced = skips.filter(({ isRace }) => isRace).map(({ task }) => task);
  if (raced.length > 0) registry.context.log("race_lost", { tasks: raced, block: height, tx_id: txId });

  const unraced = skips.filter(({ isRace }) => !isRace);
  const failedAttempts = chargeForSkips(registry, unraced, wasted, { txId, height });

  const [first] = skips;
  if (!first) return { failedAttempts };
  const reason = raced.length > 0 ? "another keeper came first" : outcomeInWords(first.outcome);
  return {
    failedAttempts,
    loss: { kind: "reverted", cause: raced.length > 0 ? "race" : "keeper", reason, txId },
  };
}
