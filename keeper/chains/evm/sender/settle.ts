import { type Hex, size } from "viem";
import type { NodeReceipt } from "../node/replies.ts";
import { dropped, type EvmFlight, type EvmTxUpdate, isNoop } from "./flight.ts";
import { payloadOf } from "./signer.ts";

/** The end of a flight whose receipt is final. */
export function settled(flight: EvmFlight, receipt: NodeReceipt): EvmTxUpdate {
  const { transactionHash: txId, blockNumber: height, gasUsed, logs } = receipt;
  const gasPrice = receipt.effectiveGasPrice ?? payloadOf(flight).fees.cap;
  const fee = gasUsed * gasPrice + (receipt.l1Fee ?? 0n);
  if (isNoop(flight, txId) && flight.occurrences.length > 0) return cancelled(flight, fee);
  if (receipt.status === 0) {
    const how = gasUsed === payloadOf(flight).gas ? "ran out of gas" : "reverted";
    const reason = `it passed in simulation, then ${how} in block ${height}`;
    return { status: "failed", flight, failure: { kind: "reverted", cause: "target", reason, txId }, fee };
  }
  const data = { logs, gasUsed, gasPrice };
  return { status: "confirmed", flight, receipt: { txId, height, fee, value: flight.signed.value, data } };
}

/**
 * The end of a flight that is in a block, though no node has ever had its receipt. To redo it could run
 * it twice, so it counts as done, at the most that it could have cost.
 */
export function presumed(flight: EvmFlight, { hash, height }: { hash: Hex; height: number }): EvmTxUpdate {
  const { value } = flight.signed;
  const fee = flight.risk - value;
  if (isNoop(flight, hash)) return cancelled(flight, fee);
  const { gas, fees } = payloadOf(flight);
  const data = { logs: [], gasUsed: gas, gasPrice: fees.cap };
  return { status: "confirmed", flight, receipt: { txId: hash, height, fee, value, data } };
}

export function dataFeePerByte(flight: EvmFlight, { l1Fee }: NodeReceipt): bigint {
  return (l1Fee ?? 0n) / BigInt(size(flight.signed.raw));
}

function cancelled(flight: EvmFlight, fee: bigint): EvmTxUpdate {
  return dropped(flight, "it was no longer wanted, and a no-op took its nonce", fee);
}
