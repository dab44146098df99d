import { TOML_VARIABLE } from "../../keeper/config/load.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { redactor } from "../../keeper/core/redact.ts";
import { type LocalWorker, startLocalWorker } from "../local/worker.ts";
import { bundleProject } from "../project/bundle.ts";
import { DEFAULT_PORT } from "../support/address.ts";
import { chooseNetworks, type LoadedConfig, readVariables } from "../support/config.ts";
import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import { readConfigWithFlags } from "../support/flagged-config.ts";
import type { NetworkOptions } from "../support/options.ts";
import { chooseLogFormat, type LogOptions } from "./log-format.ts";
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
}

interface Session {
  worker: LocalWorker;
  log: RunLog;
  options: RunOptions;
  /** Arcron's bot exits on a fatal start. Under a keeper.toml the keeper stays up and unhealthy, as deployed. */
  likeArcron: boolean;
}

/** Resolves to the exit code. */
export async function run(options: RunOptions): Promise<number> {
  const variables = readVariables(options);
  const log = new RunLog(chooseLogFormat(options, variables));
  const signal = shutdownSignal();
  try {
    const { config, bindings, source } = readWholeConfig(options);
    const redact = redactor(config.secrets);
    const worker = await startLocalWorker({
      variables: bindings,
      project: await bundleProject(source),
      stateDir: options.state === false ? passingStateDir() : (options.state ?? defaultStateDir(variables)),
      host: options.host,
      port: options.port ?? (options.once ? 0 : DEFAULT_PORT),
      // The keeper redacts its own lines, but not workerd's.
      onEvent: (event) =>
        log.print(event.event === "runtime" ? { ...event, message: redact(String(event.message)) } : event),
    });
    return await supervise({ worker, log, options, likeArcron: !bindings[TOML_VARIABLE] }, signal);
  } catch (error) {
    log.printLastWords(messageOf(error));
    throw error;
  }
}

function readWholeConfig(options: RunOptions): LoadedConfig {
  const loaded = readConfigWithFlags(options);
  const { config } = loaded;
  if (chooseNetworks(config, options.network).length < config.networks.length) {
    throw new BadInput("run keeps every network of its config. Leave out --network");
  }
  return loaded;
}

async function supervise(session: Session, signal: Promise<string>): Promise<number> {
  const { worker, log } = session;
  const end = await Promise.race([work(session), signal]).catch(async (error) => {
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
async function work({ worker, log, options, likeArcron }: Session): Promise<boolean> {
  if (!options.once) {
    log.print({ event: "listening", url: worker.url });
    await worker.operate({ kind: "start" });
    if (likeArcron && log.fatal) return false;
  }
  if (options.clearBackoff) await worker.operate({ kind: "clear_backoff" });
  if (options.retryNow) await worker.operate({ kind: "clear_backoff", task: options.retryNow });
  if (options.once) return worker.operate({ kind: "once" });

  await worker.keepTime();
  throw new Error(await worker.ended);
}
