import { max, min } from "../../../core/bigints.ts";
import type { FeeCaps } from "../../../core/settings.ts";
import { dataFee, type Price } from "../pricing.ts";
import type { SenderContext } from "./context.ts";
import { carriesCall, type EvmFlight } from "./flight.ts";
import { payloadOf } from "./signer.ts";

/**
 * The caps that a job sets on raising its call's price, with what is left of its `daily_spend` as a cap on the fee.
 * A no-op frees a nonce for every job, so only the network's caps hold it.
 */
export function jobCapsOf(
  flight: EvmFlight,
  { config, context }: SenderContext,
  price: Price,
): FeeCaps | undefined {
  const name = flight.scope === "jobs" && carriesCall(flight) ? flight.occurrences[0]?.task : undefined;
  const job = name === undefined ? undefined : config.jobs.find((each) => each.name === name);
  if (job?.dailySpend === undefined) return job?.caps;
  // All of the job's flights may be raised in one pass, so each gets an equal share.
  const flights = BigInt(Math.max(1, context.records("jobs").inFlight(job.name).length));
  const share = max(0n, context.budget.leftForJob(job.name) ?? 0n) / flights;
  const { value, data } = payloadOf(flight);
  // A flight's risk counts the data fee twice, and `max_fee` counts it once.
  const affordable = flight.risk + share - value - dataFee(price, data);
  return { ...job.caps, maxFee: min(affordable, job.caps?.maxFee ?? config.maxFee ?? affordable) };
}
