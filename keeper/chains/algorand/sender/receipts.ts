import { Buffer } from "node:buffer";
import { decodeAddress } from "algosdk";
import { sum } from "../../../core/bigints.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Flight, Receipt } from "../../../core/ports/sender.ts";
import { isBug } from "../../endpoints.ts";
import type { Algod } from "../node/algod.ts";
import type { Effects, ReceiptData, Signed } from "../types.ts";

type AlgorandFlight = Flight<Signed>;

/** What a block says of the keeper's own transactions. */
interface OwnPart {
  timeMs: number;
  effects: Map<string, Effects>;
}

/** A job's lateness needs the block's time, and a lookup by id shows what only one member of a group did. */
export function needsItsBlock({ signed, txIds }: AlgorandFlight): boolean {
  return !signed.isRepeatSafe || txIds.length > 1;
}

/** Makes the receipts of flights that have landed, reading each block at most once a pass. */
export class Receipts {
  readonly #algod: Algod;
  readonly #context: ChainContext;
  readonly #blocks = new Map<number, Promise<OwnPart | undefined>>();

  constructor(algod: Algod, context: ChainContext) {
    this.#algod = algod;
    this.#context = context;
  }

  /** Those of the flights that this block holds. */
  async findIn(round: number, flights: AlgorandFlight[]) {
    const block = await this.#ownPartOf(round);
    // The block may be made before the pass ends.
    if (!block) this.#blocks.delete(round);
    return flights
      .filter(({ id }) => block?.effects.has(id))
      .map((flight) => ({ flight, receipt: receiptOf(flight, round, block) }));
  }

  /** For a flight that is known to have landed in this round. `effects` are what a lookup by its id showed. */
  async of(flight: AlgorandFlight, round: number, effects?: Effects): Promise<Receipt<ReceiptData>> {
    const block = effects && !needsItsBlock(flight) ? undefined : await this.#ownPartOf(round);
    return receiptOf(flight, round, block, effects);
  }

  /** A receipt can do without its block, so a failure to read one is not passed on. */
  #ownPartOf(round: number): Promise<OwnPart | undefined> {
    const part =
      this.#blocks.get(round) ??
      this.#read(round).catch((error) => {
        if (isBug(error)) throw error;
        return undefined;
      });
    this.#blocks.set(round, part);
    return part;
  }

  async #read(round: number): Promise<OwnPart | undefined> {
    const block = await this.#algod.blockIfServed(round);
    if (!block) return undefined;
    const signers = new Set(this.#context.flights().map(({ signer }) => signer));
    const keys = [...signers].map((signer) => Buffer.from(decodeAddress(signer).publicKey));
    const own = block.transactions.filter(({ sender }) => keys.some((key) => key.equals(sender)));
    return { timeMs: block.timeMs, effects: new Map(own.map((txn) => [txn.txId(), txn])) };
  }
}

function receiptOf(
  { id, txIds, signed }: AlgorandFlight,
  height: number,
  block?: OwnPart,
  ofFirst?: Effects,
): Receipt<ReceiptData> {
  const effects = txIds.map((txId) => block?.effects.get(txId) ?? (txId === id ? ofFirst : undefined));
  const data = { txIds, fees: signed.fees, effects };
  return { txId: id, height, timeMs: block?.timeMs, fee: sum(signed.fees), value: signed.value, data };
}
