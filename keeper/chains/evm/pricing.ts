import { formatEther, formatGwei, type Hex, size } from "viem";
import type { EvmConfig } from "../../config/types.ts";
import { max, min } from "../../core/bigints.ts";

/** The limits of the nodes' transaction pools, as far as their refusals have shown them. */
export interface PoolLimits {
  /** The most that a transaction's gas limit times its fee cap may come to. */
  maxTxFee?: bigint;
  maxGas?: bigint;
  maxBytes?: bigint;
  minTip?: bigint;
}

/** The market at one head. */
export interface Price {
  /** Undefined on a chain that is sent legacy transactions. */
  baseFee?: bigint;
  tip: bigint;
  /** What a transaction sent now pays for each gas. */
  gasPrice: bigint;
  /** What a rollup adds, for posting a transaction to its parent chain. */
  dataFeePerByte: bigint;
  pool: PoolLimits;
}

/** Without a `tip`, these are the fees of a legacy transaction, whose gas price is `cap`. */
export interface Fees {
  cap: bigint;
  tip?: bigint;
}

interface Quotes {
  baseFee?: bigint | null;
  gasPrice: bigint;
  tip: bigint | null;
  dataFeePerByte: bigint;
  pool?: PoolLimits;
}

export type Caps = Pick<EvmConfig, "maxGasPrice" | "maxFee" | "minTip">;

/** The size of a signed transaction without its calldata, rounded up. */
const ENVELOPE_BYTES = 128;
/** geth takes a replacement only if both its cap and its tip are this much higher. */
const MIN_BUMP_PERCENT = 10n;
const BUMP_PERCENT = 20n;
/** If a transaction stays unmined at this multiple of a fresh bid, its price is not the problem. */
const MAX_TIMES_MARKET = 8n;

export function priceOf({ baseFee, gasPrice, tip, dataFeePerByte, pool = {} }: Quotes, caps: Caps): Price {
  const minTip = max(caps.minTip, pool.minTip ?? 0n);
  if (!baseFee) {
    const legacy = max(gasPrice, minTip);
    return { tip: legacy, gasPrice: legacy, dataFeePerByte, pool };
  }
  const wanted = max(tip ?? gasPrice - baseFee, minTip);
  return withTipFitted({ baseFee, tip: wanted, gasPrice: baseFee + wanted, dataFeePerByte, pool }, caps);
}

/** If `max_gas_price` leaves room for the least tip, the tip shrinks to fit. If not, the true price is reported. */
export function withTipFitted(price: Price, { maxGasPrice, minTip }: Caps): Price {
  const { baseFee, pool } = price;
  if (baseFee === undefined || maxGasPrice === undefined) return price;
  if (maxGasPrice < baseFee + max(minTip, pool.minTip ?? 0n)) return price;
  const gasPrice = min(price.gasPrice, maxGasPrice);
  return { ...price, gasPrice, tip: gasPrice - baseFee };
}

export function dataFee({ dataFeePerByte }: Price, data: Hex): bigint {
  return dataFeePerByte * BigInt(size(data) + ENVELOPE_BYTES);
}

/** The most that a transaction can take from the account. The data fee is doubled, since nothing caps it. */
export function costOf(tx: { gas: bigint; data: Hex; value: bigint; fees: Fees }, price: Price): bigint {
  return tx.gas * tx.fees.cap + 2n * dataFee(price, tx.data) + tx.value;
}

/** The highest gas price that the operator's caps and the pool's fee cap allow this transaction, if any applies. */
export function ceilingOf(tx: { gas: bigint; data: Hex }, price: Price, caps: Caps): bigint | undefined {
  const maxFee = caps.maxFee === undefined ? undefined : max(0n, caps.maxFee - dataFee(price, tx.data));
  const byTotals = [maxFee, price.pool.maxTxFee].map((total) =>
    total === undefined ? undefined : total / tx.gas,
  );
  const [ceiling, ...others] = [caps.maxGasPrice, ...byTotals].filter((each) => each !== undefined);
  return ceiling === undefined ? undefined : min(ceiling, ...others);
}

/** Why the pool would refuse this transaction at the market's price, going by the refusals that it has given. */
export function whyPoolRefuses({ gas, data }: { gas: bigint; data: Hex }, price: Price): string | undefined {
  const { maxTxFee, maxGas, maxBytes } = price.pool;
  if (maxGas !== undefined && gas > maxGas) {
    return `transaction gas limit too high: it is ${gas}, and the node's cap is ${maxGas}`;
  }
  const bytes = size(data) + ENVELOPE_BYTES;
  if (maxBytes !== undefined && bytes > maxBytes) {
    return `oversized data: the transaction has about ${bytes} bytes, and the node's limit is ${maxBytes}`;
  }
  if (maxTxFee !== undefined && gas * price.gasPrice > maxTxFee) {
    const [fee, cap] = [gas * price.gasPrice, maxTxFee].map((wei) => formatEther(wei));
    return `tx fee (${fee}) exceeds the configured cap (${cap}) of the node. It has a gas limit of ${gas}`;
  }
  return undefined;
}

/** The highest gas limit that the pool takes with a full bid, if a refusal has shown one. */
export function maxGasInPool(price: Price): bigint | undefined {
  const { maxTxFee, maxGas } = price.pool;
  return maxTxFee === undefined ? maxGas : capped(maxTxFee / max(bid(price).cap, 1n), maxGas);
}

/** A cap of twice the base fee outlasts five full blocks, and the chain charges only what it needs. */
export function bid({ baseFee, tip, gasPrice }: Price, ceiling?: bigint): Fees {
  if (baseFee === undefined) return { cap: capped(gasPrice, ceiling) };
  const cap = capped(2n * baseFee + tip, ceiling);
  return { cap, tip: min(tip, cap) };
}

/** Fees at which a pool takes a replacement, or undefined if the ceiling leaves no room for them. */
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

/** Rounds up, and adds at least one wei, because a pool refuses a replacement that is a wei short. */
function raised(fee: bigint, percent: bigint): bigint {
  return fee + max((fee * percent + 99n) / 100n, 1n);
}

function capped(fee: bigint, ceiling: bigint | undefined): bigint {
  return min(fee, ceiling ?? fee);
}

export function whyOverMaxGasPrice({ gasPrice }: Price, { maxGasPrice }: Caps): string | undefined {
  if (maxGasPrice === undefined || gasPrice <= maxGasPrice) return undefined;
  return `gas costs ${formatGwei(gasPrice)} gwei, and max_gas_price is ${formatGwei(maxGasPrice)} gwei`;
}
