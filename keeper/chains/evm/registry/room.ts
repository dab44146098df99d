import { max, min } from "../../../core/bigints.ts";
import type { HeadState } from "../heads.ts";
import { bid } from "../pricing.ts";
import { MAX_GAS } from "../simulation/simulate.ts";
import type { RegistryContext } from "./context.ts";

/** How much the registry may put in the air now. */
export interface Room {
  flights: number;
  /** The gas limit of one transaction. */
  gasEach: bigint;
  /** The gas limits of all of them. */
  gas: bigint;
}

/** Limits are worst cases, and about a third of one is used. So this fills a block and leaves little queued. */
const BLOCKS_OF_GAS_LIMIT = 2n;

/**
 * Where there are jobs, the registry leaves them half of everything: places in the air, the balance, and
 * `daily_spend`. A job's nonce also queues behind the registry's, so no more is sent than a block can take.
 */
export function roomFor({ config, context, scope }: RegistryContext, head: HeadState): Room {
  const shares = config.jobs.length > 0 ? 2 : 1;
  const unmined = context.flights().filter((flight) => !flight.mined);
  const own = unmined.filter((flight) => flight.scope === scope);
  const flights = Math.min(
    Math.max(1, Math.floor(config.maxInFlight / shares)) - own.length,
    config.maxInFlight - unmined.length,
  );

  const price = max(bid(head.price, config.maxGasPrice).cap, 1n);
  const promised = own.reduce((total, flight) => total + flight.risk, 0n);
  const forJobs = config.dailySpend && shares > 1 ? config.dailySpend / 2n : 0n;
  let gas = BLOCKS_OF_GAS_LIMIT * head.gasLimit - promised / price;
  // A watcher only simulates, which takes no money.
  if (!config.watchOnly) gas = min(gas, (head.balance / BigInt(shares) - promised) / price);
  while (gas > 0n && !context.budget.affords(gas * price + forJobs)) gas = (gas * 7n) / 8n;

  const underMaxFee = config.maxFee === undefined ? gas : config.maxFee / price;
  return { flights, gas, gasEach: min(gas, underMaxFee, MAX_GAS, head.gasLimit / 3n) };
}
