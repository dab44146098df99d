import { formatAmount } from "../../../core/amount.ts";
import { max, min } from "../../../core/bigints.ts";
import type { UnsentFailure } from "../../../core/ports/work.ts";
import type { HeadState } from "../heads.ts";
import { bid } from "../pricing.ts";
import { maxGasAt } from "../simulation/gas-limit.ts";
import type { RegistryContext } from "./context.ts";

/** How much the registry may send now. */
export interface Room {
  flights: number;
  /** The most that one transaction's gas limit may be. */
  gasEach: bigint;
  /** The most that their gas limits may come to together. */
  gas: bigint;
  /** Why a task that needs more than `gas` must wait. If funds are the cause, health is told too. */
  turnAway(task: string, gas: bigint): UnsentFailure;
}

/** Gas limits are worst cases, and about a third of each is used. So this fills a block and queues little. */
const BLOCKS_OF_GAS_LIMIT = 2n;

/**
 * Where there are jobs, the registry leaves them half of `max_in_flight`, the balance and `daily_spend`. A job's
 * nonce also queues behind the registry's, so the registry sends no more than a block can take.
 */
export function roomFor({ config, context, scope, reader }: RegistryContext, head: HeadState): Room {
  const shares = config.jobs.length > 0 ? 2 : 1;
  const unmined = context.flights().filter((flight) => !flight.mined);
  const own = unmined.filter((flight) => flight.scope === scope);
  const flights = Math.min(
    Math.max(1, Math.floor(config.maxInFlight / shares)) - own.length,
    config.maxInFlight - unmined.length,
  );

  const price = bid(head.price, config.maxGasPrice).cap;
  const promised = own.reduce((total, flight) => total + flight.risk, 0n);
  const forJobs = config.dailySpend && shares > 1 ? config.dailySpend / 2n : 0n;
  let gas = BLOCKS_OF_GAS_LIMIT * head.gasLimit;
  const boughtBy = (amount: bigint | undefined) =>
    amount === undefined || price === 0n ? gas : amount / price;
  gas -= promised / max(price, 1n);
  // A watcher only simulates, which takes no money.
  if (!config.watchOnly) gas = min(gas, boughtBy(head.balance / BigInt(shares) - promised));
  while (gas > 0n && !context.budget.affords(gas * price + forJobs)) gas = (gas * 7n) / 8n;

  const gasEach = min(gas, boughtBy(config.maxFee), maxGasAt(head, reader.traits), head.gasLimit / 3n);

  function turnAway(task: string, gasNeeded: bigint): UnsentFailure {
    const cost = gasNeeded * price;
    const balanceNeeded = cost * BigInt(shares);
    if (gasNeeded > head.gasLimit) {
      const reason = `it needs a gas limit of ${gasNeeded}, and a block holds ${head.gasLimit}`;
      return { kind: "not_sent", cause: "task", reason };
    }
    // Work that only waits behind the registry's own transactions is not short of funds.
    if (!config.watchOnly && own.length === 0) {
      const isPoor = balanceNeeded > head.balance;
      context.budget.turnAway(task, isPoor ? "balance" : "daily_spend", isPoor ? balanceNeeded : cost);
    }
    const reason = `the registry's share of the keeper's balance and daily_spend has no room for ${formatAmount(cost, config.coin)}`;
    return { kind: "not_sent", cause: "keeper", reason };
  }
  return { flights, gas, gasEach, turnAway };
}
