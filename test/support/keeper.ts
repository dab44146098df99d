import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type LocalWorker, startLocalWorker } from "../../cli/local/worker.ts";
import { bundleProject } from "../../cli/project/bundle.ts";
import { EventLog } from "./events.ts";

export const ADMIN_TOKEN = "an-admin-token-for-tests-only";

export interface KeeperOptions {
  /** Leave it out only to define the network by Arcron's variables. */
  toml?: string;
  variables?: Record<string, string | undefined>;
  /** The folder that holds the files which the config names. */
  folder?: string;
  /** False leaves the keeper unstarted, for `once()`. */
  start?: boolean;
}

/** Starts the real Worker in workerd as `edgekeeper run` does, and resolves after its first pass. */
export async function startKeeper(options: KeeperOptions): Promise<TestKeeper> {
  const keeper = new TestKeeper(options);
  await keeper.restart();
  return keeper;
}

export class TestKeeper extends EventLog {
  /** The same after a restart. */
  url = "";
  readonly stateDir = mkdtempSync(join(tmpdir(), "edgekeeper-"));
  #options: KeeperOptions;
  #worker?: LocalWorker;

  constructor(options: KeeperOptions) {
    super();
    this.#options = options;
  }

  /** A read with the admin token, which no cache answers. `fetch(keeper.url + path)` reads as the public. */
  get(path: string) {
    return this.#ask("GET", path);
  }

  post(path: string) {
    return this.#ask("POST", path);
  }

  /** Fires the cron trigger, and resolves when it has finished. */
  cron() {
    return this.#worker?.operate({ kind: "cron" });
  }

  /** What `run --once` does. Says whether it went well. */
  once() {
    return this.#worker?.operate({ kind: "once" });
  }

  /** SIGKILL to workerd, with no drain. The state stays. */
  async kill() {
    await this.#worker?.kill();
  }

  /** Kills it if it runs, and starts it on the same state, with any changes to its options. */
  async restart(changes: KeeperOptions = {}) {
    await this.kill();
    this.#options = { ...this.#options, ...changes };
    const { toml, variables, folder, start = true } = this.#options;
    if (!toml && !variables?.KEEPER_APP_ID) throw new Error("the bundled config names a public node");
    this.#worker = await startLocalWorker({
      variables: { ADMIN_TOKEN, EDGEKEEPER_TOML: toml, ...variables },
      project: toml && folder ? await bundleProject({ toml, folder }) : undefined,
      stateDir: this.stateDir,
      host: "127.0.0.1",
      port: this.url ? Number(new URL(this.url).port) : 0,
      onEvent: (event) => this.add(event),
    });
    this.url = this.#worker.url;
    if (!start) return;
    await this.#worker.operate({ kind: "start" });
    await this.#worker.keepTime();
  }

  /** Ends it, and removes its state. */
  async stop() {
    await this.kill();
    rmSync(this.stateDir, { recursive: true, force: true, maxRetries: 3 });
  }

  async #ask(method: string, path: string) {
    const token = this.#options.variables?.ADMIN_TOKEN ?? ADMIN_TOKEN;
    const response = await fetch(this.url + path, { method, headers: { authorization: `Bearer ${token}` } });
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, body: await (isJson ? response.json() : response.text()) };
  }
}
