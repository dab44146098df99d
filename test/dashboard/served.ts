import { onTestFinished, vi } from "vitest";
import { serveOnLoopback } from "../../devnet/serve.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { createApp } from "../../worker/src/app.ts";
import { openKeeper } from "../support/harness.ts";

export const TOKEN = "an-admin-token-for-tests-only";

/**
 * The Worker's own routes over a keeper in plain Node, so that a page can be read after hours on a test's clock.
 * It takes the options of `openKeeper`. A page shows the state at once, as it does to someone with the token.
 */
export async function serveKeeper(options) {
  const variables = { ADMIN_TOKEN: TOKEN, ...options.variables };
  const opened = openKeeper({ ...options, variables });
  const { keeper } = opened;
  const config = loadConfig(options.toml, variables, options.project);
  const status = async () => ({ report: keeper.report(), channels: [] });
  const object = {
    assign: async (tenants) => tenants.map(({ name }) => ({ name, object: name })),
    status,
    overview: async (tasks, history) => ({
      ...(await status()),
      tasks: keeper.tasks(tasks),
      history: keeper.history(history),
    }),
    tasks: async (query) => keeper.tasks(query),
    task: async (id) => keeper.task(id),
    history: async (query) => keeper.history(query),
    setPaused: (id, isPaused) => keeper.setPaused(id, isPaused),
    retryNow: (id, run) => keeper.retryNow(id, run),
  };
  const app = createApp(() => config);
  const server = await serveOnLoopback((request) => {
    request.headers.set("authorization", `Bearer ${TOKEN}`);
    return app.fetch(request, { KEEPER: { getByName: () => object } });
  });
  const now = options.clock && vi.spyOn(Date, "now").mockImplementation(options.clock.nowMs);
  onTestFinished(() => {
    now?.mockRestore();
    return server.stop();
  });
  return { ...opened, url: server.url };
}
