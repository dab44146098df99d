// The last step of tracking: carry the plan out. Bytes are signed here, and the pass stores them before sending.
import { max, sum } from "../../../core/bigints.ts";
import { BudgetSpent, NodeFault, SignerFault } from "../../../core/errors.ts";
import { isKms, requestsToSign } from "../../keys/key.ts";
import type { HeadState } from "../heads.ts";
import { bid, bumped, ceilingOf, costOf, type Fees } from "../pricing.ts";
import { TRANSFER_GAS } from "../simulation/gas-limit.ts";
import { simulateCalls } from "../simulation/simulate.ts";
import type { Payload } from "../types.ts";
import type { SenderContext } from "./context.ts";
import { dropped, type EvmFlight, type EvmTxUpdate, newestHash, pending } from "./flight.ts";
import type { Step } from "./plan.ts";
import type { DatedReceipt } from "./receipts.ts";
import { dataFeePerByte, presumed, settled } from "./settle.ts";
import { payloadOf } from "./signer.ts";

const UNMINED = { minedHeight: undefined, missing: undefined };

/** Carries out one plan. It signs nothing that the balance and `daily_spend` have no room for. */
export class Executor {
  readonly #sender: SenderContext;
  readonly #head: HeadState;
  /** The key's unmined flights, as they were before this plan. */
  readonly #unmined: EvmFlight[];
  #addedRisk = 0n;
  #signatures = 0;
  #noopGas?: bigint;

  constructor(sender: SenderContext, head: HeadState) {
    this.#sender = sender;
    this.#head = head;
    this.#unmined = sender.nonces.flights().filter(({ signed }) => signed.nonce >= head.nonce);
  }

  async run(steps: Step[]): Promise<EvmTxUpdate[]> {
    // This is the only request to a node. It comes first, so that running out of budget leaves no step half done.
    if (steps.some(({ action }) => action === "cancel" || action === "fill")) await this.#measureNoop();
    const updates: EvmTxUpdate[] = [];
    for (const step of steps) updates.push(...(await this.#run(step)));
    return updates;
  }

  async #run(step: Step): Promise<EvmTxUpdate[]> {
    const { context, nonces, reader } = this.#sender;
    switch (step.action) {
      case "settle":
        this.#noteReceipt(step.flight, step.receipt);
        nonces.spent(step.flight, step.receipt.blockNumber);
        return [settled(step.flight, step.receipt)];
      case "mark mined":
        this.#noteReceipt(step.flight, step.receipt);
        return [pending(step.flight, { minedHeight: step.receipt.blockNumber, missing: undefined }, false)];
      case "await receipt":
        return [pending(step.flight, { missing: step.missing }, step.resend)];
      case "presume done":
        context.log("receipt_missing", { nonce: step.flight.signed.nonce, tx_id: step.inclusion.hash });
        nonces.spent(step.flight, step.inclusion.height);
        return [presumed(step.flight, step.inclusion)];
      case "resend":
        return [pending(step.flight, UNMINED, true)];
      case "bump":
        return [pending(await this.#bump(step.flight, step.fees), UNMINED, true)];
      case "cancel":
        return this.#cancel(step.flight, step.refusal);
      case "fill":
        return this.#fill(step.nonce);
      case "give up":
        if (step.takenBy) nonces.takenByAnother(step.flight.signed.nonce, step.takenBy);
        return [dropped(step.flight, step.reason)];
      case "recount":
        nonces.recount(step.flights);
        return step.flights.map((flight) =>
          dropped(flight, `the chain is back at nonce ${this.#head.nonce}`, 0n, "race"),
        );
      case "distrust node":
        reader.node.distrust(step.reason);
        return [];
      case "next relay":
        this.#sender.relays?.rotate("it took a call that has not been mined");
        return [];
    }
  }

  #noteReceipt(flight: EvmFlight, receipt: DatedReceipt): void {
    const { heads } = this.#sender.reader;
    heads.raiseFloor(receipt.blockNumber, receipt.timeMs ?? this.#head.timeMs);
    // A receipt that was read before it became final has been counted already.
    if (!flight.mined) heads.noteDataFee(dataFeePerByte(flight, receipt));
  }

  /** Returns the flight as it was, if it cannot be signed at the higher fees. */
  async #bump(flight: EvmFlight, fees: Fees): Promise<EvmFlight> {
    return (await this.#replace(flight, { ...payloadOf(flight), fees }, "bumped")) ?? flight;
  }

  /** Even with no room to outbid the call, the no-op takes the nonce in a pool that does not have the call. */
  async #cancel(call: EvmFlight, reason?: string): Promise<EvmTxUpdate[]> {
    const flight: EvmFlight =
      reason === undefined
        ? call
        : { ...call, refusal: { kind: "refused", cause: "task", reason, txId: newestHash(call) } };
    const noop = this.#noop();
    const fees = bumped(payloadOf(flight).fees, this.#head.price, this.#ceiling(noop)) ?? noop.fees;
    const replaced = await this.#replace(flight, { ...noop, fees }, "cancelling");
    if (replaced) return [pending(replaced, { ...UNMINED, noopsFrom: flight.txIds.length }, true)];
    return reason === undefined ? [] : [pending(flight, {}, false)];
  }

  async #fill(nonce: number): Promise<EvmTxUpdate[]> {
    const noop = this.#noop();
    const cost = costOf(noop, this.#head.price);
    const { signer } = this.#sender;
    const filler = await this.#sign("filling_gap", cost, () => signer.signNew(noop, nonce, cost, this.#head));
    return filler ? [pending(filler, { noopsFrom: 0 }, true)] : [];
  }

  async #replace(flight: EvmFlight, payload: Payload, event: string): Promise<EvmFlight | undefined> {
    const cost = costOf(payload, this.#head.price);
    // No later nonce can be mined before a refused one, so what they hold must not keep it from being replaced.
    const lastNonce = flight.signed.refused ? flight.signed.nonce : undefined;
    return this.#sign(
      event,
      cost - flight.risk,
      () => this.#sender.signer.replace(flight, payload, cost),
      lastNonce,
    );
  }

  /** Returns undefined if it cannot be signed now. A signer's fault must not cost this look its receipts. */
  async #sign(
    event: string,
    risk: bigint,
    sign: () => Promise<EvmFlight>,
    lastNonce?: number,
  ): Promise<EvmFlight | undefined> {
    if (!this.#maySign() || !this.#reserve(risk, lastNonce)) return undefined;
    try {
      const flight = await sign();
      this.#signatures += 1;
      this.#log(event, flight);
      return flight;
    } catch (error) {
      if (error instanceof SignerFault) this.#sender.context.signer.failed(error);
      else if (!(error instanceof BudgetSpent)) throw error;
      return undefined;
    }
  }

  /** A KMS is asked only while enough requests are left to send what it has signed. */
  #maySign(): boolean {
    const { config, context, reader } = this.#sender;
    if (!isKms(config.key)) return true;
    const requests = requestsToSign(config.key, 1) + reader.node.requestsFor(this.#signatures + 1);
    return !context.signer.isResting() && requests <= context.budget.requestsLeft();
  }

  /** Takes on this much more risk, if `daily_spend` has room and the balance covers the flights up to `lastNonce` too. */
  #reserve(more: bigint, lastNonce = Number.POSITIVE_INFINITY): boolean {
    if (more <= 0n) return true;
    const added = this.#addedRisk + more;
    const held = sum(this.#unmined.filter(({ signed }) => signed.nonce <= lastNonce).map(({ risk }) => risk));
    if (held + added > this.#head.balance || !this.#sender.context.budget.affords(added)) return false;
    this.#addedRisk = added;
    return true;
  }

  /** Some chains charge more gas for a no-op than Ethereum does. A node's fault must not cost this look its receipts. */
  async #measureNoop(): Promise<void> {
    try {
      const [result] = await simulateCalls(this.#sender.reader, [
        { to: this.#sender.signer.address, data: "0x", value: 0n },
      ]);
      if (result && "gas" in result) this.#noopGas = result.gas;
    } catch (error) {
      if (!(error instanceof NodeFault)) throw error;
    }
  }

  /** A transfer of nothing to the keeper itself. */
  #noop(): Payload {
    const gas = max(this.#noopGas ?? 0n, TRANSFER_GAS);
    const unpriced = { to: this.#sender.signer.address, data: "0x", value: 0n, gas } as const;
    return { ...unpriced, fees: bid(this.#head.price, this.#ceiling(unpriced)) };
  }

  #ceiling(tx: Pick<Payload, "gas" | "data">): bigint | undefined {
    return ceilingOf(tx, this.#head.price, this.#sender.config);
  }

  #log(event: string, flight: EvmFlight): void {
    const fields = {
      nonce: flight.signed.nonce,
      tx_id: newestHash(flight),
      fee_cap: payloadOf(flight).fees.cap,
    };
    this.#sender.context.log(event, fields);
  }
}
