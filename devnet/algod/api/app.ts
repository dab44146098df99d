import { stringifyJSON } from "algosdk";
import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { NotModelled, Refusal } from "../errors.ts";
import { accountRoutes } from "./accounts.ts";
import { blockRoutes } from "./blocks.ts";
import { boxRoutes } from "./boxes.ts";
import type { Node } from "./node.ts";
import { simulateRoutes } from "./simulate.ts";
import { transactionRoutes } from "./transactions.ts";
import { fail } from "./wire.ts";

export function algodApi(node: Node): Hono {
  const app = new Hono().get("/health", (context) => context.json(null));
  app.get("/genesis", (context) => context.json({ devmode: node.settings.devMode || undefined }));
  app.use((context, next) => {
    const { token } = node.settings;
    if (token && context.req.header("x-algo-api-token") !== token) fail(401, "Invalid API Token");
    node.rounds.current();
    return next();
  });
  for (const routes of [blockRoutes, accountRoutes, boxRoutes, transactionRoutes, simulateRoutes]) {
    app.route("/", routes(node));
  }
  return app
    .notFound(({ req }) => errorReply(new NotModelled(`${req.method} ${req.path}`)))
    .onError(errorReply);
}

/** Errors are JSON, whatever format was asked for. */
function errorReply(error: Error): Response {
  const data = error instanceof Refusal ? error.data : undefined;
  const headers = { "content-type": "application/json" };
  return new Response(stringifyJSON({ data, message: error.message }), { status: statusOf(error), headers });
}

function statusOf(error: Error): number {
  if (error instanceof HTTPException) return error.status;
  if (error instanceof Refusal) return 400;
  return error instanceof NotModelled ? 501 : 500;
}
