// Sends stored bytes, each by its route, and notes what the nodes and relays say to them.
import { size } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import { SECOND_MS } from "../../../core/time.ts";
import { type EvmNode, inChunks } from "../node/node.ts";
import { sendRaw } from "../node/queries.ts";
import type { SenderContext } from "./context.ts";
import { byNonce, type EvmFlight, type EvmTxUpdate, pending, type Signed } from "./flight.ts";
import type { LastLook } from "./next-look.ts";
import { readRefusal, UNKNOWN_REFUSALS_BELIEVED } from "./refusals.ts";
import { routeOf } from "./route.ts";
import { payloadOf } from "./signer.ts";

/** After a refusal that does not say what would be taken, the next try waits this long. */
const VAGUE_REFUSAL_WAIT_MS = SECOND_MS;

/** One call of the sender's `send`. */
export class Broadcast {
  readonly #sender: SenderContext;
  readonly #last: LastLook;
  /** The flights whose standing with the pool has changed. */
  readonly #updates: EvmTxUpdate[] = [];

  constructor(sender: SenderContext, last: LastLook) {
    this.#sender = sender;
    this.#last = last;
  }

  async send(flights: EvmFlight[]): Promise<EvmTxUpdate[]> {
    const { config, reader, relays } = this.#sender;
    const byRoute = Object.groupBy(byNonce(flights), (flight) => routeOf(flight, config) ?? "nowhere");
    this.#last.unheard += 1;
    // No-ops go first, so that a relay which hangs does not delay them.
    const heard = [
      await this.#sendTo(reader.node, byRoute.rpc),
      !relays || (await this.#sendTo(relays, byRoute.send_rpc)),
    ];
    if (heard.every(Boolean)) this.#last.unheard = 0;
    return this.#updates;
  }

  /**
   * Sends one batch after another, lowest nonce first, because a pool holds few transactions behind a gap.
   * Returns whether every flight got a clear reply.
   */
  async #sendTo(node: EvmNode, flights: EvmFlight[] = []): Promise<boolean> {
    const { context } = this.#sender;
    const affordable = flights.slice(0, node.callsLeft(0));
    try {
      for (const batch of inChunks(affordable, node.limits.batchSize())) await this.#post(node, batch);
      return affordable.length === flights.length;
    } catch (error) {
      if (!(error instanceof NodeFault)) throw error;
      if (this.#last.unheard === 1) context.log("send_unclear", { reason: context.clean(error.message) });
      return false;
    }
  }

  async #post(node: EvmNode, flights: EvmFlight[]): Promise<void> {
    const { reader, context } = this.#sender;
    const replies = await node.each(flights.map((flight) => sendRaw(flight.signed.raw)));
    const { nonce: nextNonce } = await reader.heads.current();
    let isLogged = false;
    for (const [index, flight] of flights.entries()) {
      const reply = replies[index];
      if (!reply || reply instanceof NodeFault) continue;
      const refused =
        reply.refusal === undefined ? undefined : this.#noteRefusal(node, flight, reply.refusal);
      if (!refused) {
        this.#noteTaken(node, flight);
        continue;
      }
      const { nonce } = flight.signed;
      if (!isLogged) context.log("send_refused", { nonce, reason: context.clean(`${reply.refusal}`) });
      isLogged = true;
      // An unknown refusal of a later nonce may be about the earlier ones.
      const willPass = refused.kind === "not yet" || (refused.kind === "unknown" && nonce > nextNonce);
      if (willPass) this.#clearRefusal(flight);
      else this.#storeRefusal(node, flight, refused);
    }
    const fault = replies.find((reply) => reply instanceof NodeFault);
    if (fault) throw fault;
  }

  /** No node can show that a relay has a call, so the relay's word is stored. */
  #noteTaken({ role }: EvmNode, flight: EvmFlight): void {
    if (role === "node") {
      this.#clearRefusal(flight);
      return;
    }
    const relayedAtMs = this.#sender.context.clock.nowMs();
    this.#updates.push(pending(flight, { isPrivate: true, relayedAtMs, refused: undefined }, false));
  }

  /** Learns the limit that the refusal shows. Returns undefined if the node only says that it has the nonce. */
  #noteRefusal({ role }: EvmNode, flight: EvmFlight, message: string): Signed["refused"] {
    const { reader, context } = this.#sender;
    const { gas, fees } = payloadOf(flight);
    const bytes = BigInt(size(flight.signed.raw));
    const { kind, limit } = readRefusal(message, { gas, maxFee: gas * fees.cap, bytes });
    if (kind === "duplicate") return undefined;
    if (limit) reader.node.limits.learnPool(...limit);
    const reason = context.clean(`the ${role} refused it: ${message}`);
    return { kind, reason, times: (flight.signed.refused?.times ?? 0) + 1 };
  }

  #clearRefusal(flight: EvmFlight): void {
    if (flight.signed.refused) this.#updates.push(pending(flight, { refused: undefined }, false));
  }

  /** Stores a refusal for `plan` to act on, and asks for an early look. A refusal that goes on is not stored again. */
  #storeRefusal(node: EvmNode, flight: EvmFlight, refused: NonNullable<Signed["refused"]>): void {
    if (refused.times > UNKNOWN_REFUSALS_BELIEVED && refused.kind === flight.signed.refused?.kind) return;
    if (refused.kind === "unknown") node.distrust(refused.reason);
    const isVague = refused.kind === "unknown" || refused.kind === "underpriced";
    const lookByMs = this.#sender.context.clock.nowMs() + (isVague ? VAGUE_REFUSAL_WAIT_MS : 0);
    this.#last.lookByMs = Math.min(lookByMs, this.#last.lookByMs ?? lookByMs);
    this.#updates.push(pending(flight, { refused, relayedAtMs: undefined }, false));
  }
}
