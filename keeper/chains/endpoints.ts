import type { Endpoint } from "../config/types.ts";
import { BudgetSpent, LeaseLost, Misconfigured, messageOf, NodeFault } from "../core/errors.ts";
import type { ChainContext } from "../core/ports/context.ts";
import { exponentialBackoff, HOUR_MS, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import { fingerprint } from "./fingerprint.ts";
import { type Exchange, exchanger } from "./http.ts";

/** A URL can come to point at another chain, so its identity is checked again this often. */
const IDENTITY_LASTS_MS = 4 * HOUR_MS;
/** A failed node goes to the back of the queue for this long, doubling while it keeps failing. */
const FIRST_REST_MS = 15 * SECOND_MS;
const MAX_REST_MS = 10 * MINUTE_MS;
/** After this many faults a node is left alone for the pass, so that it cannot eat the whole budget. */
const FAULTS_PER_PASS = 3;

export interface NodeHealth {
  faults: number;
  restUntilMs: number;
  identifiedAtMs?: number;
}

interface Node {
  label: string;
  health: NodeHealth;
  exchange: Exchange;
  errors: unknown[];
  identified?: Promise<void>;
}

export interface EndpointRules {
  /** What `identify` insists on. A node that was checked against something else is checked again. */
  identity: string;
  /** Throws `Misconfigured` if the node is on another chain. */
  identify(exchange: Exchange): Promise<void>;
  headers(endpoint: Endpoint): Record<string, string>;
}

/** A network's nodes, tried in order. Each is checked to be on the right chain before it is believed. */
export class Endpoints {
  readonly #context: ChainContext;
  readonly #rules: EndpointRules;
  readonly #nodes: Node[];
  #lastUsed?: Node;

  constructor(endpoints: Endpoint[], context: ChainContext, rules: EndpointRules) {
    const healths = context.state("endpoints", () => ({}));
    this.#context = context;
    this.#rules = rules;
    this.#nodes = endpoints.map((endpoint, index) => {
      // A URL can hold a token, so only a fingerprint of it is stored.
      const key = fingerprint(`${rules.identity} ${endpoint.url}`);
      healths[key] ??= { faults: 0, restUntilMs: 0 };
      const exchange = exchanger(context.fetch, endpoint.url, rules.headers(endpoint));
      return { label: `node ${index + 1}`, health: healths[key], exchange, errors: [] };
    });
  }

  /** Whatever `use` throws is the node's fault, and the next node is asked. Throws `NodeFault` after the last. */
  async ask<Answer>(use: (exchange: Exchange) => Promise<Answer>): Promise<Answer> {
    for (const node of this.#inOrder()) {
      try {
        await this.#identify(node);
        const answer = await use(node.exchange);
        Object.assign(node.health, { faults: 0, restUntilMs: 0 });
        this.#lastUsed = node;
        return answer;
      } catch (error) {
        if (error instanceof BudgetSpent || error instanceof LeaseLost) throw error;
        this.#noteFault(node, error);
      }
    }
    throw this.#everyNodeFailed();
  }

  /** Prefers another node to the one that last answered, when its answers are well formed but doubtful. */
  distrustLast(reason: string): void {
    if (this.#lastUsed && this.#nodes.length > 1) this.#noteFault(this.#lastUsed, new NodeFault(reason));
  }

  #inOrder(): Node[] {
    const nowMs = this.#context.clock.nowMs();
    const restMs = (node: Node) => Math.max(0, node.health.restUntilMs - nowMs);
    return this.#nodes
      .filter((node) => node.errors.length < FAULTS_PER_PASS)
      .toSorted((a, b) => restMs(a) - restMs(b));
  }

  async #identify(node: Node): Promise<void> {
    const nowMs = this.#context.clock.nowMs();
    const { identifiedAtMs } = node.health;
    if (identifiedAtMs !== undefined && nowMs - identifiedAtMs < IDENTITY_LASTS_MS) return;
    node.identified ??= this.#rules.identify(node.exchange);
    await node.identified;
    node.health.identifiedAtMs = nowMs;
  }

  #noteFault(node: Node, error: unknown): void {
    node.errors.push(error);
    if (error instanceof Misconfigured) node.health.identifiedAtMs = undefined;
    if (node.errors.length > 1) return;
    node.health.faults += 1;
    const restMs = exponentialBackoff(FIRST_REST_MS, node.health.faults, MAX_REST_MS);
    node.health.restUntilMs = this.#context.clock.nowMs() + restMs;
    this.#context.log("node_fault", { node: node.label, reason: this.#context.clean(messageOf(error)) });
  }

  #everyNodeFailed(): Error {
    const reasons = this.#nodes.map((node) => `${node.label}: ${messageOf(node.errors.at(-1))}`);
    const wrongChain = this.#nodes.every((node) => node.errors.at(-1) instanceof Misconfigured);
    return new (wrongChain ? Misconfigured : NodeFault)(this.#context.clean(reasons.join("; ")));
  }
}
