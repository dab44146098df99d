import { createRoute, OpenAPIHono, z } from "@hono/zod-openapi";
import { SOURCE_NAMES } from "../../../keeper/core/ports/source.ts";
import { type NumberedEntry, OUTCOMES } from "../../../keeper/core/ports/store.ts";
import { guardReads } from "../auth.ts";
import type { AppEnv } from "../context.ts";
import {
  Amount,
  json,
  MAY_NEED_TOKEN,
  NetworkParams,
  PageLimit,
  pathWith,
  readRefusals,
  TaskId,
  Time,
} from "./shapes.ts";

const HistoryQuery = z.object({
  task: TaskId.optional(),
  before: z.coerce.number().int().min(0).optional().describe("Only entries numbered below this."),
  limit: PageLimit,
});

const Entry = z
  .object({
    number: z.int(),
    at: Time,
    source: z.enum(SOURCE_NAMES).optional(),
    tasks: z.array(TaskId),
    outcome: z.enum(OUTCOMES),
    run: z.string().optional().describe("The key of a job's run."),
    tx_id: z.string().optional(),
    height: z.int().optional(),
    fee: Amount,
    earned: Amount,
    value: Amount.optional().describe("The coin that the transaction carried, in base units."),
    gas: Amount.optional().describe("The gas that an EVM transaction used."),
    late_ms: z.number().optional(),
    reason: z.string().optional(),
  })
  .openapi("HistoryEntry");

const HistoryPage = z.object({
  history: z.array(Entry),
  next: z.string().optional().describe("The path of the next page, if there is one."),
});

export const historyRoute = new OpenAPIHono<AppEnv>().openapi(
  createRoute({
    method: "get",
    path: "/networks/{network}/history",
    operationId: "listHistory",
    summary: "Lists what happened, newest first",
    middleware: guardReads,
    security: MAY_NEED_TOKEN,
    request: { params: NetworkParams, query: HistoryQuery },
    responses: { 200: json(HistoryPage, "One page."), ...readRefusals },
  }),
  async (c) => {
    const { limit, ...filter } = c.req.valid("query");
    // One entry more than the page tells whether another page follows.
    const entries = await c.var.networks.history(c.req.valid("param").network, {
      ...filter,
      limit: limit + 1,
    });
    const following = entries[limit];
    const next = following && pathWith(c.req.url, { before: following.number + 1 });
    return c.json({ history: entries.slice(0, limit).map(entryJson), next }, 200);
  },
);

function entryJson(entry: NumberedEntry): z.infer<typeof Entry> {
  return {
    number: entry.number,
    at: new Date(entry.atMs).toISOString(),
    source: entry.source,
    tasks: entry.tasks,
    outcome: entry.outcome,
    run: entry.run,
    tx_id: entry.txId,
    height: entry.height,
    fee: entry.fee.toString(),
    earned: entry.earned.toString(),
    value: entry.value?.toString(),
    gas: entry.gas?.toString(),
    late_ms: entry.lateMs,
    reason: entry.reason,
  };
}
