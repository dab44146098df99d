import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { LogEvent } from "../../cli/local/log-lines.ts";
import { startLocalWorker } from "../../cli/local/worker.ts";
import type { ProjectBundle } from "../../keeper/code/bundle.ts";
import { MINUTE_MS } from "../../keeper/core/time.ts";

export interface BenchKeeper {
  /** The log lines of this name so far. */
  logged(event: string): LogEvent[];
  /** A route's JSON, past any cache. */
  get<Body>(path: string): Promise<Body>;
  /** Any route, past any cache. */
  fetch(path: string): Promise<Response>;
  stop(): Promise<void>;
}

const POLL_MS = 25;
const PATIENCE_MS = 3 * MINUTE_MS;

/** The real Worker in workerd, on fresh state, after its first pass. */
export async function startBenchKeeper(
  toml: string,
  variables: Record<string, string>,
  project?: ProjectBundle,
): Promise<BenchKeeper> {
  const stateDir = await mkdtemp(join(tmpdir(), "edgekeeper-bench-"));
  const token = randomUUID();
  const events: LogEvent[] = [];
  const worker = await startLocalWorker({
    variables: { ...variables, EDGEKEEPER_TOML: toml, ADMIN_TOKEN: token },
    stateDir,
    project,
    host: "127.0.0.1",
    port: 0,
    onEvent: (event) => events.push(event),
  });
  await worker.operate({ kind: "start" });
  await worker.keepTime();
  const ask = (path: string) => fetch(worker.url + path, { headers: { authorization: `Bearer ${token}` } });
  return {
    logged: (name) => events.filter(({ event }) => event === name),
    get: async <Body>(path: string) => (await (await ask(path)).json()) as Body,
    fetch: ask,
    async stop() {
      await worker.kill();
      await rm(stateDir, { recursive: true, force: true });
    },
  };
}

/** Throws if it does not come true, so that a broken benchmark ends. */
export async function until(holds: () => boolean | Promise<boolean>): Promise<void> {
  const byMs = Date.now() + PATIENCE_MS;
  while (!(await holds())) {
    if (Date.now() > byMs) throw new Error(`Gave up waiting for ${holds}`);
    await sleep(POLL_MS);
  }
}
