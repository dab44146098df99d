import type { Moment } from "../time.ts";
import type { PreparedTx } from "./simulator.ts";
import type { Failure, Occurrence } from "./work.ts";

/** Signs, sends and tracks. Owns the nonce. The pass stores every flight before it may be sent. */
export interface Sender<Payload = unknown, Signed = unknown, ReceiptData = unknown> {
  /** How many more flights may take off. */
  room(): number;
  /** One flight for each pack, in order. `scope` goes into the flight as it is. */
  sign(txs: PreparedTx<Payload>[], scope: string): Promise<Flight<Signed>[]>;
  /** Never throws for a node: an unclear reply leaves the flight flying, and `track` asks for it again. */
  send(flights: Flight<Signed>[]): Promise<TxUpdate<Signed, ReceiptData>[]>;
  /** When the flights are next worth tracking. Makes no request. */
  trackAt(flights: Flight<Signed>[]): Moment;
  /**
   * Finds what became of the flights, another signer's too, and says nothing of those that are unchanged.
   * One that is not `wanted` is never resent as it is. May add flights of its own, to fill a nonce.
   */
  track(
    flights: Flight<Signed>[],
    wanted: (flight: Flight) => boolean,
  ): Promise<TxUpdate<Signed, ReceiptData>[]>;
}

/** One nonce or group. */
export interface Flight<Signed = unknown> {
  id: string;
  signer: string;
  /** The scope of the source that made the claims. A nonce filler has neither. */
  scope?: string;
  occurrences: Occurrence[];
  /** Every hash signed for it, the newest last. */
  txIds: string[];
  /** The bytes, and whatever else the sender keeps. Each change costs a stored row. */
  signed: Signed;
  risk: bigint;
  /** Its pack's, added by the pass. */
  cost?: bigint;
  signedAtMs: number;
  /** In a block that is not final yet. */
  mined: boolean;
}

export type TxUpdate<Signed = unknown, ReceiptData = unknown> =
  /** Stored as given. Then, if `resend`, passed to `send`. */
  | { status: "pending"; flight: Flight<Signed>; resend: boolean }
  | { status: "confirmed"; flight: Flight<Signed>; receipt: Receipt<ReceiptData> }
  /** It has not served its claims, and never can. */
  | { status: "failed"; flight: Flight<Signed>; failure: Failure; fee: bigint };

export interface Receipt<ReceiptData = unknown> {
  txId: string;
  height: number;
  /** All that the chain charged, a rollup's data fee included. */
  fee: bigint;
  /** What the call carried. */
  value: bigint;
  /** What the source reads, such as logs. */
  data: ReceiptData;
}
