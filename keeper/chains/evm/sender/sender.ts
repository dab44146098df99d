import { NodeFault } from "../../../core/errors.ts";
import type { Sender } from "../../../core/ports/sender.ts";
import type { PreparedTx } from "../../../core/ports/simulator.ts";
import type { Moment } from "../../../core/time.ts";
import { inChunks } from "../node/node.ts";
import { sendRaw } from "../node/queries.ts";
import type { Payload, ReceiptData } from "../types.ts";
import type { SenderContext } from "./context.ts";
import { byNonce, type EvmFlight, type EvmTxUpdate, type Signed, type Wanted } from "./flight.ts";
import { auditCount } from "./missing.ts";
import { type LastLook, nextLookMs } from "./next-look.ts";
import { track } from "./track.ts";

/** The node has these bytes or has mined that nonce, which is what a resend expects to hear. */
const EXPECTED_REFUSAL = /\bknown|already|nonce (is )?too low/i;

export class EvmSender implements Sender<Payload, Signed, ReceiptData> {
  readonly #sender: SenderContext;
  readonly #last: LastLook;

  constructor(sender: SenderContext) {
    this.#sender = sender;
    this.#last = sender.context.state("evm tracking", () => ({ atMs: 0, height: 0, unheard: 0 }));
  }

  room(): number {
    const { config, nonces } = this.#sender;
    return Math.max(0, config.maxInFlight - nonces.flights().filter((flight) => !flight.mined).length);
  }

  async sign(txs: PreparedTx<Payload>[], scope: string): Promise<EvmFlight[]> {
    const { reader, nonces, signer } = this.#sender;
    const head = await reader.heads.current();
    const first = nonces.next(head.nonce);
    return Promise.all(
      txs.map(async ({ payload, occurrences, risk }, index) => {
        return { ...(await signer.signNew(payload, first + index, risk, head)), scope, occurrences };
      }),
    );
  }

  /** One request after another, lowest nonce first: a pool holds few transactions behind a gap. */
  async send(flights: EvmFlight[]): Promise<EvmTxUpdate[]> {
    const { reader, context } = this.#sender;
    const affordable = byNonce(flights).slice(0, reader.node.callsLeft(0));
    const unheardBefore = this.#last.unheard;
    this.#last.unheard += 1;
    try {
      for (const batch of inChunks(affordable, reader.node.limits.batchSize())) await this.#post(batch);
      if (affordable.length === flights.length) this.#last.unheard = 0;
    } catch (error) {
      if (!(error instanceof NodeFault)) throw error;
      if (unheardBefore === 0) context.log("send_unclear", { reason: error.message });
    }
    return [];
  }

  trackAt(flights: EvmFlight[]): Moment {
    return { timeMs: nextLookMs(this.#sender, flights, this.#last) };
  }

  async track(flights: EvmFlight[], wanted: Wanted): Promise<EvmTxUpdate[]> {
    const { context, reader } = this.#sender;
    const unheard = this.#last.unheard > 0;
    try {
      const progress = await track(this.#sender, flights, wanted, unheard);
      this.#last.height = (await reader.heads.current()).height;
      if (!progress.some((each) => each.status === "pending" && each.resend)) this.#last.unheard = 0;
      return progress;
    } catch (error) {
      // What was sent before an outage may not have outlasted it.
      if (error instanceof NodeFault) this.#last.unheard += 1;
      throw error;
    } finally {
      this.#last.atMs = context.clock.nowMs();
    }
  }

  /** Compares a head's nonce with the ledger's. Only jobs are at stake. */
  async checkKey(): Promise<void> {
    const { config, reader } = this.#sender;
    if (config.jobs.length > 0) await auditCount(this.#sender, await reader.heads.current());
  }

  async #post(flights: EvmFlight[]): Promise<void> {
    const { reader, context } = this.#sender;
    const replies = await reader.node.each(flights.map((flight) => sendRaw(flight.signed.raw)));
    const fault = replies.find((reply) => reply instanceof NodeFault);
    if (fault) throw fault;
    const refusals = replies.map((reply) => ("refusal" in reply ? reply.refusal : undefined));
    const index = refusals.findIndex((refusal) => refusal !== undefined && !EXPECTED_REFUSAL.test(refusal));
    if (index < 0) return;
    context.log("send_refused", {
      nonce: flights[index]?.signed.nonce,
      reason: context.clean(`${refusals[index]}`),
    });
  }
}
