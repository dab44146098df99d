import { OpenAPIHono } from "@hono/zod-openapi";
import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { createMiddleware } from "hono/factory";
import { HTTPException } from "hono/http-exception";
import { methodNotAllowed } from "hono/method-not-allowed";
import { platform } from "../../durable-objects/open.ts";
import { ConfigError } from "../../keeper/config/error.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { carriesToken } from "./auth.ts";
import { MAX_BODY_BYTES } from "./body-limit.ts";
import type { ConfigReader } from "./config-reader.ts";
import type { AppEnv } from "./context.ts";
import { dashboard } from "./dashboard/routes.ts";
import { workerLog } from "./log.ts";
import { Networks } from "./networks.ts";
import { ReadCache } from "./read-cache.ts";
import { checkRoute, unconfiguredCheck } from "./routes/check.ts";
import { commandRoutes } from "./routes/commands.ts";
import { healthRoute, unconfiguredHealth } from "./routes/health.ts";
import { historyRoute } from "./routes/history.ts";
import { metricsRoute } from "./routes/metrics.ts";
import { serveOpenApi } from "./routes/openapi.ts";
import { runRoutes } from "./routes/runs.ts";
import { taskRoutes } from "./routes/tasks.ts";
import { totalsRoute } from "./routes/totals.ts";

export function createApp(readConfig: ConfigReader): OpenAPIHono<AppEnv> {
  const app = new OpenAPIHono<AppEnv>({
    defaultHook(result) {
      if (result.success) return;
      const faults = result.error.issues.map(
        ({ path, message }) => `${path.join(".") || result.target}: ${message}`,
      );
      throw new HTTPException(400, { message: faults.join("; ") });
    },
  });
  app.use(
    plainHeaders,
    bodyLimit({ maxSize: MAX_BODY_BYTES, onError: refuseBody }),
    setVariables(readConfig),
  );
  app.use(methodNotAllowed({ app, onMethodNotAllowed: refuseMethod }));

  for (const routes of [
    checkRoute,
    healthRoute,
    taskRoutes,
    historyRoute,
    totalsRoute,
    commandRoutes,
    runRoutes,
    metricsRoute,
  ]) {
    app.route("/", routes);
  }
  app.route("/", dashboard);
  serveOpenApi(app);

  app.notFound((c) => c.json({ error: "No such route. /openapi.json lists them." }, 404));
  app.onError(answerError);
  return app;
}

const plainHeaders = createMiddleware(async (c, next) => {
  await next();
  c.header("x-content-type-options", "nosniff");
  if (!c.res.headers.has("cache-control")) c.header("cache-control", "no-store");
});

function refuseBody(): never {
  throw new HTTPException(413, { message: `A request's body may have ${MAX_BODY_BYTES} bytes at most.` });
}

function refuseMethod(c: Context, methods: string[]): Response {
  const allow = methods.join(", ");
  return c.json({ error: `This route takes ${allow}.` }, 405, { allow });
}

/** Sets the variables that every route uses. Reads with the admin token are never cached or rationed. */
function setVariables(readConfig: ConfigReader) {
  const cache = new ReadCache(platform.clock);
  return createMiddleware<AppEnv>(async (c, next) => {
    const config = readConfig(c.env);
    if (config instanceof ConfigError) return answerUnconfigured(c, config.message);
    const admin = await carriesToken(c.req.header("authorization"), config.adminToken);
    c.set("config", config);
    c.set("admin", admin);
    c.set("networks", new Networks(config, c.env, admin ? undefined : cache));
    await next();
    if (admin && c.req.method === "POST") cache.clear();
  });
}

function answerUnconfigured(c: Context, cause: string): Response {
  if (c.req.path === "/health") return c.json(unconfiguredHealth(cause), 503);
  if (c.req.path === "/check") return c.json(unconfiguredCheck, 502);
  return c.json({ error: `The config cannot be loaded: ${cause}` }, 503);
}

function answerError(error: Error, c: Context<AppEnv>): Response {
  if (!(error instanceof HTTPException)) {
    workerLog(c.var.config)("request_failed", { route: c.req.path, reason: messageOf(error) });
    return c.json({ error: "Internal error. The Worker's log has its cause." }, 500);
  }
  if (error.status === 401) c.header("www-authenticate", "Bearer");
  if (error.status === 429) c.header("retry-after", "5");
  return c.json({ error: error.message }, error.status);
}
