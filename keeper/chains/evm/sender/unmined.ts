import { max, sum } from "../../../core/bigints.ts";
import { blockMsOf } from "../cadence.ts";
import type { HeadState } from "../heads.ts";
import { estimateGas } from "../node/queries.ts";
import { bid, bumped, ceilingOf, costOf } from "../pricing.ts";
import { TRANSFER_GAS } from "../simulation/simulate.ts";
import type { Payload } from "../types.ts";
import type { SenderContext } from "./context.ts";
import {
  dropped,
  type EvmFlight,
  type EvmTxUpdate,
  pending,
  UNTRACEABLE_AFTER_MS,
  type Wanted,
} from "./flight.ts";
import { payloadOf } from "./signer.ts";

/** A reorg can undo more nonces than a low `max_in_flight`, and these are filled all the same. */
const GAPS_ALWAYS_FILLED = 64;

/** Gets this key's unmined flights into a block: resends, raises prices, cancels, and fills gaps. */
export class Unmined {
  readonly #sender: SenderContext;
  readonly #head: HeadState;
  readonly #flights: EvmFlight[];
  /** The risk that this round has added, which the pass has yet to hear of. */
  #added = 0n;
  #noopGas?: bigint;

  /** `flights` are in order of nonce. */
  constructor(sender: SenderContext, head: HeadState, flights: EvmFlight[]) {
    this.#sender = sender;
    this.#head = head;
    this.#flights = flights;
  }

  /** `count` is the lowest nonce that is not mined. */
  async push(count: number, wanted: Wanted, unheard: boolean): Promise<EvmTxUpdate[]> {
    const { config, nonces, reader } = this.#sender;
    const [first, last] = [this.#flights[0], this.#flights.at(-1)];
    if (!first || !last) return [];
    const held = new Set(nonces.flights().map((flight) => flight.signed.nonce));
    const heldBelowLast = [...held].filter((nonce) => nonce >= count && nonce < last.signed.nonce);
    const gaps = last.signed.nonce - count - heldBelowLast.length;
    const isFillable = gaps <= Math.max(config.maxInFlight, GAPS_ALWAYS_FILLED);
    // Too many to fill: the chain has lost its history, or a node invented this key's first nonce.
    if (!isFillable && this.#ageMs(first.signedAtMs) > UNTRACEABLE_AFTER_MS) {
      nonces.forget();
      return this.#flights.map((flight) => dropped(flight, `the chain is back at nonce ${count}`));
    }

    const progress: EvmTxUpdate[] = [];
    // A stale count looks like a gap too, so a gap is given two blocks to close by itself.
    if (gaps > 0 && isFillable && this.#ageMs(first.signedAtMs) > 2 * this.#blockMs()) {
      for (let nonce = count; nonce < last.signed.nonce; nonce++) {
        if (!held.has(nonce)) progress.push(...(await this.#fill(nonce)));
      }
    }
    for (const flight of this.#flights) {
      const isCall = flight.signed.noopsFrom === undefined;
      const cancels = isCall && (!wanted(flight) || (await this.#isUnpayable(flight, count)));
      progress.push(
        ...(await (cancels ? this.#cancel(flight) : this.#bumpOrResend(flight, gaps === 0, unheard))),
      );
    }
    if (this.#ageMs(first.signedAtMs) > config.bumpAfterMs && this.#added > 0n) {
      reader.node.distrust("it took a transaction that has not been mined");
    }
    return progress;
  }

  /**
   * No pool takes a call that the balance does not cover, so it would hold up every later nonce. The balance
   * can have fallen in a reorg, or been misreported. Only the next nonce is judged, since earlier ones may earn.
   */
  async #isUnpayable(flight: EvmFlight, count: number): Promise<boolean> {
    const covers = (payload: Payload) => costOf(payload, this.#head.price) <= this.#head.balance;
    const isStuck =
      flight.signed.nonce === count && this.#ageMs(flight.signedAtMs) >= this.#sender.config.bumpAfterMs;
    return isStuck && !covers(payloadOf(flight)) && covers(await this.#noop());
  }

  async #bumpOrResend(flight: EvmFlight, mayBump: boolean, unheard: boolean): Promise<EvmTxUpdate[]> {
    const ageMs = this.#ageMs(flight.signed.pricedAtMs);
    const raised = mayBump && ageMs >= this.#sender.config.bumpAfterMs ? await this.#bump(flight) : undefined;
    // Asking whether a pool still has it would cost as much as sending it again, and prove less.
    const resend = raised !== undefined || unheard || flight.mined || ageMs >= this.#blockMs();
    return resend ? [pending(raised ?? flight, { minedHeight: undefined, missing: undefined }, true)] : [];
  }

  async #bump(flight: EvmFlight): Promise<EvmFlight | undefined> {
    const old = payloadOf(flight);
    const fees = bumped(old.fees, this.#head.price, this.#ceiling(old));
    const raised = fees && (await this.#replace(flight, { ...old, fees }));
    if (raised) this.#log("bumped", raised);
    return raised;
  }

  /** With no room to outbid the call, the no-op still fills its nonce if a pool has dropped it. */
  async #cancel(flight: EvmFlight): Promise<EvmTxUpdate[]> {
    const noop = await this.#noop();
    const fees = bumped(payloadOf(flight).fees, this.#head.price, this.#ceiling(noop)) ?? noop.fees;
    const replaced = await this.#replace(flight, { ...noop, fees });
    if (!replaced) return [];
    this.#log("cancelling", replaced);
    return [
      pending(replaced, { noopsFrom: flight.txIds.length, minedHeight: undefined, missing: undefined }, true),
    ];
  }

  async #fill(nonce: number): Promise<EvmTxUpdate[]> {
    const noop = await this.#noop();
    const cost = costOf(noop, this.#head.price);
    if (!this.#reserve(cost)) return [];
    const filler = await this.#sender.signer.signNew(noop, nonce, cost, this.#head);
    this.#log("filling_gap", filler);
    return [pending(filler, { noopsFrom: 0 }, true)];
  }

  async #replace(flight: EvmFlight, payload: Payload): Promise<EvmFlight | undefined> {
    const cost = costOf(payload, this.#head.price);
    return this.#reserve(cost - flight.risk) ? this.#sender.signer.replace(flight, payload, cost) : undefined;
  }

  /** Whether the balance and `daily_spend` have room for this much more. */
  #reserve(more: bigint): boolean {
    if (more <= 0n) return true;
    const added = this.#added + more;
    const held = sum(this.#flights.map((flight) => flight.risk));
    if (held + added > this.#head.balance || !this.#sender.context.budget.affords(added)) return false;
    this.#added = added;
    return true;
  }

  /** Nothing, sent to ourselves. Some rollups charge more gas for that than Ethereum does. */
  async #noop(): Promise<Payload> {
    const { reader, signer } = this.#sender;
    const call = { to: signer.address, data: "0x", value: 0n } as const;
    if (this.#noopGas === undefined) {
      const [estimate] = await reader.node.all([estimateGas({ ...call, from: call.to }, this.#head.tag)]);
      const gas = typeof estimate === "bigint" ? max(estimate, TRANSFER_GAS) : TRANSFER_GAS;
      this.#noopGas = gas === TRANSFER_GAS ? gas : 2n * gas;
    }
    const unpriced = { ...call, gas: this.#noopGas };
    return { ...unpriced, fees: bid(this.#head.price, this.#ceiling(unpriced)) };
  }

  #ceiling(tx: Pick<Payload, "gas" | "data">): bigint | undefined {
    return ceilingOf(tx, this.#head.price, this.#sender.config);
  }

  #ageMs(sinceMs: number): number {
    return this.#sender.context.clock.nowMs() - sinceMs;
  }

  #blockMs(): number {
    return blockMsOf(this.#sender.reader.heads.last());
  }

  #log(event: string, flight: EvmFlight): void {
    const fields = {
      nonce: flight.signed.nonce,
      tx_id: flight.txIds.at(-1),
      fee_cap: payloadOf(flight).fees.cap,
    };
    this.#sender.context.log(event, fields);
  }
}
