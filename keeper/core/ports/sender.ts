import type { Moment } from "../time.ts";
import type { PreparedTx } from "./simulator.ts";
import type { Occurrence, SentFailure } from "./work.ts";

/** Signs, sends and tracks transactions, and owns the nonce. The pass stores every flight before it is sent. */
export interface Sender<Payload = unknown, Signed = unknown, ReceiptData = unknown> {
  /** How many more flights may be signed now. */
  room(): number;
  /** Pauses the jobs if someone else has used the key. Only a chain with nonces can tell. */
  checkKey?(): Promise<void>;
  /** Signs a message that means nothing, or throws `SignerFault`. Only a key in a KMS can fail to. */
  checkSigner?(): Promise<void>;
  /**
   * Returns flights for the first transactions, in order, with `scope` set on each. If the budget or the signer gives
   * out, the rest are left for a later pass. It throws if it can sign none.
   */
  sign(txs: PreparedTx<Payload>[], scope: string): Promise<Flight<Signed>[]>;
  /** A node's fault is never thrown. An unclear reply leaves the flight pending, and `track` resends it. */
  send(flights: Flight<Signed>[]): Promise<TxUpdate<Signed, ReceiptData>[]>;
  /**
   * When the flights are next worth tracking. With `neededAtMs`, nothing waits for them until then, so a sender that
   * expects no trouble may put its look off to that time. Makes no request.
   */
  trackAt(flights: Flight<Signed>[], neededAtMs?: number): Moment;
  /**
   * Finds what became of the flights, an earlier key's included, and leaves out those that have not changed. A
   * flight that is not `wanted` is never resent as it is. The sender may sign replacements and gap fillers here,
   * and a signer's fault costs it only those.
   */
  track(
    flights: Flight<Signed>[],
    wanted: (flight: Flight) => boolean,
  ): Promise<TxUpdate<Signed, ReceiptData>[]>;
}

/** One nonce or group, from its signing until its outcome is final. */
export interface Flight<Signed = unknown> {
  id: string;
  signer: string;
  /** The scope of the source whose occurrences it serves. A flight that only fills a nonce has no scope. */
  scope?: string;
  occurrences: Occurrence[];
  /** Every hash signed for it, the newest last. */
  txIds: string[];
  /** The bytes, and whatever else the sender keeps. */
  signed: Signed;
  risk: bigint;
  /** The `cost` of the prepared transaction. The pass fills this in. */
  cost?: bigint;
  signedAtMs: number;
  /** The hash that was last logged as sent, so that sending the same bytes again adds no line. */
  loggedTxId?: string;
  /** Whether it is in a block that is not final yet. */
  mined: boolean;
  /**
   * Why a node would not take it. When a pending update first sets this, the task fails at once. The flight lives
   * on, because another node may have taken the same bytes.
   */
  refusal?: SentFailure;
}

export type TxUpdate<Signed = unknown, ReceiptData = unknown> =
  /** The flight is stored as given. With `resend`, an update from `track` is then passed to `send`. */
  | { status: "pending"; flight: Flight<Signed>; resend: boolean }
  | { status: "confirmed"; flight: Flight<Signed>; receipt: Receipt<ReceiptData> }
  /** The flight has not served its occurrences, and never can. */
  | { status: "failed"; flight: Flight<Signed>; failure: SentFailure; fee: bigint; gas?: bigint };

export interface Receipt<ReceiptData = unknown> {
  txId: string;
  height: number;
  /** The timestamp of its block, where the sender could learn it. */
  timeMs?: number;
  /** All that the chain charged, a rollup's data fee included. */
  fee: bigint;
  /** The gas used, where the chain has gas and a receipt gave it. */
  gas?: bigint;
  /** The coin that the call carried. */
  value: bigint;
  /** What the source reads, such as logs. */
  data: ReceiptData;
}
