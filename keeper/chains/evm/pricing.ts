import { type Hex, size } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import { max, min } from "../../core/bigints.ts";

/** The market at one head. */
export interface Price {
  /** Absent on a chain that takes legacy transactions. */
  baseFee?: bigint;
  tip: bigint;
  /** What a transaction sent now pays for each gas. */
  gasPrice: bigint;
  /** What a rollup adds, for posting a transaction to its parent chain. */
  dataFeePerByte: bigint;
}

/** With no `tip`, it is a legacy transaction whose price is `cap`. */
export interface Fees {
  cap: bigint;
  tip?: bigint;
}

interface Quotes {
  baseFee?: bigint | null;
  gasPrice: bigint;
  tip: bigint | null;
  dataFeePerByte: bigint;
}

type Caps = Pick<EvmConfig, "maxGasPrice" | "maxFee" | "minTip">;

/** A signed transaction's bytes, less its calldata, and rounded up. */
const ENVELOPE_BYTES = 128;
/** What geth asks of a replacement, on the cap and on the tip alike. */
const MIN_BUMP_PERCENT = 10n;
const BUMP_PERCENT = 20n;
/** A transaction that stays unmined at this multiple of a fresh bid is not waiting for its price. */
const MAX_TIMES_MARKET = 8n;

export function priceOf({ baseFee, gasPrice, tip, dataFeePerByte }: Quotes, caps: Caps): Price {
  if (!baseFee) {
    const legacy = max(gasPrice, caps.minTip);
    return { tip: legacy, gasPrice: legacy, dataFeePerByte };
  }
  const wanted = max(tip ?? gasPrice - baseFee, caps.minTip);
  // Under the cap, a smaller tip still has a chance. Over it, the price is reported as it is.
  const fits = caps.maxGasPrice !== undefined && caps.maxGasPrice >= baseFee + caps.minTip;
  const paid = capped(baseFee + wanted, fits ? caps.maxGasPrice : undefined);
  return { baseFee, tip: paid - baseFee, gasPrice: paid, dataFeePerByte };
}

export function dataFee({ dataFeePerByte }: Price, data: Hex): bigint {
  return dataFeePerByte * BigInt(size(data) + ENVELOPE_BYTES);
}

/** The most that a transaction can take from the account. The data fee is doubled, since nothing caps it. */
export function costOf(tx: { gas: bigint; data: Hex; value: bigint; fees: Fees }, price: Price): bigint {
  return tx.gas * tx.fees.cap + 2n * dataFee(price, tx.data) + tx.value;
}

/** The highest price that the operator's caps allow this transaction, if they limit it. */
export function ceilingOf(tx: { gas: bigint; data: Hex }, price: Price, caps: Caps): bigint | undefined {
  if (caps.maxFee === undefined) return caps.maxGasPrice;
  return capped(max(0n, caps.maxFee - dataFee(price, tx.data)) / tx.gas, caps.maxGasPrice);
}

/** Twice the base fee outlasts five full blocks, and what is not needed is not charged. */
export function bid({ baseFee, tip, gasPrice }: Price, ceiling?: bigint): Fees {
  if (baseFee === undefined) return { cap: capped(gasPrice, ceiling) };
  const cap = capped(2n * baseFee + tip, ceiling);
  return { cap, tip: min(tip, cap) };
}

/** Fees at which a pool takes a replacement. Nothing, if the ceiling leaves no room for that. */
export function bumped(old: Fees, price: Price, ceiling?: bigint): Fees | undefined {
  const fresh = bid(price);
  const cap = capped(
    min(max(raised(old.cap, BUMP_PERCENT), fresh.cap), fresh.cap * MAX_TIMES_MARKET),
    ceiling,
  );
  if (cap < raised(old.cap, MIN_BUMP_PERCENT)) return undefined;
  if (old.tip === undefined) return { cap };
  return { cap, tip: min(max(raised(old.tip, BUMP_PERCENT), price.tip), cap) };
}

/** Rounded up, and by one at least: a pool refuses a replacement that is a wei short. */
function raised(fee: bigint, percent: bigint): bigint {
  return fee + max((fee * percent + 99n) / 100n, 1n);
}

function capped(fee: bigint, ceiling: bigint | undefined): bigint {
  return min(fee, ceiling ?? fee);
}
