import { getApplicationAddress } from "algosdk";
import type { AlgorandConfig } from "../../../config/types.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Balance, Simulation, Simulator } from "../../../core/ports/simulator.ts";
import type { Failure, Work } from "../../../core/ports/work.ts";
import type { Algod } from "../node/algod.ts";
import type { Call, Payload } from "../types.ts";
import { GroupBuilder } from "./group-builder.ts";
import { type Payer, payerOf } from "./simulate-group.ts";

const TOO_POOR: Failure = {
  kind: "not_sent",
  cause: "keeper",
  reason: "the keeper's balance is too low to run it",
};

export class AlgorandSimulator implements Simulator<Call, Payload> {
  readonly #algod: Algod;
  readonly #config: AlgorandConfig;
  readonly #context: ChainContext;
  readonly #address?: string;

  constructor(algod: Algod, config: AlgorandConfig, context: ChainContext, address: string | undefined) {
    this.#algod = algod;
    this.#config = config;
    this.#context = context;
    this.#address = address;
  }

  async balance(): Promise<Balance | undefined> {
    return this.#address === undefined ? undefined : this.#algod.funds(this.#address);
  }

  async simulate(work: Work<Call>[]): Promise<Simulation<Payload>> {
    const { key, maxFee } = this.#config;
    const payer = await this.#payerFor(work);
    if (!payer || payer.spendable < payer.params.minFee) {
      return {
        txs: [],
        failedAttempts: work.flatMap(({ occurrences }) =>
          occurrences.map((occurrence) => ({ occurrence, failure: TOO_POOR })),
        ),
      };
    }
    const builder = new GroupBuilder(this.#algod, payer, this.#config, this.#context.budget.requestsLeft());
    const simulation = await builder.build(work);
    // What failed on less than we would gladly have paid may have failed for that alone.
    if (key && payer.spendable < maxFee)
      for (const failedAttempt of simulation.failedAttempts) failedAttempt.failure = TOO_POOR;
    return simulation;
  }

  /** A watcher tries upkeeps from the registry's own account, which their escrows fund. */
  async #payerFor([first]: Work<Call>[]): Promise<Payer | undefined> {
    const { key, registry } = this.#config;
    if (!key && registry !== undefined && first?.call.execution) {
      return payerOf(this.#algod, getApplicationAddress(registry).toString());
    }
    return this.#address === undefined
      ? undefined
      : payerOf(this.#algod, this.#address, this.#context.spendable());
  }
}
