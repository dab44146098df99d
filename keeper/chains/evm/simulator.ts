import { formatGwei, size, zeroAddress } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import { formatAmount } from "../../core/amount.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import type { Balance, Head, PreparedTx, Simulation, Simulator } from "../../core/ports/simulator.ts";
import type { Failure, Work } from "../../core/ports/work.ts";
import type { HeadState } from "./heads.ts";
import { bid, ceilingOf, costOf, dataFee, type Price } from "./pricing.ts";
import { callsPerSimulation, type GasResult, simulateCalls } from "./simulation/simulate.ts";
import type { Call, Payload, Reader } from "./types.ts";

/** For batches that end part full, and for a look at a doubtful target. */
const SPARE_REQUESTS = 4;
/** geth's pool takes no transaction over 128 KiB, and one that is never taken holds up every later nonce. */
const MAX_DATA_BYTES = 127 * 1_024;

type OnHead = (head: HeadState) => Promise<void> | undefined;

export class EvmSimulator implements Simulator<Call, Payload> {
  readonly #config: EvmConfig;
  readonly #context: ChainContext;
  readonly #reader: Reader;
  readonly #onHead: OnHead;

  constructor(config: EvmConfig, context: ChainContext, reader: Reader, onHead: OnHead) {
    this.#config = config;
    this.#context = context;
    this.#reader = reader;
    this.#onHead = onHead;
  }

  lastHead(): Head | undefined {
    const last = this.#reader.heads.last();
    return last && { height: last.height, seenAtMs: last.seenAtMs };
  }

  async head(): Promise<Head> {
    const head = await this.#reader.heads.current();
    await this.#onHead(head);
    return this.lastHead() ?? { height: head.height, seenAtMs: this.#context.clock.nowMs() };
  }

  async chainTimeMs(): Promise<number> {
    return (await this.#reader.heads.current()).timeMs;
  }

  expectedAtMs(height: number): number {
    return this.#reader.heads.expectedAtMs(height);
  }

  waitFromMs(height: number): number {
    return this.expectedAtMs(height);
  }

  waitFor(height: number, byMs: number): Promise<void> {
    return this.#reader.heads.waitFor(height, byMs);
  }

  async funds(): Promise<Balance | undefined> {
    if (this.#reader.heads.account === zeroAddress) return undefined;
    const { balance } = await this.#reader.heads.current();
    return { balance, spendable: balance };
  }

  async simulate(offered: Work<Call>[]): Promise<Simulation<Payload>> {
    const { price } = await this.#reader.heads.current();
    const callsEach = callsPerSimulation(this.#reader) + 1;
    const work = offered.slice(0, this.#reader.node.callsLeft(SPARE_REQUESTS) / callsEach);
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
        cause: "task",
        reason: `its ${size(data)} bytes of calldata are more than a node's pool takes`,
      };
    }
    const unpriced = { to, data, value, gas: result.gas };
    const ceiling = ceilingOf(unpriced, price, this.#config);
    if (ceiling !== undefined && price.gasPrice > ceiling) {
      return {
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
