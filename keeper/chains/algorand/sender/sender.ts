import { Address } from "algosdk";
import { sum } from "../../../core/bigints.ts";
import { LeaseLost } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Flight, Sender, TxUpdate } from "../../../core/ports/sender.ts";
import type { PreparedTx } from "../../../core/ports/simulator.ts";
import { type Moment, SECOND_MS } from "../../../core/time.ts";
import { inParallel } from "../../parallel.ts";
import { classifyRefusal, isAlreadySeen } from "../failures.ts";
import type { Algod } from "../node/algod.ts";
import { buildGroup, MAX_VALID_ROUNDS } from "../transactions.ts";
import type { Draft, Payload, ReceiptData, Signed } from "../types.ts";
import { groupSigner } from "./signer.ts";
import { Tracker } from "./tracker.ts";

/** Short, since a flight that no node will admit to holds up its task until it expires. */
const VALID_MS = 30 * SECOND_MS;
/** Bounds the rows and the memory that an outage can tie up. */
const MAX_FLIGHTS = 512;

export class AlgorandSender implements Sender<Payload, Signed, ReceiptData> {
  readonly #algod: Algod;
  readonly #context: ChainContext;
  readonly #seed: Uint8Array;
  readonly #address: string;
  readonly #tracker: Tracker;

  constructor(algod: Algod, context: ChainContext, seed: Uint8Array, address: string) {
    this.#algod = algod;
    this.#context = context;
    this.#seed = seed;
    this.#address = address;
    this.#tracker = new Tracker(algod, context);
  }

  room(): number {
    return Math.max(0, MAX_FLIGHTS - this.#context.flights().length);
  }

  async sign(txs: PreparedTx<Payload>[], scope: string): Promise<Flight<Signed>[]> {
    const { rounds } = this.#algod;
    const params = await this.#algod.params();
    const sign = await groupSigner(this.#seed);
    const firstValid = rounds.height;
    // In dev mode each of these packs makes a round of its own.
    const lastValid =
      firstValid + Math.min(Math.ceil(VALID_MS / rounds.roundMs) + txs.length, MAX_VALID_ROUNDS);
    const envelope = { sender: Address.fromString(this.#address), params, firstValid, lastValid };

    return Promise.all(
      txs.map(async ({ occurrences, risk, payload: { drafts, isRepeatSafe } }) => {
        const group = buildGroup(drafts, envelope);
        const txIds = group
          .filter((_, index) => drafts[index]?.body.type !== "padding")
          .map((txn) => txn.txID());
        const value = sum(drafts.map(({ body }) => (body.type === "payment" ? body.amount : 0n)));
        const bytes = await sign(group);
        const signed = { bytes, firstValid, lastValid, fees: feesByOccurrence(drafts), value, isRepeatSafe };
        const signedAtMs = this.#context.clock.nowMs();
        const id = String(txIds[0]);
        return {
          id,
          signer: this.#address,
          scope,
          occurrences,
          txIds,
          signed,
          risk,
          signedAtMs,
          mined: false,
        };
      }),
    );
  }

  async send(flights: Flight<Signed>[]): Promise<TxUpdate<Signed, ReceiptData>[]> {
    const { results, errors } = await inParallel(flights, (flight) => this.#algod.send(flight.signed.bytes));
    const leaseLost = errors.find((error) => error instanceof LeaseLost);
    if (leaseLost) throw leaseLost;
    return flights.flatMap((flight) => {
      if (!results.has(flight)) return this.#tracker.noteUnclearSend(flight);
      const refusal = results.get(flight);
      return refusal && !isAlreadySeen(refusal)
        ? this.#tracker.noteRefusal(flight, classifyRefusal(refusal))
        : [];
    });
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

/** Padding comes before the call that it serves. */
function feesByOccurrence(drafts: Draft[]): bigint[] {
  const fees: bigint[] = [];
  let carried = 0n;
  for (const { body, fee } of drafts) {
    carried += fee;
    if (body.type === "padding") continue;
    fees.push(carried);
    carried = 0n;
  }
  return fees;
}
