import { NodeFault } from "../../../core/errors.ts";
import type { Sender } from "../../../core/ports/sender.ts";
import type { PreparedTx } from "../../../core/ports/simulator.ts";
import type { Moment } from "../../../core/time.ts";
import { signInOrder, withinBudget } from "../../keys/burst.ts";
import { isKms, requestsToSign } from "../../keys/key.ts";
import { getNonce } from "../node/queries.ts";
import { whyOverMaxGasPrice } from "../pricing.ts";
import type { Payload, ReceiptData } from "../types.ts";
import { Executor } from "./act.ts";
import { Broadcast } from "./broadcast.ts";
import type { SenderContext } from "./context.ts";
import type { EvmFlight, EvmTxUpdate, Signed, Wanted } from "./flight.ts";
import { type LastLook, nextLookMs } from "./next-look.ts";
import { findUsers } from "./nonce-search.ts";
import { observe } from "./observe.ts";
import { plan } from "./plan.ts";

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
    const { config, context, reader, relays, nonces, signer } = this.#sender;
    // A call that no relay takes would cost a no-op, so nothing is signed while they are all down.
    await relays?.ping();
    const { height, nonce: reported } = await reader.heads.current();
    const head = {
      height,
      nonce: nonces.dependsOn(reported) ? await this.#confirmCount(reported) : reported,
    };
    const first = nonces.next(head.nonce);
    const requestsFor = ({ length }: unknown[]) =>
      requestsToSign(config.key, length) + (relays ?? reader.node).requestsFor(length);
    const affordable = isKms(config.key) ? withinBudget(context, txs, requestsFor) : txs;
    return signInOrder(context, affordable, async ({ payload, occurrences, risk }, index) => {
      const flight = await signer.signNew(payload, first + index, risk, head);
      if (relays) flight.signed.isPrivate = true;
      return { ...flight, scope, occurrences };
    });
  }

  send(flights: EvmFlight[]): Promise<EvmTxUpdate[]> {
    return new Broadcast(this.#sender, this.#last).send(flights);
  }

  trackAt(flights: EvmFlight[], neededAtMs?: number): Moment {
    return { timeMs: nextLookMs(this.#sender, flights, this.#last, neededAtMs) };
  }

  async track(flights: EvmFlight[], wanted: Wanted): Promise<EvmTxUpdate[]> {
    const { config, context, reader } = this.#sender;
    this.#last.lookByMs = undefined;
    try {
      const seen = await observe(this.#sender, flights, wanted, this.#last);
      const updates = await new Executor(this.#sender, await reader.heads.current()).run(plan(seen, config));
      // The price can rise after a signing, and every later nonce then waits behind that flight.
      const first = seen.flights.find(({ isOwn, receipt }) => isOwn && receipt === null);
      const tooDear = first && whyOverMaxGasPrice(seen.head.price, { ...config, ...first.caps });
      if (tooDear) context.noteStall(tooDear);
      this.#last.height = seen.head.height;
      this.#last.next = { nonce: seen.nextNonce, sinceMs: seen.nextNonceSinceMs };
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
}
