import { setFlagsFromString } from "node:v8";
import { messageOf } from "../../keeper/core/errors.ts";
import { type LocalWorker, startLocalWorker } from "../local/worker.ts";
import { DEFAULT_PORT } from "../support/address.ts";
import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import type { NetworkOptions } from "../support/options.ts";
import { redacted } from "../support/output.ts";
import { readVariables } from "../support/variables.ts";
import { type Loaded, load } from "./load.ts";
import { chooseLogFormat, type LogOptions } from "./log-format.ts";
import { reloadOnChange } from "./reload.ts";
import { RunLog } from "./run-log.ts";
import { shutdownSignal } from "./signals.ts";
import { defaultStateDir, passingStateDir } from "./state-dir.ts";

export interface RunOptions extends NetworkOptions, LogOptions {
  port?: number;
  host: string;
  state?: string | false;
  once?: boolean;
  clearBackoff?: boolean;
  retryNow?: string;
  reload?: boolean;
}

interface Session {
  worker: LocalWorker;
  log: RunLog;
  options: RunOptions;
  loaded: Loaded;
}

/** Resolves to the exit code. */
export async function run(options: RunOptions): Promise<number> {
  // This process only passes requests and log lines on, and V8 would let their garbage take 60 MB.
  setFlagsFromString("--semi-space-growth-factor=1 --heap-growing-percent=20");
  const variables = readVariables(options);
  const log = new RunLog(chooseLogFormat(options, variables));
  const signal = shutdownSignal();
  try {
    const loaded = await load(options, variables);
    const worker = await startLocalWorker({
      ...loaded.deployment,
      stateDir: options.state === false ? passingStateDir() : (options.state ?? defaultStateDir(variables)),
      host: options.host,
      port: options.port ?? (options.once ? 0 : DEFAULT_PORT),
      // The keeper redacts its own lines, but not workerd's.
      onEvent: (event) =>
        log.print(event.event === "runtime" ? { ...event, message: redacted(String(event.message)) } : event),
    });
    return await supervise({ worker, log, options, loaded }, signal);
  } catch (error) {
    log.printLastWords(messageOf(error));
    throw error;
  }
}

async function supervise(session: Session, signal: Promise<string>): Promise<number> {
  const { worker, log } = session;
  const ending = new AbortController();
  const end = await Promise.race([work(session, ending.signal), signal])
    .finally(() => ending.abort())
    .catch(async (error) => {
      await worker.kill();
      throw error;
    });
  if (typeof end === "boolean") {
    await worker.stop();
    if (log.fatal) throw new Error(log.fatal);
    return end ? 0 : EXIT_BAD_ANSWER;
  }
  log.print({ event: "shutdown_requested", signal: end });
  // A supervisor that signals every process ends workerd first. Nothing is lost: flights are stored.
  await worker.stop().catch((error) => log.print({ event: "drain_failed", reason: messageOf(error) }));
  log.print({ event: "stopped" });
  return 0;
}

/** Resolves to whether the run succeeded, but only for a run that ends by itself, as `--once` does. */
async function work({ worker, log, options, loaded }: Session, signal: AbortSignal): Promise<boolean> {
  if (!options.once) {
    log.print({ event: "listening", url: worker.url });
    await worker.operate({ kind: "start" });
    // Arcron's bot exits on a fatal start. Under a keeper.toml the keeper stays up and unhealthy, as deployed.
    if (loaded.isArcrons && log.fatal) return false;
  }
  if (options.clearBackoff) await worker.operate({ kind: "clear_backoff" });
  if (options.retryNow) await worker.operate({ kind: "clear_backoff", task: options.retryNow });
  if (options.once) return worker.operate({ kind: "once" });

  await worker.keepTime();
  const loadAgain = async () => load(options, readVariables(options));
  const reloading = options.reload ? [reloadOnChange(loaded, { worker, log, loadAgain, signal })] : [];
  throw new Error(await Promise.race([worker.ended, ...reloading]));
}
