// What has happened in the registry, as events to announce. It is found by comparing two views, so it
// needs no range of logs, which public nodes limit.
import { formatAmount } from "../../../core/amount.ts";
import { NodeFault } from "../../../core/errors.ts";
import { getLogs } from "../node/queries.ts";
import { revertReason } from "../revert-reason.ts";
import type { RegistryContext } from "./context.ts";
import { scheduleInWords } from "./describe.ts";
import { TaskState } from "./enums.ts";
import { eventsIn, topicsOf } from "./logs.ts";
import type { Row } from "./table.ts";
import { toMs, type View } from "./view.ts";

/** The most blocks whose logs one scan reads. The runs in older ones are announced by a later scan. */
const MAX_BLOCKS = 50;

export function announceArrivals({ context }: RegistryContext, rows: Row[]): void {
  for (const row of rows) {
    const text = `Task ${row.id} was registered by ${row.owner}, to call ${row.target}. ${scheduleInWords(row)}.`;
    context.announce({ kind: "registered", task: row.id, text });
  }
}

export function announceStrangers({ context, config }: RegistryContext, rows: Row[]): void {
  const ours = new Set(config.ours.map((address) => address.toLowerCase()));
  for (const { id, owner } of rows) {
    if (ours.size === 0 || ours.has(owner.toLowerCase())) continue;
    context.announce({ kind: "stranger", task: id, text: `Task ${id} belongs to a stranger, ${owner}.` });
  }
}

export function announceDepartures({ context }: RegistryContext, rows: Row[], view: View): void {
  for (const { id, expiryMs, notes } of rows) {
    if (notes.told?.cancelled) continue;
    const hasExpired = expiryMs > 0 && expiryMs <= toMs(view.time);
    const how = hasExpired ? "has expired" : "was cancelled, stopped or dropped";
    context.announce({ kind: "cancelled", task: id, text: `Task ${id} ${how}, and has left the registry.` });
  }
}

/** Announces cancellations and each task's latest run, once a scan, since a task may run in every block. */
export async function announceChanges(registry: RegistryContext): Promise<void> {
  const rows = [...registry.table.rows.values()];
  for (const { id, state, notes } of rows) {
    if (state !== TaskState.CANCELLED || !notes.told || notes.told.cancelled) continue;
    notes.told.cancelled = true;
    const text = `Task ${id} was cancelled. It runs until its cycle ends.`;
    registry.context.announce({ kind: "cancelled", task: id, text });
  }
  // A reorg or a lagging node can show an earlier run as a task's last, and that is no news.
  for (const { lastRunBlock, notes } of rows) {
    if (notes.told) notes.told.lastRunBlock = Math.min(notes.told.lastRunBlock, lastRunBlock);
  }
  const ran = rows.filter((row) => row.lastRunBlock !== row.notes.told?.lastRunBlock);
  const places = Math.min(
    MAX_BLOCKS,
    registry.reader.node.callsLeft(registry.context.budget.keptBy("details of rivals' runs")),
  );
  const blocks = [...Map.groupBy(ran, (row) => row.lastRunBlock)].slice(0, places);
  const logs = await logsOfRuns(
    registry,
    blocks.map(([block]) => block),
  );
  for (const [index, [, rowsOfBlock]] of blocks.entries())
    announceRuns(registry, rowsOfBlock, logs[index] ?? []);
  registry.table.save();
}

/** If the node will not serve logs, runs are announced without their details, and the scan goes on. */
async function logsOfRuns({ address, reader }: RegistryContext, blocks: number[]) {
  // A registry that records its parent chain's block numbers does not say where its logs are.
  if (reader.traits.parentBlockNumbers) return [];
  const topics = [topicsOf("TaskExecuted", "TaskFailed")];
  const queries = blocks.map((block) => ({
    ...getLogs({ address, topics, fromBlock: block, toBlock: block }),
    recover: () => [],
  }));
  return reader.node.all(queries).catch((error) => {
    if (error instanceof NodeFault) return [];
    throw error;
  });
}

function announceRuns(
  registry: RegistryContext,
  rows: Row[],
  logs: Awaited<ReturnType<typeof logsOfRuns>>[number],
): void {
  const { context, config, reader } = registry;
  const runs = new Map(eventsIn(registry, logs, "TaskExecuted").map((run) => [`${run.args.taskIndex}`, run]));
  const reasons = new Map(
    eventsIn(registry, logs, "TaskFailed").map(({ args }) => [`${args.taskIndex}`, args.reason]),
  );
  for (const { id, lastRunBlock, failures, notes } of rows) {
    const [run, reason] = [runs.get(id), reasons.get(id)];
    if (notes.told) notes.told.lastRunBlock = lastRunBlock;
    if (reason) notes.revertReason = context.clean(revertReason(reason));
    let text = `Task ${id} was executed in block ${lastRunBlock}`;
    if (run) {
      const { keeper, payment } = run.args;
      notes.lastPayment = `${payment}`;
      const who = keeper === reader.heads.account ? `this keeper, ${keeper}` : keeper;
      text += ` by ${who}, for ${formatAmount(payment, config.coin)}`;
    }
    text += failures > 0 ? ". Its call reverted." : ".";
    context.announce({ kind: "executed", task: id, text, txId: run?.log.transactionHash });
  }
}
