import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { EMPTY_BUNDLE, type ProjectBundle } from "../../keeper/code/bundle.ts";
import { MINUTE_MS, SECOND_MS, startOfPeriodMs } from "../../keeper/core/time.ts";
import type { Operation } from "../../worker/src/operation.ts";
import { bundleWorker } from "./bundle.ts";
import { openFrontDoor } from "./front-door.ts";
import { type LogEvent, parseLogLine } from "./log-lines.ts";
import { RuntimeProcess } from "./runtime-process.ts";

/** A pass holds its lease for this long at most. A drain that takes longer is stuck behind a job's busy loop. */
const DRAIN_MS = 90 * SECOND_MS;

/** What a deploy to Cloudflare would replace. */
export interface Deployment {
  /** The Worker's variables and secrets. `EDGEKEEPER_TOML` holds a config's text. */
  variables: Record<string, string | undefined>;
  /** The files that the config names. */
  project?: ProjectBundle;
}

export interface LocalWorkerOptions extends Deployment {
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
  /** Lets the running passes finish, then starts workerd again on the same state. Requests wait meanwhile. */
  redeploy(deployment: Deployment): Promise<void>;
  /** Lets the running passes finish, then ends workerd. */
  stop(): Promise<void>;
  /** Ends workerd in whatever it is doing. */
  kill(): Promise<void>;
}

/** The deployed bundle in local workerd. Alarms that were stored in the state folder resume at once. */
export async function startLocalWorker(options: LocalWorkerOptions): Promise<LocalWorker> {
  const firstOrigin = Promise.withResolvers<string>();
  let origin = firstOrigin.promise;
  const door = await openFrontDoor(options.host, options.port, () => origin);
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

  async function start({ variables, project = EMPTY_BUNDLE }: Deployment): Promise<string> {
    const setup = { stateDir: resolve(options.stateDir), variables: bindings(variables), project };
    return runtime.start({ ...setup, bundlePath: await bundleWorker() });
  }

  async function operate(operation: Operation): Promise<boolean> {
    await origin;
    return runtime.operate(operation);
  }

  async function keepTime(): Promise<void> {
    const nowMs = Date.now();
    cronTimer = setTimeout(keepTime, startOfPeriodMs(nowMs, MINUTE_MS) + MINUTE_MS - nowMs);
    // The Worker logs its own failures, and `ended` reports that workerd has exited.
    await operate({ kind: "cron" }).catch(() => {});
  }

  try {
    firstOrigin.resolve(await start(options));
  } catch (error) {
    await kill();
    throw error;
  }
  return {
    url: door.url,
    ended,
    operate,
    keepTime,
    async redeploy(deployment) {
      // A drain that fails loses nothing, since flights are stored.
      const drained = operate({ kind: "drain" }).catch(() => {});
      await Promise.race([drained, sleep(DRAIN_MS, undefined, { ref: false })]);
      origin = start(deployment);
      await origin;
    },
    async stop() {
      clearTimeout(cronTimer);
      await operate({ kind: "drain" }).finally(kill);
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
