import pLimit from "p-limit";
import type { EvmConfig } from "../../../config/types.ts";
import { Misconfigured, NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import { Endpoints, type Role, Unanswered } from "../../endpoints.ts";
import type { Exchange } from "../../http.ts";
import { CONNECTIONS } from "../../parallel.ts";
import { postBatch } from "./batch.ts";
import { type Answers, Batcher, type Connection } from "./batcher.ts";
import { Limits } from "./limits.ts";
import { Pace } from "./pace.ts";
import { answerOf, CHAIN_ID, type Query } from "./query.ts";

export { inChunks } from "./batcher.ts";
export type { Query };

type AnswersTo<Queries extends Query[]> = { [Index in keyof Queries]: ReturnType<Queries[Index]["read"]> };

/** A network's JSON-RPC nodes, asked in batches. */
export class EvmNode {
  readonly role: Role;
  readonly limits: Limits;
  readonly #context: ChainContext;
  readonly #endpoints: Endpoints;
  readonly #connections = new Map<Exchange, Connection>();
  readonly #inTurn = pLimit(CONNECTIONS);

  constructor({ rpc, chainId, batchSize }: EvmConfig, context: ChainContext, role: Role = "node") {
    this.role = role;
    this.limits = new Limits(context, batchSize, role);
    this.#context = context;
    this.#endpoints = new Endpoints(rpc, context, {
      role,
      identity: role === "relay" ? `evm relay ${chainId}` : `evm ${chainId}`,
      identify: (exchange) => insistOnChain(exchange, chainId, role),
      headers: ({ token }): Record<string, string> => (token ? { authorization: `Bearer ${token}` } : {}),
    });
  }

  /** Gets every answer from one node, so that the answers agree with each other. Or throws `NodeFault`. */
  async all<const Queries extends Query[]>(queries: Queries): Promise<AnswersTo<Queries>> {
    if (queries.length === 0) return [] as AnswersTo<Queries>;
    const answersByNode = new Map<Exchange, Answers>();
    return this.#endpoints.ask(async (exchange) => {
      const answers = answersByNode.get(exchange) ?? new Map();
      answersByNode.set(exchange, answers);
      await this.#ask(exchange, queries, answers);
      return queries.map((query) => answers.get(query)) as AnswersTo<Queries>;
    });
  }

  /**
   * Asks queries that stand alone. One that no node answers gets a `NodeFault` in its place, and spoils no other.
   * Throws only if the nodes themselves are failing and nothing was answered.
   */
  async each<Answer>(queries: Query<Answer>[]): Promise<(Answer | NodeFault)[]> {
    const answers: Answers = new Map();
    try {
      if (queries.length > 0) await this.#endpoints.ask((exchange) => this.#ask(exchange, queries, answers));
    } catch (error) {
      if (!(error instanceof NodeFault)) throw error;
      const open = queries.filter((query) => !answers.has(query) || answers.get(query) instanceof NodeFault);
      if (open.length === queries.length && !(error instanceof Unanswered)) throw error;
      for (const query of open) if (!answers.has(query)) answers.set(query, error);
    }
    return queries.map((query) => answers.get(query) as Answer | NodeFault);
  }

  requestsFor(calls: number): number {
    return Math.ceil(calls / this.limits.callsPerRequest());
  }

  /** How many calls the budget allows, with `keptRequests` left over. */
  callsLeft(keptRequests: number): number {
    return Math.max(0, this.#context.budget.requestsLeft() - keptRequests) * this.limits.callsPerRequest();
  }

  /** Prefers another node to the one that last answered. */
  distrust(reason: string): void {
    this.#endpoints.distrustLast(reason);
  }

  /** Puts the node that would be asked next behind the others. */
  rotate(reason: string): void {
    this.#endpoints.rotate(reason);
  }

  /** Asks one node for the queries that lack a good answer, and then throws the gravest fault that is left. */
  async #ask(exchange: Exchange, queries: Query[], answers: Answers): Promise<void> {
    for (const [query, answer] of answers) if (answer instanceof NodeFault) answers.delete(query);
    await new Batcher(this.#connectionTo(exchange), answers).ask(queries);
    const faults = [...answers.values()].filter((answer) => answer instanceof NodeFault);
    const fault = faults.find((each) => !(each instanceof Unanswered)) ?? faults[0];
    if (fault) throw fault;
  }

  #connectionTo(exchange: Exchange): Connection {
    const [context, limits, inTurn] = [this.#context, this.limits, this.#inTurn];
    const connection = this.#connections.get(exchange) ?? {
      context,
      limits,
      exchange,
      inTurn,
      pace: new Pace(context, limits),
    };
    this.#connections.set(exchange, connection);
    return connection;
  }
}

async function insistOnChain(exchange: Exchange, chainId: number, role: Role): Promise<void> {
  const [reply = {}] = (await postBatch(exchange, [CHAIN_ID])).replies;
  // Some relays take sends and nothing else. That is safe, since a signature holds on one chain only.
  if (role === "relay" && reply.error) return;
  const served = answerOf(CHAIN_ID, reply);
  if (served instanceof NodeFault) throw served;
  if (served !== BigInt(chainId)) {
    const key = role === "relay" ? "send_rpc" : "rpc";
    throw new Misconfigured(
      `it serves chain ${served}, but chain_id is ${chainId}. Correct ${key} or chain_id`,
    );
  }
}
