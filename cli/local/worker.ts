import { resolve } from "node:path";
import { EMPTY_BUNDLE, type ProjectBundle } from "../../keeper/code/bundle.ts";
import { MINUTE_MS, startOfPeriodMs } from "../../keeper/core/time.ts";
import type { Operation } from "../../worker/src/operation.ts";
import { bundleWorker } from "./bundle.ts";
import { openFrontDoor } from "./front-door.ts";
import { type LogEvent, parseLogLine } from "./log-lines.ts";
import { RuntimeProcess } from "./runtime-process.ts";

export interface LocalWorkerOptions {
  /** The Worker's variables and secrets. `EDGEKEEPER_TOML` holds a config's text. */
  variables: Record<string, string | undefined>;
  /** The files that the config names. */
  project?: ProjectBundle;
  stateDir: string;
  host: string;
  port: number;
  onEvent(event: LogEvent): void;
}

export interface LocalWorker {
  url: string;
  /** Resolves once workerd is gone, to a sentence that says so and gives any known cause. */
  ended: Promise<string>;
  /** Resolves to whether the operation succeeded on every network. */
  operate(operation: Operation): Promise<boolean>;
  /** Fires the cron trigger now and on every minute, as Cloudflare would. Resolves after the first. */
  keepTime(): Promise<void>;
  /** Lets the running passes finish, then ends workerd. */
  stop(): Promise<void>;
  /** Ends workerd in whatever it is doing. */
  kill(): Promise<void>;
}

/** The deployed bundle in local workerd. Alarms that were stored in the state folder resume at once. */
export async function startLocalWorker(options: LocalWorkerOptions): Promise<LocalWorker> {
  const origin = Promise.withResolvers<string>();
  const door = await openFrontDoor(options.host, options.port, origin.promise);
  const runtime = new RuntimeProcess((line) => options.onEvent(parseLogLine(line)));
  let cronTimer: NodeJS.Timeout | undefined;
  const ended = runtime.ended.finally(() => {
    clearTimeout(cronTimer);
    door.close();
  });
  async function kill(): Promise<void> {
    await runtime.end();
    await ended;
  }

  async function keepTime(): Promise<void> {
    const nowMs = Date.now();
    cronTimer = setTimeout(keepTime, startOfPeriodMs(nowMs, MINUTE_MS) + MINUTE_MS - nowMs);
    // The Worker logs its own failures, and `ended` reports that workerd has exited.
    await runtime.operate({ kind: "cron" }).catch(() => {});
  }

  try {
    const setup = {
      stateDir: resolve(options.stateDir),
      variables: bindings(options.variables),
      project: options.project ?? EMPTY_BUNDLE,
    };
    origin.resolve(await runtime.start({ ...setup, bundlePath: await bundleWorker() }));
  } catch (error) {
    await kill();
    throw error;
  }
  return {
    url: door.url,
    ended,
    operate: (operation) => runtime.operate(operation),
    keepTime,
    async stop() {
      clearTimeout(cronTimer);
      await runtime.operate({ kind: "drain" }).finally(kill);
    },
    kill,
  };
}

/** `KEEPER` is the name of the Durable Object binding. */
function bindings(variables: LocalWorkerOptions["variables"]): Record<string, string> {
  const entries = Object.entries(variables);
  return Object.fromEntries(
    entries.filter((entry): entry is [string, string] => entry[0] !== "KEEPER" && entry[1] !== undefined),
  );
}
