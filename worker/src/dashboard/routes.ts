import { Hono } from "hono";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import { z } from "zod";
import { TASK_STATES } from "../../../keeper/core/views/types.ts";
import { guardReads } from "../auth.ts";
import type { AppEnv } from "../context.ts";
import { grantReadCookie } from "../read-cookie.ts";
import { ASSETS } from "./assets/index.ts";
import { errorPage, SIGN_IN_PAGE } from "./pages/notice.ts";
import { overviewPage } from "./pages/overview.ts";
import { HISTORY_PER_PAGE, taskPage } from "./pages/task.ts";
import { pagesOf, TASKS_PER_PAGE, tasksPage } from "./pages/tasks.ts";
import { CHART_COLUMNS } from "./parts/charts.ts";
import { layout } from "./parts/layout.ts";

const TASKS_IN_OVERVIEW = 6;

const strictPolicy = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    formAction: ["'self'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  xFrameOptions: "DENY",
  // That is for the owner of the domain to decide.
  strictTransportSecurity: false,
});

// A hand-edited address shows the nearest sensible page.
const Ordinal = z.coerce.number().int().min(1).optional().catch(undefined);
const Filter = z.object({
  state: z.enum(TASK_STATES).optional().catch(undefined),
  search: z.string().trim().optional(),
  page: Ordinal,
});

export const dashboard = new Hono<AppEnv>();

dashboard.get("/", strictPolicy, guardReads, grantReadCookie, async (c) => {
  const worst = { worstFirst: true, offset: 0, limit: TASKS_IN_OVERVIEW };
  return c.html(layout(overviewPage(await c.var.networks.overviews(worst, { limit: CHART_COLUMNS }))));
});

dashboard.get("/dashboard", (c) => c.redirect("/"));

dashboard.get("/dashboard/:network", strictPolicy, guardReads, grantReadCookie, async (c) => {
  const { name, report } = await c.var.networks.status(c.req.param("network"));
  const { state, search, page: asked = 1 } = Filter.parse(c.req.query());
  const read = (page: number) => {
    const range = { offset: (page - 1) * TASKS_PER_PAGE, limit: TASKS_PER_PAGE };
    return c.var.networks.tasks(name, { state, search, worstFirst: true, ...range });
  };
  const tasks = await read(asked);
  const page = Math.min(asked, pagesOf(tasks.total));
  return c.html(layout(tasksPage(report, { state, search, page }, page < asked ? await read(page) : tasks)));
});

dashboard.get("/dashboard/:network/:id", strictPolicy, guardReads, grantReadCookie, async (c) => {
  const { networks } = c.var;
  const { network, id } = c.req.param();
  const [{ report }, task] = await Promise.all([networks.status(network), networks.task(network, id)]);
  if (!task) throw new HTTPException(404, { message: `${network} has no task ${id}. It may have ended.` });
  const cursors = (c.req.queries("before") ?? []).flatMap((text) => Ordinal.parse(text) ?? []);
  const query = { task: id, before: cursors.at(-1), limit: HISTORY_PER_PAGE + 1 };
  return c.html(layout(taskPage(report, task, await networks.history(network, query), cursors)));
});

dashboard.get("/dashboard/*", strictPolicy, (c) => {
  if (c.req.path.endsWith("/")) return c.redirect(c.req.path.slice(0, -1));
  throw new HTTPException(404, { message: "The dashboard has no such page." });
});

for (const { path, type, text } of ASSETS) {
  const headers = { "content-type": `${type}; charset=utf-8`, "cache-control": "max-age=300" };
  dashboard.get(path, strictPolicy, (c) => c.body(text, 200, headers));
}

dashboard.onError((error, c) => {
  if (!(error instanceof HTTPException)) throw error;
  if (error.status === 401) return c.html(layout(SIGN_IN_PAGE), 401, { "www-authenticate": "Bearer" });
  const title = error.status === 404 ? "Not found" : "This page cannot be shown";
  return c.html(layout(errorPage(title, error.message)), error.status);
});
