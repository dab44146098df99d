import { randomBytes } from "node:crypto";
import { stringify } from "smol-toml";
import { TOML_VARIABLE } from "../../keeper/config/load.ts";
import { PROBLEM_KINDS } from "../../keeper/core/notices.ts";
import { CannotListen } from "../local/front-door.ts";
import { asJson, type LogEvent } from "../local/log-lines.ts";
import { type LocalWorker, startLocalWorker } from "../local/worker.ts";
import { shutdownSignal } from "../run/signals.ts";
import { passingStateDir } from "../run/state-dir.ts";
import { DEFAULT_HOST, DEFAULT_PORT } from "../support/address.ts";
import type { JsonOptions } from "../support/options.ts";
import { printProgress } from "../support/output.ts";
import { algorandScene } from "./algorand.ts";
import { evmScene } from "./evm.ts";
import { narrate } from "./narration.ts";
import type { Scene } from "./scene.ts";

/** A registry's troubles are announced after a scan, so the demo scans often. */
const ALIGN_SECONDS = 15;
const ALERTS = PROBLEM_KINDS.filter((kind) => !kind.endsWith("_runway"));

export interface DemoOptions extends JsonOptions {
  port?: number;
  realAlgod?: boolean;
  executions?: number;
}

export async function demo(options: DemoOptions): Promise<void> {
  const signal = shutdownSignal();
  await using cleanup = new AsyncDisposableStack();
  printProgress("Starting two local chains, and deploying contracts to them…");
  const scenes = [await algorandScene(options.realAlgod === true, cleanup), await evmScene(cleanup)];
  const executions = new Map<unknown, number>();
  const enough = Promise.withResolvers<void>();
  const print = (event: LogEvent) => {
    const line = options.json ? asJson(event) : narrate(event, scenes);
    if (line) process.stdout.write(`${line}\n`);
    if (event.event !== "executed" || !options.executions) return;
    executions.set(event.network, (executions.get(event.network) ?? 0) + 1);
    const fewest = Math.min(...scenes.map(({ name }) => executions.get(name) ?? 0));
    if (fewest >= options.executions) enough.resolve();
  };

  printProgress("Starting the Worker in workerd…");
  const adminToken = randomBytes(12).toString("hex");
  const worker = await startWorker(scenes, adminToken, options.port, print);
  cleanup.defer(() => worker.kill());
  const nodes = Object.fromEntries(scenes.map(({ name, node }) => [name, node]));
  print({ event: "demo_ready", url: worker.url, admin_token: adminToken, nodes });
  await worker.keepTime();
  for (const scene of scenes) await scene.begin?.(worker.url);

  await Promise.race([signal, enough.promise, worker.ended]);
  await worker.stop();
  const counters = await Promise.all(scenes.map(async ({ name, counters }) => [name, await counters()]));
  print({ event: "demo_ended", counters: Object.fromEntries(counters) });
}

function startWorker(
  scenes: Scene[],
  adminToken: string,
  port: number | undefined,
  onEvent: (event: LogEvent) => void,
): Promise<LocalWorker> {
  const networks = scenes.map(({ name, network }) => [name, { ...network, align_seconds: ALIGN_SECONDS }]);
  const toml = stringify({ alerts: { kinds: ALERTS }, networks: Object.fromEntries(networks) });
  const variables = Object.assign(
    { [TOML_VARIABLE]: toml, ADMIN_TOKEN: adminToken },
    ...scenes.map((scene) => scene.variables),
  );
  const options = { variables, stateDir: passingStateDir(), host: DEFAULT_HOST, onEvent };
  return startLocalWorker({ ...options, port: port ?? DEFAULT_PORT }).catch((error) => {
    if (port !== undefined || !(error instanceof CannotListen)) throw error;
    return startLocalWorker({ ...options, port: 0 });
  });
}
