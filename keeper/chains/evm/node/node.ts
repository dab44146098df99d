import pLimit from "p-limit";
import type { EvmConfig } from "../../../config/types.ts";
import { BudgetSpent, Misconfigured, messageOf, NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import { Endpoints } from "../../endpoints.ts";
import type { Exchange } from "../../http.ts";
import { CONNECTIONS } from "../../parallel.ts";
import { postBatch, type RpcCall } from "./batch.ts";
import { Limits } from "./limits.ts";
import { amount, type Envelope, type RpcError, reading } from "./replies.ts";
import { isThrottled } from "./rpc-errors.ts";

/** One JSON-RPC call, and how to read its reply. */
export interface Query<Answer = unknown> extends RpcCall {
  /** Throws `NodeFault` for a result that cannot be right. */
  read(result: unknown): Answer;
  /** The answer that an error amounts to. Without one, the error is the node's fault. */
  recover?(error: RpcError): Answer | undefined;
}

type Answers<Queries extends Query[]> = { [Index in keyof Queries]: ReturnType<Queries[Index]["read"]> };
type Heard = Map<Query, unknown>;

const CHAIN_ID: Query<bigint> = { method: "eth_chainId", params: [], read: reading(amount) };

/** A network's JSON-RPC nodes, asked in batches. */
export class EvmNode {
  readonly limits: Limits;
  readonly #context: ChainContext;
  readonly #endpoints: Endpoints;
  readonly #inTurn = pLimit(CONNECTIONS);

  constructor({ rpc, chainId, batchSize }: EvmConfig, context: ChainContext) {
    this.limits = new Limits(context, batchSize);
    this.#context = context;
    this.#endpoints = new Endpoints(rpc, context, {
      identity: `evm ${chainId}`,
      identify: (exchange) => insistOnChain(exchange, chainId),
      headers: ({ token }): Record<string, string> => (token ? { authorization: `Bearer ${token}` } : {}),
    });
  }

  /** Every answer from one node, so that they agree with each other. Or throws `NodeFault`. */
  async all<const Queries extends Query[]>(queries: Queries): Promise<Answers<Queries>> {
    const heard: Heard = new Map();
    if (queries.length > 0) await this.#endpoints.ask((exchange) => this.#hear(exchange, queries, heard));
    return queries.map((query) => heard.get(query)) as Answers<Queries>;
  }

  /** For queries that stand alone: one that no node answers spoils no other. Throws if none is answered. */
  async each<Answer>(queries: Query<Answer>[]): Promise<(Answer | NodeFault)[]> {
    const heard: Heard = new Map();
    const open = () => queries.filter((query) => !heard.has(query) || heard.get(query) instanceof NodeFault);
    try {
      if (queries.length > 0) await this.#endpoints.ask((exchange) => this.#hear(exchange, open(), heard));
    } catch (error) {
      if (!(error instanceof NodeFault) || open().length === queries.length) throw error;
      for (const query of open()) heard.set(query, error);
    }
    return queries.map((query) => heard.get(query) as Answer | NodeFault);
  }

  requestsFor(calls: number): number {
    return Math.ceil(calls / this.limits.batchSize());
  }

  /** How many calls the budget allows, with `keptRequests` left over. */
  callsLeft(keptRequests: number): number {
    return Math.max(0, this.#context.budget.requestsLeft() - keptRequests) * this.limits.batchSize();
  }

  /** Prefers another node to the one that last answered. */
  distrust(reason: string): void {
    this.#endpoints.distrustLast(reason);
  }

  /** Fills in an answer or a fault for each query, then throws the first fault. */
  async #hear(exchange: Exchange, queries: Query[], heard: Heard): Promise<void> {
    for (const query of queries) heard.delete(query);
    // Each round is answered in part or shrinks the batch, so this ends.
    for (let open = queries; open.length > 0; open = open.filter((query) => !heard.has(query))) {
      const batches = inChunks(open, this.limits.batchSize());
      // Work that was sized before the batch shrank is sized anew in the next pass.
      if (batches.length > this.#context.budget.requestsLeft())
        throw new BudgetSpent("too many calls for one pass");
      const posts = batches.map((batch) => this.#inTurn(() => this.#post(exchange, batch, heard)));
      // No request may outlive its pass, so all are awaited before any failure is thrown.
      const failed = (await Promise.allSettled(posts)).find((post) => post.status === "rejected");
      if (failed) throw failed.reason;
    }
    const fault = queries.map((query) => heard.get(query)).find((answer) => answer instanceof NodeFault);
    if (fault) throw fault;
  }

  async #post(exchange: Exchange, batch: Query[], heard: Heard): Promise<void> {
    if (batch.length > this.limits.batchSize()) return;
    const { replies, shrinkTo } = await postBatch(exchange, batch);
    if (shrinkTo) this.limits.shrinkBatch(shrinkTo);
    for (const [index, query] of batch.entries()) {
      const reply = replies[index];
      if (reply) heard.set(query, answerOf(query, reply));
    }
  }
}

export function inChunks<Item>(items: Item[], size: number): Item[][] {
  const starts = Array.from({ length: Math.ceil(items.length / size) }, (_, index) => index * size);
  return starts.map((start) => items.slice(start, start + size));
}

function answerOf<Answer>(query: Query<Answer>, { result, error }: Envelope): Answer | NodeFault {
  if (error) {
    const recovered = isThrottled(error) ? undefined : query.recover?.(error);
    if (recovered !== undefined) return recovered;
    return new NodeFault(`${query.method}: error ${error.code}, ${error.message}`);
  }
  try {
    return query.read(result);
  } catch (fault) {
    return new NodeFault(`${query.method}: ${messageOf(fault)}`, { cause: fault });
  }
}

async function insistOnChain(exchange: Exchange, chainId: number): Promise<void> {
  const [reply = {}] = (await postBatch(exchange, [CHAIN_ID])).replies;
  const served = answerOf(CHAIN_ID, reply);
  if (served instanceof NodeFault) throw served;
  if (served !== BigInt(chainId)) {
    throw new Misconfigured(`it serves chain ${served}, but chain_id is ${chainId}. Correct rpc or chain_id`);
  }
}
