import { getApplicationAddress } from "algosdk";
import type { AlgorandConfig } from "../../../config/types.ts";
import { Misconfigured } from "../../../core/errors.ts";
import type { Balance, Simulation, Simulator } from "../../../core/ports/simulator.ts";
import type { Failure, Work } from "../../../core/ports/work.ts";
import type { AlgorandContext } from "../context.ts";
import type { Call, Payload } from "../types.ts";
import { GroupBuilder } from "./group-builder.ts";
import { type Payer, payerOf } from "./simulate-group.ts";

const TOO_POOR: Failure = {
  kind: "not_sent",
  cause: "keeper",
  reason: "the keeper's balance is too low to run it",
};

export class AlgorandSimulator implements Simulator<Call, Payload> {
  readonly #shared: AlgorandContext;
  readonly #config: AlgorandConfig;

  constructor(shared: AlgorandContext, config: AlgorandConfig) {
    this.#shared = shared;
    this.#config = config;
  }

  /** Throws `Misconfigured` for a rekeyed account. Its simulations pass, and the chain refuses all that it signs. */
  async balance(): Promise<Balance | undefined> {
    const { algod, address } = this.#shared;
    if (address === undefined) return undefined;
    const { rekeyedTo, ...balance } = await algod.account(address);
    if (!this.#config.key || !rekeyedTo || rekeyedTo === address) return balance;
    throw new Misconfigured(
      `The keeper's account, ${address}, is rekeyed to ${rekeyedTo}, so its own key cannot sign for it. Rekey it back, or set the key of another account.`,
    );
  }

  async simulate(work: Work<Call>[]): Promise<Simulation<Payload>> {
    const { algod, context, errors } = this.#shared;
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
    const simulation = await new GroupBuilder(
      algod,
      payer,
      this.#config,
      context.budget.requestsLeft(),
    ).build(work);
    for (const attempt of simulation.failedAttempts) {
      // A simulation that could not offer `max_fee` may have failed for that reason alone.
      attempt.failure = key && payer.spendable < maxFee ? TOO_POOR : await errors.explain(attempt.failure);
    }
    return simulation;
  }

  /** A watcher tries upkeeps from the registry's own account, which their escrows fund. */
  async #payerFor(work: Work<Call>[]): Promise<Payer | undefined> {
    const { algod, context, address } = this.#shared;
    const { key, registry } = this.#config;
    if (!key && registry !== undefined && work[0]?.call.execution)
      return payerOf(algod, getApplicationAddress(registry).toString());
    // Each group takes at least two requests: a simulation and a send.
    const groups = Math.min(work.length, Math.ceil(context.budget.requestsLeft() / 2));
    return address === undefined
      ? undefined
      : payerOf(algod, address, { spendable: context.spendable(), groups });
  }
}
