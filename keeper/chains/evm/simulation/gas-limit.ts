// A node's estimate is the least gas at which the outer call does not revert. A target that swallows an inner
// out-of-gas succeeds with less than its work needs, so the limit also comes from what a generous run used.
import { type Hex, size } from "viem";
import { max, min } from "../../../core/bigints.ts";
import type { HeadState } from "../heads.ts";
import { maxGasInPool, whyPoolRefuses } from "../pricing.ts";
import { OSAKA_MAX_TX_GAS, type Traits } from "../traits.ts";

export const TRANSFER_GAS = 21_000n;
/** For a run that writes more than its simulation did, or that stops early when `gasleft()` is low. */
const SPARE_SLOTS = 3n;
/** The most that a signed transaction holds beside its calldata. */
const ENVELOPE_BYTES = 160;

export interface GasNeeds {
  data: Hex;
  estimate: bigint;
  /** What a run with plenty of gas used, if the node can tell. */
  gasUsed?: bigint;
  newSlotGas: bigint;
}

export function gasLimitFor(needs: GasNeeds, head: HeadState, traits: Traits): bigint {
  const needed = max(needs.estimate, needs.gasUsed ?? 0n);
  if (needs.data === "0x" && needed <= TRANSFER_GAS) return TRANSFER_GAS;
  // The margin gives way to any cap, since only the gas that is needed may rule a call out.
  return max(needed, min(withMargin(needed, needs, traits), maxGasAt(head, traits)));
}

function withMargin(needed: bigint, { gasUsed, newSlotGas }: GasNeeds, traits: Traits): bigint {
  if (traits.chargesGasLimit) return needed + needed / 5n;
  // `gasUsed` is net of refunds, which can hide a fifth of the gas. With only an estimate, allow twice that.
  const wanted = gasUsed === undefined ? needed * 2n : max(needed + needed / 5n, gasUsed + gasUsed / 3n);
  return wanted + SPARE_SLOTS * newSlotGas;
}

/** Whether refunds, and the gas that each call holds back from the next, account for the estimate. */
export function explainsEstimate(gasUsed: bigint, estimate: bigint): boolean {
  return estimate <= gasUsed + gasUsed / 3n;
}

/** A chain that charges the gas limit reports the limit as used, and such a chain may not be in the table. */
export function reportsLimit(
  { gasUsed = 0n }: { gasUsed?: bigint },
  head: HeadState,
  traits: Traits,
): boolean {
  return traits.chargesGasLimit || gasUsed >= generousGas(head);
}

/** The gas that a call is simulated with, unless its job sets `gas_limit`. Every chain allows this much. */
export function generousGas(head: HeadState): bigint {
  return min(OSAKA_MAX_TX_GAS, head.gasLimit);
}

/** The highest gas limit that the keeper chooses by itself, at today's price. */
export function maxGasAt(head: HeadState, { maxTxGas }: Traits): bigint {
  const generous = generousGas(head);
  return min(generous, maxTxGas ?? generous, maxGasInPool(head.price) ?? generous);
}

/** Why no pool would take the transaction, by the chain's known caps or those that a refusal has taught. */
export function whyRuledOut(
  tx: { gas: bigint; data: Hex },
  head: HeadState,
  traits: Traits,
): string | undefined {
  const { name = "a node's pool", maxTxBytes, maxTxGas } = traits;
  if (size(tx.data) + ENVELOPE_BYTES > maxTxBytes) {
    return `its ${size(tx.data)} bytes of calldata are too many: ${name} takes no transaction over ${maxTxBytes} bytes`;
  }
  if (maxTxGas !== undefined && tx.gas > maxTxGas) {
    return `its gas limit of ${tx.gas} is over the ${maxTxGas} that ${name} allows a transaction`;
  }
  if (tx.gas > head.gasLimit)
    return `its gas limit of ${tx.gas} is over the ${head.gasLimit} that a block holds`;
  return whyPoolRefuses(tx, head.price);
}
