import { LeaseLost } from "../../../core/errors.ts";
import type { Flight, Sender, TxUpdate } from "../../../core/ports/sender.ts";
import type { PreparedTx } from "../../../core/ports/simulator.ts";
import type { Moment } from "../../../core/time.ts";
import { inParallel } from "../../parallel.ts";
import type { AlgorandContext } from "../context.ts";
import { classifyRefusal, isAlreadySeen } from "../failures.ts";
import { buildGroup, envelopeOf } from "../transactions.ts";
import { algoSentBy, type Draft, type Payload, type ReceiptData, type Signed } from "../types.ts";
import { groupSigner } from "./signer.ts";
import { Tracker } from "./tracker.ts";

/** Bounds the rows and the memory that an outage can tie up. */
const MAX_FLIGHTS = 512;

export class AlgorandSender implements Sender<Payload, Signed, ReceiptData> {
  readonly #shared: AlgorandContext & { address: string };
  readonly #seed: Uint8Array;
  readonly #tracker: Tracker;

  constructor(shared: AlgorandContext & { address: string }, seed: Uint8Array) {
    this.#shared = shared;
    this.#seed = seed;
    this.#tracker = new Tracker(shared);
  }

  room(): number {
    return Math.max(0, MAX_FLIGHTS - this.#shared.context.flights().length);
  }

  async sign(txs: PreparedTx<Payload>[], scope: string): Promise<Flight<Signed>[]> {
    const { algod, context, address } = this.#shared;
    const params = await algod.params();
    const sign = await groupSigner(this.#seed);
    const firstValid = algod.rounds.height;

    return Promise.all(
      txs.map(async ({ occurrences, risk, payload: { drafts, validRounds, isRepeatSafe } }) => {
        const envelope = envelopeOf(address, params, firstValid, validRounds);
        const group = buildGroup(drafts, envelope);
        const txIds = group.filter((_, index) => drafts[index]?.endsOccurrence).map((txn) => txn.txID());
        const signed = {
          bytes: await sign(group),
          firstValid,
          lastValid: envelope.lastValid,
          fees: feesByOccurrence(drafts),
          value: algoSentBy(drafts),
          isRepeatSafe,
        };
        const [id = ""] = txIds;
        const signedAtMs = context.clock.nowMs();
        return { id, signer: address, scope, occurrences, txIds, signed, risk, signedAtMs, mined: false };
      }),
    );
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
    return { timeMs: Math.min(...flights.map((flight) => this.#tracker.lookAtMs(flight))) };
  }

  track(
    flights: Flight<Signed>[],
    wanted: (flight: Flight) => boolean,
  ): Promise<TxUpdate<Signed, ReceiptData>[]> {
    return this.#tracker.track(flights, wanted);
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
