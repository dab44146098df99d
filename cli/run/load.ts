import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { formatExactDuration } from "../../keeper/core/duration.ts";
import { MINUTE_MS } from "../../keeper/core/time.ts";
import type { Deployment } from "../local/worker.ts";
import type { NetworkOptions } from "../support/options.ts";
import { hideSecrets } from "../support/output.ts";

const LOADER = new URL("./loader.ts", import.meta.url);
const TIMEOUT_MS = 5 * MINUTE_MS;

export interface LoadRequest {
  options: NetworkOptions;
  variables: Record<string, string>;
}

/** A config that has passed its checks, with its code compiled. */
export interface Loaded {
  deployment: Deployment;
  /** Whether Arcron's variables define the network, in place of a keeper.toml. */
  isArcrons: boolean;
  secrets: string[];
  /** The variables that should hold a key, and are not set. */
  missingKeys: string[];
  /** The user's own files that it came from. */
  files: string[];
  readAtMs: number;
}

/**
 * Loads the config in a thread of its own. Node would otherwise never read a keeper.config.ts a second time, and
 * this process would hold both chains' libraries in memory for as long as it runs.
 */
export async function load(options: NetworkOptions, variables: Record<string, string>): Promise<Loaded> {
  const thread = new Worker(LOADER, { workerData: { options, variables } satisfies LoadRequest });
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const exited = once(thread, "exit").then(() => Promise.reject(new Error("the config ended as it loaded")));
  try {
    const [loaded] = (await Promise.race([once(thread, "message", { signal }), exited])) as [Loaded];
    hideSecrets(loaded.secrets);
    return loaded;
  } catch (error) {
    throw signal.aborted ? new Error(`the config did not load in ${formatExactDuration(TIMEOUT_MS)}`) : error;
  } finally {
    await thread.terminate();
  }
}
