import { setTimeout as sleep } from "node:timers/promises";
import type { KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { CodeRunner } from "../../keeper/core/jobs/code-runner.ts";
import { Keeper } from "../../keeper/core/keeper.ts";
import type { ChainContext } from "../../keeper/core/ports/context.ts";
import type { KeeperDeps } from "../../keeper/core/state/deps.ts";
import { PassContext } from "../../keeper/core/state/pass-context.ts";
import { networkDeps } from "../../keeper/network.ts";
import { nodeSql } from "../local/node-sql.ts";

/** The keeper's own parts on an empty store in memory, with the sender taken out, so that nothing can be signed. */
export class Probe {
  readonly keeper: Keeper;
  readonly network: NetworkConfig;
  readonly #deps: KeeperDeps;
  #context?: ChainContext;

  constructor(config: KeeperConfig, network: NetworkConfig) {
    this.network = network;
    const host = { sql: nodeSql(), clock: { nowMs: Date.now, sleep }, fetch, write: () => {} };
    const deps = networkDeps({ ...config, networks: [network] }, network.name, host);
    this.#deps = {
      ...deps,
      openChain: (context) => {
        this.#context = context;
        return { ...deps.openChain(context), sender: undefined };
      },
    };
    this.keeper = new Keeper(this.#deps);
  }

  /** Runs `work` as a pass would be run, with one invocation's budget of requests. */
  async inPass<Result>(
    work: (network: PassContext, context: ChainContext) => Promise<Result>,
  ): Promise<Result> {
    const unit = this.#deps.store.lease();
    const network =
      unit && new PassContext(this.#deps, unit, new CodeRunner(this.#deps.runCode, () => {}).forPass());
    if (!network || !this.#context) throw new Error("a probe runs one pass at a time");
    try {
      const result = await work(network, this.#context);
      network.commit();
      return result;
    } finally {
      unit.release();
    }
  }
}
