import { size } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import type { Sender } from "../../../core/ports/sender.ts";
import type { PreparedTx } from "../../../core/ports/simulator.ts";
import { type Moment, SECOND_MS } from "../../../core/time.ts";
import { signInOrder, withinBudget } from "../../keys/burst.ts";
import { isKms, requestsToSign } from "../../keys/key.ts";
import { inChunks } from "../node/node.ts";
import { getNonce, sendRaw } from "../node/queries.ts";
import type { Payload, ReceiptData } from "../types.ts";
import { Executor } from "./act.ts";
import type { SenderContext } from "./context.ts";
import { byNonce, type EvmFlight, type EvmTxUpdate, pending, type Signed, type Wanted } from "./flight.ts";
import { type LastLook, nextLookMs } from "./next-look.ts";
import { findUsers } from "./nonce-search.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { readRefusal, UNKNOWN_REFUSALS_BELIEVED } from "./refusals.ts";
import { payloadOf } from "./signer.ts";

/** After a refusal that does not say what would be taken, the next try waits this long. */
const VAGUE_REFUSAL_WAIT_MS = SECOND_MS;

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

  /** With nothing in flight, this notices a stranger's transaction before a run is lost to the discovery. */
  async checkKey(): Promise<void> {
    const { config, reader, signer, nonces } = this.#sender;
    if (config.jobs.length === 0) return;
    const head = await reader.heads.current();
    const { account } = nonces;
    if (head.nonce === account.count) account.agreedAtHeight = head.height;
    const isNews = head.nonce > account.count && head.nonce !== account.doubted;
    if (!isNews || account.open || nonces.flights().length > 0) return;
    account.doubted = head.nonce;
    const span = { after: account.agreedAtHeight, by: head.height };
    const user = (await findUsers(reader.node, signer.address, account.count, span)).get(account.count);
    if (user) nonces.takenByAnother(account.count, user.hash);
  }

  async checkSigner(): Promise<void> {
    const { config, signer } = this.#sender;
    if (isKms(config.key)) await signer.signTestMessage();
  }

  async sign(txs: PreparedTx<Payload>[], scope: string): Promise<EvmFlight[]> {
    const { config, context, reader, nonces, signer } = this.#sender;
    const { height, nonce: reported } = await reader.heads.current();
    const head = {
      height,
      nonce: nonces.dependsOn(reported) ? await this.#confirmCount(reported) : reported,
    };
    const first = nonces.next(head.nonce);
    const requestsFor = ({ length }: unknown[]) =>
      requestsToSign(config.key, length) + reader.node.requestsFor(length);
    const affordable = isKms(config.key) ? withinBudget(context, txs, requestsFor) : txs;
    return signInOrder(context, affordable, async ({ payload, occurrences, risk }, index) => {
      return { ...(await signer.signNew(payload, first + index, risk, head)), scope, occurrences };
    });
  }

  /** Sends one batch after another, lowest nonce first, because a pool holds few transactions behind a gap. */
  async send(flights: EvmFlight[]): Promise<EvmTxUpdate[]> {
    const { reader, context } = this.#sender;
    const affordable = byNonce(flights).slice(0, reader.node.callsLeft(0));
    const updates: EvmTxUpdate[] = [];
    const unheardBefore = this.#last.unheard;
    this.#last.unheard += 1;
    try {
      for (const batch of inChunks(affordable, reader.node.limits.batchSize()))
        await this.#post(batch, updates);
      if (affordable.length === flights.length) this.#last.unheard = 0;
    } catch (error) {
      if (!(error instanceof NodeFault)) throw error;
      if (unheardBefore === 0) context.log("send_unclear", { reason: context.clean(error.message) });
    }
    return updates;
  }

  trackAt(flights: EvmFlight[]): Moment {
    return { timeMs: nextLookMs(this.#sender, flights, this.#last) };
  }

  async track(flights: EvmFlight[], wanted: Wanted): Promise<EvmTxUpdate[]> {
    const { config, context, reader } = this.#sender;
    this.#last.lookByMs = undefined;
    try {
      const seen = await observe(this.#sender, flights, wanted, this.#last.unheard > 0);
      const updates = await new Executor(this.#sender, await reader.heads.current()).run(plan(seen, config));
      this.#last.height = seen.head.height;
      if (!updates.some((update) => update.status === "pending" && update.resend)) this.#last.unheard = 0;
      return updates;
    } catch (error) {
      // A node that has been down may have lost its pool, so the next look resends everything.
      if (error instanceof NodeFault) this.#last.unheard += 1;
      throw error;
    } finally {
      this.#last.atMs = context.clock.nowMs();
    }
  }

  /** A wrong first nonce would hold up every later one, so the count is read again, and a third time if it differs. */
  async #confirmCount(first: number): Promise<number> {
    const { reader, signer } = this.#sender;
    const read = async () => (await reader.node.all([getNonce(signer.address, "latest")]))[0];
    const second = await read();
    if (second === first) return first;
    reader.node.distrust(`it counted ${first} nonces as used, and then ${second}`);
    const [, median = second] = [first, second, await read()].sort((a, b) => a - b);
    return median;
  }

  /** Adds to `updates` each flight whose standing with the pool has changed. */
  async #post(flights: EvmFlight[], updates: EvmTxUpdate[]): Promise<void> {
    const { reader, context } = this.#sender;
    const replies = await reader.node.each(flights.map((flight) => sendRaw(flight.signed.raw)));
    const { nonce: nextNonce } = await reader.heads.current();
    let isLogged = false;
    for (const [index, flight] of flights.entries()) {
      const reply = replies[index];
      if (!reply || reply instanceof NodeFault) continue;
      const refused = reply.refusal === undefined ? undefined : this.#noteRefusal(flight, reply.refusal);
      if (refused && !isLogged)
        context.log("send_refused", {
          nonce: flight.signed.nonce,
          reason: context.clean(`${reply.refusal}`),
        });
      isLogged ||= refused !== undefined;
      // An unknown refusal of a later nonce may be about the earlier ones.
      const willPass =
        refused?.kind === "not yet" || (refused?.kind === "unknown" && flight.signed.nonce > nextNonce);
      updates.push(...this.#standing(flight, willPass ? undefined : refused));
    }
    const fault = replies.find((reply) => reply instanceof NodeFault);
    if (fault) throw fault;
  }

  /** Learns the limit that the refusal shows. Returns undefined if the node only says that it has the nonce. */
  #noteRefusal(flight: EvmFlight, message: string): Signed["refused"] {
    const { reader, context } = this.#sender;
    const { gas, fees } = payloadOf(flight);
    const { kind, limit } = readRefusal(message, {
      gas,
      maxFee: gas * fees.cap,
      bytes: BigInt(size(flight.signed.raw)),
    });
    if (kind === "duplicate") return undefined;
    if (limit) reader.node.limits.learnPool(...limit);
    const reason = context.clean(`the node refused it: ${message}`);
    return { kind, reason, times: (flight.signed.refused?.times ?? 0) + 1 };
  }

  /** Stores a refusal for `plan` to act on, and asks for an early look. A refusal that goes on is not stored again. */
  #standing(flight: EvmFlight, refused: Signed["refused"]): EvmTxUpdate[] {
    const { reader, context } = this.#sender;
    if (!refused) return flight.signed.refused ? [pending(flight, { refused }, false)] : [];
    if (refused.times > UNKNOWN_REFUSALS_BELIEVED && refused.kind === flight.signed.refused?.kind) return [];
    if (refused.kind === "unknown") reader.node.distrust(refused.reason);
    const isVague = refused.kind === "unknown" || refused.kind === "underpriced";
    const lookByMs = context.clock.nowMs() + (isVague ? VAGUE_REFUSAL_WAIT_MS : 0);
    this.#last.lookByMs = Math.min(lookByMs, this.#last.lookByMs ?? lookByMs);
    return [pending(flight, { refused }, false)];
  }
}
