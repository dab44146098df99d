import { createRoute, OpenAPIHono, z } from "@hono/zod-openapi";
import { HTTPException } from "hono/http-exception";
import type { PauseResult } from "../../../keeper/core/pass/pause.ts";
import { added } from "../../../keeper/core/views/merge.ts";
import type { RetryResult } from "../../../keeper/core/views/types.ts";
import { guardCommands } from "../auth.ts";
import type { AppEnv } from "../context.ts";
import { commandRefusals, json, NEEDS_TOKEN, NetworkParams, refusal, TaskId, TaskParams } from "./shapes.ts";

const Retry = z.object({
  outcome: z.enum(["sent", "failed"]),
  tx_id: z.string().optional(),
  reason: z.string().optional(),
});

// Each query is strict, because a misspelt `task` would otherwise make a command apply to the whole network.
const TaskQuery = z.strictObject({ task: TaskId.optional() });
const RetryQuery = z.strictObject({
  run: z.string().min(1).max(256).optional().describe("The key of a job's run that failed or was missed."),
});

const DONE = json(z.object({ ok: z.boolean() }), "Done.");

const ORDERS = [
  ["pause", "Stops signing, for the network or for one task. What is in flight is still settled"],
  ["resume", "Ends the network's pause, or one task's"],
] as const;

const guarded = { method: "post", middleware: guardCommands, security: NEEDS_TOKEN } as const;

export const commandRoutes = new OpenAPIHono<AppEnv>();

commandRoutes.openapi(
  createRoute({
    ...guarded,
    path: "/networks/{network}/retry-now/{id}",
    operationId: "retryNow",
    summary: "Clears one backoff and tries the latest due occurrence, even past its grace",
    request: { params: TaskParams, query: RetryQuery },
    responses: {
      200: json(Retry, "It was tried. The answer does not wait for a block."),
      409: refusal("Nothing is due, it is already in flight, or it is paused."),
      ...commandRefusals,
    },
  }),
  async (c) => {
    const { network, id } = c.req.valid("param");
    const { run } = c.req.valid("query");
    const result = await c.var.networks.callOwner<RetryResult>(network, id, (object) =>
      object.retryNow(id, run),
    );
    if (result.outcome === "sent") return c.json({ outcome: result.outcome, tx_id: result.txId }, 200);
    if (result.outcome === "failed") return c.json({ outcome: result.outcome, reason: result.reason }, 200);
    return c.json({ error: result.reason }, result.outcome === "unknown_task" ? 404 : 409);
  },
);

commandRoutes.openapi(
  createRoute({
    ...guarded,
    path: "/networks/{network}/clear-backoff",
    operationId: "clearBackoff",
    summary: "Forgets every task's failures, or one task's",
    request: { params: NetworkParams, query: TaskQuery },
    responses: { 200: json(z.object({ cleared: z.int() }), "How many were backed off."), ...commandRefusals },
  }),
  async (c) => {
    const { task } = c.req.valid("query");
    refuseTaskIn(await c.req.text());
    const cleared = await c.var.networks.callEach(c.req.valid("param").network, (object) =>
      object.clearBackoff(task),
    );
    return c.json({ cleared: added(cleared) }, 200);
  },
);

commandRoutes.openapi(
  createRoute({
    ...guarded,
    path: "/networks/{network}/scan",
    operationId: "scan",
    summary: "Scans now, without waiting for the next boundary",
    request: { params: NetworkParams, query: z.strictObject({}) },
    responses: { 200: DONE, ...commandRefusals },
  }),
  async (c) => {
    await c.var.networks.callEach(c.req.valid("param").network, (object) => object.order("scan"));
    return c.json({ ok: true }, 200);
  },
);

for (const [order, summary] of ORDERS) {
  commandRoutes.openapi(
    createRoute({
      ...guarded,
      path: `/networks/{network}/${order}`,
      operationId: order,
      summary,
      request: { params: NetworkParams, query: TaskQuery },
      responses: { 200: DONE, 409: refusal("The config disables the job."), ...commandRefusals },
    }),
    async (c) => {
      const { network } = c.req.valid("param");
      const { task } = c.req.valid("query");
      refuseTaskIn(await c.req.text());
      if (task === undefined) {
        await c.var.networks.callEach(network, (object) => object.order(order));
        return c.json({ ok: true }, 200);
      }
      const result = await c.var.networks.callOwner<PauseResult>(network, task, (object) =>
        object.setPaused(task, order === "pause"),
      );
      if (result.outcome === "done") return c.json({ ok: true }, 200);
      return c.json({ error: result.reason }, result.outcome === "unknown_task" ? 404 : 409);
    },
  );
}

/** Any other body is ignored, so that a monitor can pause a network by posting its own alert. */
function refuseTaskIn(body: string): void {
  if (new URLSearchParams(body).has("task") || /^\s*\{\s*"task"\s*:/.test(body))
    throw new HTTPException(400, { message: "A command reads no body. Name the task as ?task=ID." });
}
