import type { Hex } from "viem";
import type { Flight, TxUpdate } from "../../../core/ports/sender.ts";
import { MINUTE_MS } from "../../../core/time.ts";
import type { ReceiptData } from "../types.ts";
import type { RefusalKind } from "./refusals.ts";

/** Where a transaction was found. */
export interface Inclusion {
  hash: Hex;
  height: number;
}

export interface Signed {
  nonce: number;
  /** The newest bytes. Older ones can still be mined, but are never sent again. */
  raw: Hex;
  /** When the newest bytes were signed. */
  pricedAtMs: number;
  /** The coin that the call carries. A no-op that replaces the call carries none. */
  value: bigint;
  /** The head's height at the first signing. None of the flight's hashes can be in that block or an earlier one. */
  signedHeight: number;
  /** At signing, the node already counted this nonce as used, though the keeper's own count did not. */
  contested?: boolean;
  /** The call may go only to `send_rpc`, whatever the config later says. */
  isPrivate?: boolean;
  /** When a relay last took the call. It took earlier bytes if that was before `pricedAtMs`. */
  relayedAtMs?: number;
  /** The index of the first of `txIds` that is a no-op. All later ones are no-ops too. */
  noopsFrom?: number;
  minedHeight?: number;
  /** Set while the nonce is used and no node has a receipt for the flight. */
  missing?: { sinceMs: number; foundIn?: Inclusion };
  /** Set while the node refuses the newest bytes. `times` counts the refusals in a row. */
  refused?: { kind: RefusalKind; reason: string; times: number };
}

export type EvmFlight = Flight<Signed>;
export type EvmTxUpdate = TxUpdate<Signed, ReceiptData>;
export type Wanted = (flight: Flight) => boolean;

/** A flight that cannot be traced ends after this long. That is past the usual grace, so its run is not redone. */
export const UNTRACEABLE_AFTER_MS = 15 * MINUTE_MS;

export function pending(flight: EvmFlight, changes: Partial<Signed>, resend: boolean): EvmTxUpdate {
  const signed = { ...flight.signed, ...changes };
  return {
    status: "pending",
    flight: { ...flight, signed, mined: signed.minedHeight !== undefined },
    resend,
  };
}

/** Ends a flight without blaming its task. With the cause `race`, the flight may yet run, so its run is not redone. */
export function dropped(
  flight: EvmFlight,
  reason: string,
  fee = 0n,
  cause: "keeper" | "race" = "keeper",
): EvmTxUpdate {
  return {
    status: "failed",
    flight,
    failure: { kind: "dropped", cause, reason, txId: newestHash(flight) },
    fee,
  };
}

export function newestHash({ txIds, id }: EvmFlight): Hex {
  return (txIds.at(-1) ?? id) as Hex;
}

export function isNoop({ txIds, signed }: EvmFlight, hash: Hex): boolean {
  return txIds.indexOf(hash) >= (signed.noopsFrom ?? txIds.length);
}

/** Whether the flight's newest bytes are still its call, and not a no-op. */
export function carriesCall({ signed }: EvmFlight): boolean {
  return signed.noopsFrom === undefined;
}

export function byNonce(flights: EvmFlight[]): EvmFlight[] {
  return flights.toSorted((a, b) => a.signed.nonce - b.signed.nonce);
}
