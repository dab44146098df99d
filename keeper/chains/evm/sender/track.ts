import type { HeadState } from "../heads.ts";
import type { NodeReceipt } from "../node/replies.ts";
import type { SenderContext } from "./context.ts";
import {
  byNonce,
  dropped,
  type EvmFlight,
  type EvmTxUpdate,
  pending,
  UNTRACEABLE_AFTER_MS,
  type Wanted,
} from "./flight.ts";
import { traceMissing } from "./missing.ts";
import { isFinal, lookUpReceipts } from "./receipts.ts";
import { dataFeePerByte, settled } from "./settle.ts";
import { Unmined } from "./unmined.ts";

/** Each flight has a receipt, or has lost its nonce without one, or is still to be mined. */
export async function track(
  sender: SenderContext,
  flights: EvmFlight[],
  wanted: Wanted,
  unheard: boolean,
): Promise<EvmTxUpdate[]> {
  const head = await sender.reader.heads.current();
  const receipts = await lookUpReceipts(sender, byNonce(flights), head);
  const own = byNonce([...receipts.keys()]).filter((flight) => flight.signer === sender.signer.address);
  // A receipt outranks a count, which may be stale.
  const count = Math.max(
    head.nonce,
    (own.findLast((flight) => receipts.get(flight))?.signed.nonce ?? -1) + 1,
  );
  const lacking = own.filter((flight) => !receipts.get(flight));
  const passed = lacking.filter((flight) => flight.signed.nonce < count);
  const waiting = lacking.filter((flight) => flight.signed.nonce >= count);

  const pushed = await new Unmined(sender, head, waiting).push(count, wanted, unheard);
  const traced = await traceMissing(sender, passed, head, wanted);
  const others = [...receipts].flatMap(([flight, receipt]) => {
    if (receipt) return recordReceipt(sender, flight, receipt, head);
    return own.includes(flight) ? [] : expireOldKey(sender, flight);
  });
  return [...others, ...traced, ...pushed];
}

function recordReceipt(
  sender: SenderContext,
  flight: EvmFlight,
  receipt: NodeReceipt,
  head: HeadState,
): EvmTxUpdate[] {
  const height = receipt.blockNumber;
  // Mined since the head was read. This pass's checks do not see it, so it must not count as mined yet.
  if (height > head.height) return [];
  sender.reader.heads.noteReceipt(height, head.timeMs);
  sender.reader.heads.noteDataFee(dataFeePerByte(flight, receipt));
  if (isFinal(sender, height, head)) {
    sender.nonces.spent(flight, height);
    return [settled(flight, receipt)];
  }
  if (flight.signed.minedHeight === height) return [];
  return [pending(flight, { minedHeight: height, missing: undefined }, false)];
}

/** An earlier key's flight cannot be replaced, and must not be resent. */
function expireOldKey({ context }: SenderContext, flight: EvmFlight): EvmTxUpdate[] {
  if (context.clock.nowMs() - flight.signed.pricedAtMs <= UNTRACEABLE_AFTER_MS) return [];
  return [dropped(flight, "an earlier key signed it, and it has not been mined")];
}
