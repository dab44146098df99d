// The settings that a registry is deployed with. Its fees are worked out from the chain's prices, because gas
// costs a thousand times more on one chain than on another, and the fees must pay keepers for gas.
import type { ContractFunctionReturnType } from "viem";
import type { registryAbi } from "../../../../contracts/evm/artifacts/registry-abi.ts";
import { max, min } from "../../../core/bigints.ts";
import { MARGIN_GAS, transitionGas } from "./transition-gas.ts";

type Read<Name extends "getConfig" | "getChainLimits" | "getKeeperTerms"> = ContractFunctionReturnType<
  typeof registryAbi,
  "view",
  Name
>;
export type RegistryConfig = Read<"getConfig">;
export type ChainLimits = Read<"getChainLimits">;
export type KeeperTerms = Read<"getKeeperTerms">;

export interface RegistrySettings {
  config: RegistryConfig;
  limits: ChainLimits;
  terms: KeeperTerms;
}

export type SettingOverrides = { [Group in keyof RegistrySettings]?: Partial<RegistrySettings[Group]> };

/** What a chain charges, in wei. */
export interface Market {
  gasPrice: bigint;
  /** The part of `gasPrice` that is above the base fee. */
  tip: bigint;
  /** What a rollup adds to a transaction that runs one task. */
  dataFee: bigint;
}

/** The registry bills every task for at least this much gas, as `Fees.sol` says. */
export const MIN_BILLED_GAS = 100_000n;

/** Keepers are paid in full until the chain's prices are this many times what they were at deployment. */
const PRICE_HEADROOM = 3n;
/** A development chain can quote a price of nothing. */
const MIN_PRICE_WEI = 1_000_000n;
const DAY_SECS = 86_400n;
const SHORT_CYCLE_SECS = 600n;
/** The registry's fee arithmetic has eight decimals. */
const ONE = 10n ** 8n;

const CAPACITIES = {
  registryMaxGasCap: 80_000_000n,
  sysRegistryMaxGasCap: 2_000_000n,
  taskDurationCapSecs: 604_800n,
  sysTaskDurationCapSecs: 2_626_560n,
  taskCapacity: 400,
  sysTaskCapacity: 40,
  congestionThresholdPercentage: 50,
  congestionExponent: 6,
  maxCongestionExponent: 6,
};

/** A task of this size still fits in a transaction under EIP-7825's cap of 2^24. */
const LIMITS: ChainLimits = { txGasLimitCap: 15_000_000, minGasPrice: 0n };

/** The defaults for this market, around the settings that are given. One unit of the fee token counts as one wei. */
export function settingsFor(market: Market, overrides: SettingOverrides = {}): RegistrySettings {
  const given = { ...CAPACITIES, ...overrides.config };
  // Every transition costs gas, so cycles are long, unless that would leave tasks no time to live.
  const isShortLived = min(given.taskDurationCapSecs, given.sysTaskDurationCapSecs) < 2n * DAY_SECS;
  const cycleDurationSecs = given.cycleDurationSecs ?? (isShortLived ? SHORT_CYCLE_SECS : DAY_SECS);
  const flatPremiumWei = overrides.terms?.flatPremiumWei ?? PRICE_HEADROOM * market.dataFee;
  // The smallest task pays for a whole transition, so that a registry with only one task pays its keeper too.
  const gasPrice = PRICE_HEADROOM * max(market.gasPrice, MIN_PRICE_WEI);
  const cycleFee = (transitionGas(1) + MARGIN_GAS) * gasPrice + 2n * flatPremiumWei;
  const ratePerSec = rateThatCharges(cycleFee, { ...given, cycleDurationSecs });
  return {
    config: {
      cycleDurationSecs,
      automationBaseFeeWeiPerSec: ratePerSec,
      congestionBaseFeeWeiPerSec: ratePerSec,
      // This pays for the transitions that admit a task and drop it, which are dearer than those between.
      flatRegistrationFeeWei: (5n * cycleFee) / 2n,
      ...given,
    },
    limits: { ...LIMITS, ...overrides.limits },
    terms: {
      maxTipWei: max(PRICE_HEADROOM * market.tip, MIN_PRICE_WEI),
      premiumBps: 2_000,
      flatPremiumWei,
      predicateGasCap: 200_000,
      brokenGraceSecs: 3_600,
      maxRewardPerTask: 2n * cycleFee,
      maxRewardPerCycle: BigInt(given.taskCapacity + given.sysTaskCapacity + 2) * cycleFee,
      ...overrides.terms,
    },
  };
}

/** What the smallest task pays for a cycle, while the registry is not congested. */
export function leastCycleFee(config: RegistryConfig): bigint {
  return (config.automationBaseFeeWeiPerSec * leastShare(config)) / ONE;
}

type Shape = Pick<RegistryConfig, "cycleDurationSecs" | "registryMaxGasCap" | "congestionExponent">;

/** The rate is kept low enough for a full registry's to fit 128 bits, which the contract requires. */
function rateThatCharges(cycleFee: bigint, shape: Shape): bigint {
  const rate = (cycleFee * ONE) / max(leastShare(shape), 1n) + 1n;
  return min(rate, (1n << 127n) >> BigInt(shape.congestionExponent));
}

/** A gas cap of 0 is left for the contract to refuse. */
function leastShare({ cycleDurationSecs, registryMaxGasCap }: Shape): bigint {
  return (cycleDurationSecs * MIN_BILLED_GAS * ONE) / max(registryMaxGasCap, 1n);
}

/** A typical task runs every hour, and its call uses half of its 100,000 gas. */
const TYPICAL = { runsPerDay: 24n, callGas: 50_000n };
/** The registry's own gas for a batch, and for each run in it. */
const OVERHEAD_GAS = { batch: 43_000n, run: 36_000n };

/** An estimate of a day with this many typical tasks, one keeper and no congestion. */
export function dailyFigures({ config, terms }: RegistrySettings, market: Market, tasks = 1) {
  const count = BigInt(tasks);
  const perDay = (perCycle: bigint) => (perCycle * DAY_SECS) / max(config.cycleDurationSecs, 1n);
  const mostPrice = market.gasPrice - market.tip + terms.maxTipWei;
  const repaidPrice = min(market.gasPrice, mostPrice);

  const batchGas = OVERHEAD_GAS.batch + count * (OVERHEAD_GAS.run + TYPICAL.callGas);
  const premium = (batchGas * mostPrice * BigInt(terms.premiumBps)) / 10_000n + count * terms.flatPremiumWei;
  const batchPayment = batchGas * repaidPrice + premium;
  const batchCost = batchGas * market.gasPrice + market.dataFee;

  const reward = min(
    (transitionGas(tasks) + MARGIN_GAS) * repaidPrice + 2n * terms.flatPremiumWei,
    count * leastCycleFee(config),
    (count + 1n) * terms.maxRewardPerTask,
    terms.maxRewardPerCycle,
  );
  const transitionCost = transitionGas(tasks) * market.gasPrice + 2n * market.dataFee;
  return {
    /** What one task pays for its place. */
    taskFees: perDay(leastCycleFee(config)),
    /** What one task pays for its runs. */
    taskRuns: (TYPICAL.runsPerDay * batchPayment) / count,
    keeperProfit: TYPICAL.runsPerDay * (batchPayment - batchCost) + perDay(reward - transitionCost),
  };
}
