import { createRoute, OpenAPIHono, z } from "@hono/zod-openapi";
import { guardReads } from "../auth.ts";
import type { AppEnv } from "../context.ts";
import { Amount, json, MAY_NEED_TOKEN, NetworkParams, pathWith, readRefusals, TaskId } from "./shapes.ts";

const MAX_DAYS = 31;
const Day = z.iso.date();

const TotalsQuery = z.object({
  task: TaskId.optional(),
  before: Day.optional().describe("Only the days before this one."),
  days: z.coerce.number().int().min(1).max(MAX_DAYS).default(7).describe("How many days a page covers."),
});

const Totals = z
  .object({
    day: Day,
    job: TaskId,
    executed: z.int().describe("Runs."),
    failed: z.int().describe("Attempts, whether or not they were paid for."),
    fee: Amount,
    value: Amount,
    gas: Amount.describe("The gas used. It is 0 on Algorand."),
  })
  .openapi("JobTotals");

const TotalsPage = z.object({
  totals: z.array(Totals),
  next: z.string().optional().describe("The path of the next page, if there is one."),
});

export const totalsRoute = new OpenAPIHono<AppEnv>().openapi(
  createRoute({
    method: "get",
    path: "/networks/{network}/totals",
    operationId: "listTotals",
    summary: "Lists what each job did and spent on each UTC day, newest first",
    middleware: guardReads,
    security: MAY_NEED_TOKEN,
    request: { params: NetworkParams, query: TotalsQuery },
    responses: { 200: json(TotalsPage, "One page."), ...readRefusals },
  }),
  async (c) => {
    const { task, before = "9999-12-31", days } = c.req.valid("query");
    // One day more than the page tells whether another page follows.
    const query = { beforeMs: Date.parse(before), limit: days + 1 };
    const found = await c.var.networks.days(c.req.valid("param").network, query);
    const page = found
      .slice(0, days)
      .map(({ dayMs, jobs }) => ({ day: new Date(dayMs).toISOString().slice(0, 10), jobs }));
    const totals = page.flatMap(({ day, jobs }) =>
      [...jobs]
        .filter(([job]) => job === (task ?? job))
        .map(([job, { executed, failed, fees, value, gas }]) => ({
          day,
          job,
          executed,
          failed,
          fee: String(fees),
          value: String(value),
          gas: String(gas),
        })),
    );
    const last = found.length > days ? page.at(-1) : undefined;
    return c.json({ totals, next: last && pathWith(c.req.url, { before: last.day }) }, 200);
  },
);
