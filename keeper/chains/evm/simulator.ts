import { zeroAddress } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import { formatAmount } from "../../core/amount.ts";
import { max, min } from "../../core/bigints.ts";
import type { ChainContext } from "../../core/ports/context.ts";
import type { Balance, PreparedTx, Simulation, Simulator } from "../../core/ports/simulator.ts";
import type { UnsentFailure, Work } from "../../core/ports/work.ts";
import { isKms } from "../keys/key.ts";
import type { HeadState } from "./heads.ts";
import {
  bid,
  type Caps,
  ceilingOf,
  costOf,
  dataFee,
  type Price,
  whyOverMaxGasPrice,
  withTipFitted,
} from "./pricing.ts";
import { unknownTargets } from "./simulation/contracts.ts";
import { whyRuledOut } from "./simulation/gas-limit.ts";
import { type GasResult, simulateCalls, withFollowers } from "./simulation/simulate.ts";
import type { Call, Payload, Reader } from "./types.ts";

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
    const { balance, price } = await this.#reader.heads.current();
    const isGasFree = price.gasPrice === 0n && price.dataFeePerByte === 0n;
    return { balance, spendable: balance, ...(isGasFree && { isGasFree }) };
  }

  hasBalance(): boolean {
    return this.#reader.heads.hasCurrent;
  }

  async simulate(offered: Work<Call>[]): Promise<Simulation<Payload>> {
    const head = await this.#reader.heads.current();
    const work = this.#withinBudget(offered);
    const untried = work.flatMap(({ call }) => (call.simulated ? [] : call));
    const failing = work.filter(({ isFailing }) => isFailing);
    const results = await simulateCalls(this.#reader, untried, new Set(failing.map(({ call }) => call)));

    const simulation: Simulation<Payload> = { txs: [], failedAttempts: [] };
    for (const { call, occurrences, caps } of work) {
      const result = call.simulated ? { gas: call.gasLimit } : results.shift();
      const prepared = result && this.#price({ call, occurrences, caps }, result, head);
      if (!prepared) continue;
      if ("payload" in prepared) simulation.txs.push(prepared);
      else
        simulation.failedAttempts.push(
          ...occurrences.map((occurrence) => ({ occurrence, failure: prepared })),
        );
    }
    return simulation;
  }

  /** As much of the work as the budget can simulate, sign and send. */
  #withinBudget(offered: Work<Call>[]): Work<Call>[] {
    const { node } = this.#reader;
    const allowed = node.callsLeft(this.#context.budget.keptBy("EVM simulation"));
    const targets = new Set<string>();
    // A signature from a KMS takes a whole request, which could have carried a batch of calls.
    const callsToSign = isKms(this.#config.key) ? node.limits.callsPerRequest() : 0;
    let calls = 0;
    return offered.filter(({ call }) => {
      calls += 1 + callsToSign;
      if (!call.simulated) {
        const withoutSimulateV1 = call.followedBy?.length ? 4 : 3;
        calls += node.limits.has("eth_simulateV1") ? 2 : withoutSimulateV1;
        for (const target of unknownTargets(this.#reader, withFollowers(call))) targets.add(target);
      }
      return calls + targets.size <= allowed;
    });
  }

  #price(
    { occurrences, call, caps: ownCaps }: Work<Call>,
    result: GasResult,
    head: HeadState,
  ): PreparedTx<Payload> | UnsentFailure {
    if ("cause" in result)
      return { kind: result.cause === "target" ? "simulation_reverted" : "not_sent", ...result };
    const caps = { ...this.#config, ...ownCaps };
    const minTip = max(caps.minTip, this.#reader.traits.minTip);
    const price = ownCaps ? withTipFitted(head.price, { ...caps, minTip }) : head.price;
    const unpriced = { to: call.to, data: call.data, value: call.value, gas: result.gas };
    // A price over `max_gas_price` is waited out, so a pool's refusal at that price is not the task's fault.
    const gasPrice = min(head.price.gasPrice, caps.maxGasPrice ?? head.price.gasPrice);
    const ruledOut = whyRuledOut(
      unpriced,
      { ...head, price: { ...head.price, gasPrice } },
      this.#reader.traits,
    );
    if (ruledOut) return { kind: "not_sent", cause: "task", reason: ruledOut };
    const ceiling = ceilingOf(unpriced, price, caps);
    if (ceiling !== undefined && price.gasPrice > ceiling) {
      const fee = unpriced.gas * price.gasPrice + dataFee(price, call.data);
      return { kind: "not_sent", cause: "keeper", reason: this.#whyTooCostly(fee, price, caps) };
    }
    const payload = { ...unpriced, fees: bid(price, ceiling) };
    const cost = costOf(payload, price);
    return { occurrences, payload, cost, risk: cost };
  }

  #whyTooCostly(fee: bigint, price: Price, caps: Caps): string {
    const [cost, maxFee] = [fee, caps.maxFee ?? 0n].map((amount) => formatAmount(amount, this.#config.coin));
    return whyOverMaxGasPrice(price, caps) ?? `it could cost ${cost}, and max_fee is ${maxFee}`;
  }
}
