import { formatGwei, size, zeroAddress } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import { formatAmount } from "../../core/amount.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import type { Balance, PreparedTx, Simulation, Simulator } from "../../core/ports/simulator.ts";
import type { Failure, Work } from "../../core/ports/work.ts";
import { bid, ceilingOf, costOf, dataFee, type Price } from "./pricing.ts";
import { callsPerSimulation, type GasResult, simulateCalls } from "./simulation/simulate.ts";
import type { Call, Payload, Reader } from "./types.ts";

/** geth's pool takes no transaction over 128 KiB, and one that is never taken holds up every later nonce. */
const MAX_DATA_BYTES = 127 * 1_024;

export class EvmSimulator implements Simulator<Call, Payload> {
  readonly #config: EvmConfig;
  readonly #context: ChainContext;
  readonly #reader: Reader;

  constructor(config: EvmConfig, context: ChainContext, reader: Reader) {
    this.#config = config;
    this.#context = context;
    this.#reader = reader;
  }

  async balance(): Promise<Balance | undefined> {
    if (this.#reader.heads.account === zeroAddress) return undefined;
    const { balance } = await this.#reader.heads.current();
    return { balance, spendable: balance };
  }

  async simulate(offered: Work<Call>[]): Promise<Simulation<Payload>> {
    const { price } = await this.#reader.heads.current();
    const callsEach = callsPerSimulation(this.#reader) + 1;
    const work = offered.slice(
      0,
      this.#reader.node.callsLeft(this.#context.budget.keptBy("EVM simulation")) / callsEach,
    );
    const untried = work.filter(({ call }) => !call.simulated);
    const results = await simulateCalls(
      this.#reader,
      untried.map(({ call }) => call),
    );

    const simulation: Simulation<Payload> = { txs: [], failedAttempts: [] };
    for (const each of work) {
      const result = each.call.simulated ? { gas: each.call.gasLimit } : results[untried.indexOf(each)];
      const prepared = result && this.#price(each, result, price);
      if (!prepared) continue;
      if ("payload" in prepared) simulation.txs.push(prepared);
      else
        simulation.failedAttempts.push(
          ...each.occurrences.map((occurrence) => ({ occurrence, failure: prepared })),
        );
    }
    return simulation;
  }

  #price({ occurrences, call }: Work<Call>, result: GasResult, price: Price): PreparedTx<Payload> | Failure {
    if ("failure" in result) return result.failure;
    const { to, data, value } = call;
    if (size(data) > MAX_DATA_BYTES) {
      return {
        kind: "not_sent",
        cause: "task",
        reason: `its ${size(data)} bytes of calldata are more than a node's pool takes`,
      };
    }
    const unpriced = { to, data, value, gas: result.gas };
    const ceiling = ceilingOf(unpriced, price, this.#config);
    if (ceiling !== undefined && price.gasPrice > ceiling) {
      return {
        kind: "not_sent",
        cause: "keeper",
        reason: this.#whyTooDear(unpriced.gas * price.gasPrice + dataFee(price, data), price),
      };
    }
    const payload = { ...unpriced, fees: bid(price, ceiling) };
    const cost = costOf(payload, price);
    return { occurrences, payload, cost, risk: cost };
  }

  #whyTooDear(fee: bigint, { gasPrice }: Price): string {
    const { maxGasPrice, maxFee = 0n, coin } = this.#config;
    if (maxGasPrice !== undefined && gasPrice > maxGasPrice) {
      return `gas costs ${formatGwei(gasPrice)} gwei, and max_gas_price is ${formatGwei(maxGasPrice)} gwei`;
    }
    return `it could cost ${formatAmount(fee, coin)}, and max_fee is ${formatAmount(maxFee, coin)}`;
  }
}
