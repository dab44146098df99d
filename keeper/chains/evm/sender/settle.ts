import { type Address, size } from "viem";
import type { NodeReceipt } from "../node/replies.ts";
import { dropped, type EvmFlight, type EvmTxUpdate, type Inclusion, isNoop } from "./flight.ts";
import type { DatedReceipt } from "./receipts.ts";
import { payloadOf } from "./signer.ts";

/** How a flight ends when its receipt is final. */
export function settled(flight: EvmFlight, receipt: DatedReceipt): EvmTxUpdate {
  const { transactionHash: txId, blockNumber: height, timeMs, gasUsed, logs } = receipt;
  const gasPrice = receipt.effectiveGasPrice ?? payloadOf(flight).fees.cap;
  const fee = gasUsed * gasPrice + (receipt.l1Fee ?? 0n);
  if (isNoop(flight, txId) && flight.occurrences.length > 0) return cancelled(flight, fee, gasUsed);
  if (receipt.status === 0) {
    const how = gasUsed === payloadOf(flight).gas ? "ran out of gas" : "reverted";
    const reason = `it passed in simulation, then ${how} in block ${height}`;
    return {
      status: "failed",
      flight,
      failure: { kind: "reverted", cause: "target", reason, txId },
      fee,
      gas: gasUsed,
    };
  }
  const data = { from: flight.signer as Address, logs, gasUsed, gasPrice };
  return {
    status: "confirmed",
    flight,
    receipt: { txId, height, timeMs, fee, gas: gasUsed, value: flight.signed.value, data },
  };
}

/**
 * How a flight ends when it is in a block, but no node has ever had its receipt. Redoing its call could run the
 * call twice, so the flight counts as done, at the most that it could have cost.
 */
export function presumed(flight: EvmFlight, { hash, height }: Inclusion): EvmTxUpdate {
  const { value } = flight.signed;
  const fee = flight.risk - value;
  if (isNoop(flight, hash)) return cancelled(flight, fee);
  const { gas, fees } = payloadOf(flight);
  const data = { logs: [], gasUsed: gas, gasPrice: fees.cap, isPresumed: true };
  return { status: "confirmed", flight, receipt: { txId: hash, height, fee, value, data } };
}

export function dataFeePerByte(flight: EvmFlight, { l1Fee }: NodeReceipt): bigint {
  return (l1Fee ?? 0n) / BigInt(size(flight.signed.raw));
}

function cancelled(flight: EvmFlight, fee: bigint, gas?: bigint): EvmTxUpdate {
  const { refusal } = flight;
  const unwanted = flight.signed.isPrivate
    ? "it went to send_rpc and was not mined while it was wanted"
    : "it was no longer wanted";
  const reason = refusal
    ? `a no-op took its nonce, because ${refusal.reason}`
    : `${unwanted}, and a no-op took its nonce`;
  return { ...dropped(flight, reason, fee), ...(gas && { gas }) };
}
