import type { Hex } from "viem";
import type { Flight, TxUpdate } from "../../../core/ports/sender.ts";
import type { SentFailure } from "../../../core/ports/work.ts";
import { MINUTE_MS } from "../../../core/time.ts";
import type { ReceiptData } from "../types.ts";

export interface Signed {
  nonce: number;
  /** The newest bytes. The older ones can still be mined, but are never sent again. */
  raw: Hex;
  pricedAtMs: number;
  /** What the call carries. A no-op that replaced it carries nothing. */
  value: bigint;
  /** The head when it was first signed. None of its hashes can be in that block or before it. */
  signedHeight: number;
  /** The node already counted this nonce as used, and the ledger did not. */
  contested?: boolean;
  /** The index of the first of `txIds` that is a no-op. All later ones are too. */
  noopsFrom?: number;
  minedHeight?: number;
  /** Set while its nonce is used and no node has a receipt for it. */
  missing?: { sinceMs: number; foundIn?: { hash: Hex; height: number } };
}

export type EvmFlight = Flight<Signed>;
export type EvmTxUpdate = TxUpdate<Signed, ReceiptData>;
export type Wanted = (flight: Flight) => boolean;

/** A flight that cannot be traced ends after this long. It is past the usual grace, so its tick is not redone. */
export const UNTRACEABLE_AFTER_MS = 15 * MINUTE_MS;

export function pending(flight: EvmFlight, changes: Partial<Signed>, resend: boolean): EvmTxUpdate {
  const signed = { ...flight.signed, ...changes };
  return {
    status: "pending",
    flight: { ...flight, signed, mined: signed.minedHeight !== undefined },
    resend,
  };
}

/** Ended by the keeper's own side, so that no task backs off. */
export function dropped(flight: EvmFlight, reason: string, fee = 0n): EvmTxUpdate {
  const failure: SentFailure = {
    kind: "dropped",
    cause: "keeper",
    reason,
    txId: flight.txIds.at(-1) ?? flight.id,
  };
  return { status: "failed", flight, failure, fee };
}

export function isNoop({ txIds, signed }: EvmFlight, hash: Hex): boolean {
  return txIds.indexOf(hash) >= (signed.noopsFrom ?? txIds.length);
}

export function byNonce(flights: EvmFlight[]): EvmFlight[] {
  return flights.toSorted((a, b) => a.signed.nonce - b.signed.nonce);
}
