import type { Coin, JobSettings } from "../core/settings.ts";
import { amount } from "./fields.ts";

export const jobDailySpend = (coin: Coin) =>
  amount(coin)
    .describe("The most that this job may spend in a UTC day. The network's daily_spend applies as well.")
    .optional();

interface WrittenCaps {
  daily_spend?: bigint;
  max_fee?: bigint;
  max_gas_price?: bigint;
}

export function readCaps(job: WrittenCaps): Pick<JobSettings, "dailySpend" | "caps"> {
  const caps = Object.entries({ maxFee: job.max_fee, maxGasPrice: job.max_gas_price }).filter(
    ([, cap]) => cap !== undefined,
  );
  return { dailySpend: job.daily_spend, caps: caps.length > 0 ? Object.fromEntries(caps) : undefined };
}
