import { getApplicationAddress } from "algosdk";
import type { AlgorandConfig } from "../../../config/types.ts";
import type { Balance, Simulation, Simulator } from "../../../core/ports/simulator.ts";
import type { Failure, Work } from "../../../core/ports/work.ts";
import { isKms, requestsToSign } from "../../keys/key.ts";
import { noteAuthorizer } from "../authorizer.ts";
import type { AlgorandContext } from "../context.ts";
import type { Call, Payload } from "../types.ts";
import { draftsOf } from "./alone.ts";
import { GroupBuilder } from "./group-builder.ts";
import { type Payer, payerOf } from "./simulate-group.ts";

const TOO_POOR: Failure = {
  kind: "not_sent",
  cause: "keeper",
  reason: "the keeper's balance is too low to run it",
};

/** Enough to simulate, split and send the groups that several upkeeps share, and to sign some padding. */
const REQUESTS_FOR_SHARED_GROUPS = 10;

export class AlgorandSimulator implements Simulator<Call, Payload> {
  readonly #shared: AlgorandContext;
  readonly #config: AlgorandConfig;

  constructor(shared: AlgorandContext, config: AlgorandConfig) {
    this.#shared = shared;
    this.#config = config;
  }

  /** Throws `Misconfigured` if the keeper's secret may not sign for the account. */
  async balance(): Promise<Balance | undefined> {
    const { algod, context, address } = this.#shared;
    if (address === undefined) return undefined;
    const { rekeyedTo, ...balance } = await algod.account(address);
    noteAuthorizer(context, this.#config, rekeyedTo);
    return balance;
  }

  async simulate(offered: Work<Call>[]): Promise<Simulation<Payload>> {
    const { algod, context, errors } = this.#shared;
    const { key, maxFee } = this.#config;
    const work = isKms(key) ? signableIn(context.budget.requestsLeft(), offered) : offered;
    const payer = await this.#payerFor(work);
    if (!payer || payer.spendable < payer.params.minFee) {
      return {
        txs: [],
        failedAttempts: work.flatMap(({ occurrences }) =>
          occurrences.map((occurrence) => ({ occurrence, failure: TOO_POOR })),
        ),
      };
    }
    const requests = context.budget.requestsLeft() - requestsToSign(key, work.flatMap(draftsOf).length);
    const simulation = await new GroupBuilder(algod, payer, this.#config, requests).build(work);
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

/** The first of the work, as much as these requests can simulate, sign in a KMS and send. It is never none. */
function signableIn(requests: number, work: Work<Call>[]): Work<Call>[] {
  let needed = REQUESTS_FOR_SHARED_GROUPS;
  return work.filter((item, index) => {
    needed += draftsOf(item).length + (item.call.execution?.mayShareGroup ? 0 : 2);
    return index === 0 || needed <= requests;
  });
}
