import { Buffer } from "node:buffer";
import type { AlgorandConfig } from "../../../config/types.ts";
import { LeaseLost } from "../../../core/errors.ts";
import type { Flight, Sender, TxUpdate } from "../../../core/ports/sender.ts";
import type { PreparedTx } from "../../../core/ports/simulator.ts";
import type { Moment } from "../../../core/time.ts";
import { signInOrder, withinBudget } from "../../keys/burst.ts";
import { isKms, type KeySigner, requestsToSign } from "../../keys/key.ts";
import { inParallel } from "../../parallel.ts";
import { authorizerOf, noteAuthorizer } from "../authorizer.ts";
import type { AlgorandContext } from "../context.ts";
import { classifyRefusal, isAlreadySeen } from "../failures.ts";
import { AlgorandSigner } from "../key.ts";
import { buildGroup, envelopeOf } from "../transactions.ts";
import { algoSentBy, type Draft, isRelayed, type Payload, type ReceiptData, type Signed } from "../types.ts";
import { Tracker } from "./tracker.ts";

/** Bounds the rows and the memory that an outage can tie up. A pass takes no more tasks than there is room for flights. */
const MAX_FLIGHTS = 1_024;

export class AlgorandSender implements Sender<Payload, Signed, ReceiptData> {
  readonly #shared: AlgorandContext & { address: string };
  readonly #config: AlgorandConfig;
  readonly #key: KeySigner;
  readonly #tracker: Tracker;

  constructor(shared: AlgorandContext & { address: string }, config: AlgorandConfig, key: KeySigner) {
    this.#shared = shared;
    this.#config = config;
    this.#key = key;
    this.#tracker = new Tracker(shared);
  }

  room(): number {
    return Math.max(0, MAX_FLIGHTS - this.#shared.context.flights().length);
  }

  /** The account is read again, in case the operator has mended the fault by rekeying it. */
  async checkSigner(): Promise<void> {
    const { algod, context, address } = this.#shared;
    if (!isKms(this.#config.key)) return;
    noteAuthorizer(context, this.#config, (await algod.account(address)).rekeyedTo);
    await this.#signer().signTestMessage();
  }

  async sign(txs: PreparedTx<Payload>[], scope: string): Promise<Flight<Signed>[]> {
    const { algod, context, address } = this.#shared;
    const params = await algod.params();
    const firstValid = algod.rounds.height;
    const groups = this.#affordable(txs).map((tx) => {
      const envelope = envelopeOf(address, params, firstValid, tx.payload.validRounds);
      return { ...tx, lastValid: envelope.lastValid, group: buildGroup(tx.payload.drafts, envelope) };
    });
    const signer = this.#signer();
    const members = await signInOrder(
      context,
      groups.flatMap(({ group }) => group),
      (txn) => signer.signTransaction(txn),
      groups[0]?.group.length,
    );

    const signedAtMs = context.clock.nowMs();
    return groups.flatMap(({ occurrences, risk, payload: { drafts, isRepeatSafe }, group, lastValid }) => {
      const signedMembers = members.splice(0, group.length);
      if (signedMembers.length < group.length) return [];
      const txIds = group.filter((_, index) => drafts[index]?.endsOccurrence).map((txn) => txn.txID());
      const signed = {
        bytes: Buffer.concat(signedMembers),
        firstValid,
        lastValid,
        fees: feesByOccurrence(drafts),
        value: algoSentBy(drafts),
        isRepeatSafe,
        ...(isRelayed(drafts) && { isRelayed: true }),
      };
      const [id = ""] = txIds;
      return { id, signer: address, scope, occurrences, txIds, signed, risk, signedAtMs, mined: false };
    });
  }

  async send(flights: Flight<Signed>[]): Promise<TxUpdate<Signed, ReceiptData>[]> {
    const { results, errors } = await inParallel(flights, (flight) =>
      this.#shared.algod.send(flight.signed.bytes),
    );
    const leaseLost = errors.find((error) => error instanceof LeaseLost);
    if (leaseLost) throw leaseLost;
    const updates: TxUpdate<Signed, ReceiptData>[] = [];
    for (const flight of flights) {
      const refusal = results.get(flight);
      if (!results.has(flight)) this.#tracker.noteUnclearSend(flight);
      else if (refusal && !isAlreadySeen(refusal))
        updates.push(...(await this.#tracker.noteRefusal(flight, classifyRefusal(refusal))));
    }
    return updates;
  }

  trackAt(flights: Flight<Signed>[]): Moment {
    return this.#tracker.trackAt(flights);
  }

  track(
    flights: Flight<Signed>[],
    wanted: (flight: Flight) => boolean,
  ): Promise<TxUpdate<Signed, ReceiptData>[]> {
    return this.#tracker.track(flights, wanted);
  }

  #signer(): AlgorandSigner {
    const { context, address } = this.#shared;
    return new AlgorandSigner(this.#key, authorizerOf(context, address), context);
  }

  /** A KMS takes a request for each transaction of a group, and the group takes one more to send. */
  #affordable(txs: PreparedTx<Payload>[]): PreparedTx<Payload>[] {
    const { key } = this.#config;
    if (!isKms(key)) return txs;
    return withinBudget(this.#shared.context, txs, (first) => {
      return requestsToSign(key, first.flatMap(({ payload }) => payload.drafts).length) + first.length;
    });
  }
}

function feesByOccurrence(drafts: Draft[]): bigint[] {
  const fees: bigint[] = [];
  let carried = 0n;
  for (const { fee, endsOccurrence } of drafts) {
    carried += fee;
    if (!endsOccurrence) continue;
    fees.push(carried);
    carried = 0n;
  }
  return fees;
}
