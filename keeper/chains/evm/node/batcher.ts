import type { LimitFunction } from "p-limit";
import { BudgetSpent, NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import { SECOND_MS } from "../../../core/time.ts";
import { type Exchange, TIMEOUT_MS, TimedOut } from "../../http.ts";
import { CONNECTIONS } from "../../parallel.ts";
import { MAX_WAIT_IN_PASS_MS, RATE_WINDOW_MS, Throttled, waitUntil } from "../../throttling.ts";
import { type BatchReply, postBatch } from "./batch.ts";
import type { Limits } from "./limits.ts";
import type { Pace } from "./pace.ts";
import { answerOf, CHAIN_ID, type Query } from "./query.ts";
import type { Envelope } from "./replies.ts";
import { isBehind } from "./rpc-errors.ts";

/** The time given to a request that only tests the node, or whose call has lately hung it. */
const SHORT_TIMEOUT_MS = 2 * SECOND_MS;
/** A backend that lacks the newest block usually has it after this long. */
const CATCH_UP_MS = 500;

/** Each query's answer, or its `NodeFault`. */
export type Answers = Map<Query, unknown>;

/** One node, for the length of a pass. */
export interface Connection {
  context: ChainContext;
  limits: Limits;
  exchange: Exchange;
  pace: Pace;
  /** Bounds the requests that are open at once. */
  inTurn: LimitFunction;
}

interface FailedBatch {
  batch: Query[];
  fault: NodeFault;
}

/**
 * Gets a list of queries answered by one node. It keeps each answer as it comes and asks again only for the rest:
 * later if the node throttles, and in smaller batches if the node works but fails a whole batch.
 */
export class Batcher {
  readonly #node: Connection;
  readonly #answers: Answers;
  /** Lowered while looking for the reason that a batch failed, which is either its size or one of its calls. */
  #size = Number.POSITIVE_INFINITY;
  #blames?: "size" | "call";
  /** After a round that served nothing, one batch is tried before the others are sent. */
  #isStuck = false;
  #lag?: "seen" | "waited for";

  constructor(node: Connection, answers: Answers) {
    this.#node = node;
    this.#answers = answers;
  }

  /** Fills in every query's answer or fault. Throws `NodeFault` if the node itself is failing. */
  async ask(queries: Query[]): Promise<void> {
    const unanswered = () => queries.filter((query) => !this.#answers.has(query));
    try {
      // Each round gets an answer, lowers the size, or waits once for a lagging backend, so the loop ends.
      for (let open = unanswered(); open.length > 0; open = unanswered()) await this.#round(open);
    } finally {
      if (this.#blames === "size" && !this.#isStuck) this.#node.limits.shrinkBatch(this.#size);
    }
  }

  async #round(open: Query[]): Promise<void> {
    const { context, limits, pace, inTurn } = this.#node;
    const size = Math.min(this.#size, limits.batchSize());
    const sent = open.slice(0, await pace.take(this.#isStuck ? Math.min(size, open.length) : open.length));
    const { alone = [], together = [] } = Object.groupBy(sent, (query) =>
      this.#disruption(query) ? "alone" : "together",
    );
    const batches = [...inChunks(together, size), ...inChunks(alone, 1)];
    // The caller sized this work before the batch shrank. It sizes the work anew in the next pass.
    if (batches.length > context.budget.requestsLeft()) throw new BudgetSpent("too many calls for one pass");

    // No request may outlive its pass, so all are awaited before any failure is thrown.
    const posts = await Promise.allSettled(batches.map((batch) => inTurn(() => this.#post(batch))));
    const failures = posts.flatMap((post) => {
      if (post.status === "rejected") throw post.reason;
      return post.value ?? [];
    });
    const served = sent.filter((query) => this.#answers.has(query)).length;
    pace.noteServed(served);
    this.#isStuck = served === 0 && failures.length > 0;
    await (this.#isStuck ? this.#investigate(failures) : this.#recover(failures));
    if (this.#lag === "seen") {
      this.#lag = "waited for";
      await waitUntil(context, context.clock.nowMs() + CATCH_UP_MS);
    }
  }

  /** Handles the failures of a round in which the node served something, and so is working. */
  #recover(failures: FailedBatch[]): void {
    for (const failure of failures) {
      const { batch, fault } = failure;
      if (fault instanceof Throttled) {
        if (fault.retryAfterMs > MAX_WAIT_IN_PASS_MS) throw fault;
        this.#node.pace.noteThrottled(fault.retryAfterMs);
      } else if (runsContract(batch)) this.#narrow(failure, false);
      else throw fault;
    }
  }

  /** Handles a round that served nothing. Unless the node then answers a lone call, the node is at fault. */
  async #investigate(failures: FailedBatch[]): Promise<void> {
    const { context, limits, exchange } = this.#node;
    const [{ batch, fault }] = failures as [FailedBatch];
    const isRepeat = limits.noteBatchRefused(batch.length);
    const isNarrowing = Number.isFinite(this.#size);
    const mayBeSize = batch.length > 1 && !(fault instanceof TimedOut) && (isRepeat || isNarrowing);
    const mayBeCall = runsContract(batch) && (isRepeat || isNarrowing || !(fault instanceof Throttled));
    if (!mayBeSize && !mayBeCall) throw fault;
    if (fault instanceof Throttled) {
      if (fault.retryAfterMs > MAX_WAIT_IN_PASS_MS) throw fault;
      await waitUntil(context, context.clock.nowMs() + Math.max(RATE_WINDOW_MS, fault.retryAfterMs));
    }
    try {
      await postBatch(exchange, [CHAIN_ID], SHORT_TIMEOUT_MS);
    } catch (error) {
      throw error instanceof NodeFault && !(error instanceof Throttled) ? fault : error;
    }
    for (const failure of failures) this.#narrow(failure, isRepeat);
  }

  /** Splits a failed batch. A contract call that fails alone is the culprit, and gets the fault as its reply. */
  #narrow({ batch, fault }: FailedBatch, isRepeat: boolean): void {
    const { limits } = this.#node;
    const [query] = batch as [Query];
    if (batch.length > 1) {
      // Each timeout costs seconds, so such a batch is cut into as many parts as can be sent at once.
      const isSlow = fault instanceof TimedOut;
      const size = isSlow ? Math.ceil(batch.length / CONNECTIONS) : limits.smallerBatchThan(batch.length);
      this.#size = Math.min(this.#size, size);
      if (isRepeat) this.#blames ??= "size";
      return;
    }
    if (query.subject === undefined) throw fault;
    this.#blames = "call";
    limits.noteDisruptive(callOf(query));
    this.#answers.set(query, answerOf(query, { error: { code: 0, message: fault.message } }));
  }

  async #post(batch: Query[]): Promise<FailedBatch | undefined> {
    const { limits, exchange } = this.#node;
    // A parallel request has just found that the node takes no batch of this size.
    if (batch.length > limits.batchSize()) return undefined;
    let reply: BatchReply;
    try {
      reply = await postBatch(exchange, batch, this.#timeoutMs(batch));
      if (await this.#refusesEachCall(batch, reply)) reply = { replies: [], tooLong: {} };
    } catch (fault) {
      if (fault instanceof NodeFault) return { batch, fault };
      throw fault;
    }
    const { replies, tooLong, throttled } = reply;
    if (tooLong) limits.shrinkBatch(tooLong.limit ?? limits.smallerBatchThan(batch.length));
    else if (commonError(replies) === undefined || batch.length === 1) limits.noteBatchServed(batch.length);
    for (const [index, query] of batch.entries()) this.#keep(query, replies[index]);
    return throttled && { batch, fault: throttled };
  }

  /** Whether the node has again given every call of a batch the same error, which it does not give a call alone. */
  async #refusesEachCall(batch: Query[], { replies }: BatchReply): Promise<boolean> {
    const { limits, exchange } = this.#node;
    const message = commonError(replies);
    if (batch.length === 1 || message === undefined) return false;
    const isFault = batch.some((query, index) => answerOf(query, replies[index] ?? {}) instanceof NodeFault);
    if (!isFault || !limits.noteBatchRefused(batch.length)) return false;
    return commonError((await postBatch(exchange, batch.slice(0, 1))).replies) !== message;
  }

  #keep(query: Query, reply: Envelope | undefined): void {
    if (!reply) return;
    if (query.subject !== undefined) {
      this.#node.limits.noteHarmless(callOf(query));
      if (reply.error && isBehind(reply.error) && this.#lag !== "waited for") {
        this.#lag = "seen";
        return;
      }
    }
    this.#answers.set(query, answerOf(query, reply));
  }

  #timeoutMs(batch: Query[]): number | undefined {
    if (batch.some((query) => this.#disruption(query) === "recent")) return SHORT_TIMEOUT_MS;
    const extraMs = batch.reduce((total, { extraTimeMs = 0 }) => total + extraTimeMs, 0);
    return extraMs > 0 ? TIMEOUT_MS + extraMs : undefined;
  }

  #disruption(query: Query): "recent" | "past" | undefined {
    return query.subject === undefined ? undefined : this.#node.limits.disruption(callOf(query));
  }
}

export function inChunks<Item>(items: Item[], size: number): Item[][] {
  const starts = Array.from({ length: Math.ceil(items.length / size) }, (_, index) => index * size);
  return starts.map((start) => items.slice(start, start + size));
}

function runsContract(batch: Query[]): boolean {
  return batch.some(({ subject }) => subject !== undefined);
}

function callOf({ method, subject }: Query): string {
  return `${method} ${subject}`;
}

/** The message, if every call got the same error and a lagging backend does not explain it. */
function commonError(replies: BatchReply["replies"]): string | undefined {
  const error = replies[0]?.error;
  if (!error || isBehind(error)) return undefined;
  return replies.every((reply) => reply?.error?.message === error.message) ? error.message : undefined;
}
