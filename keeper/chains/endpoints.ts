import type { Endpoint } from "../config/types.ts";
import { BudgetSpent, LeaseLost, Misconfigured, messageOf, NodeFault } from "../core/errors.ts";
import type { ChainContext } from "../core/ports/context.ts";
import { exponentialBackoff, HOUR_MS, MINUTE_MS, SECOND_MS } from "../core/time.ts";
import { fingerprint } from "./fingerprint.ts";
import { type Exchange, exchanger, withoutEchoes } from "./http.ts";
import { MAX_WAIT_IN_PASS_MS, Throttled, waitUntil } from "./throttling.ts";

/** A URL can come to point at another chain, so its identity is checked again this often. */
const IDENTITY_LASTS_MS = 4 * HOUR_MS;
/** A failed node goes to the back of the queue for this long, doubling while it keeps failing. */
const FIRST_REST_MS = 15 * SECOND_MS;
const MAX_REST_MS = 10 * MINUTE_MS;
/** After this many faults a node is left alone for the pass, so that it cannot use up the whole budget. */
const FAULTS_PER_PASS = 3;
/** A node that throttles more often than this in a row has spent its quota, and waiting will not help. */
const MAX_THROTTLED_RETRIES = 3;
/** One mistaken `Retry-After` silences a node for no longer than this. The limit doubles if the node repeats it. */
const FIRST_MAX_RETRY_AFTER_MS = 45 * SECOND_MS;
/** A node that takes longer than this to answer goes behind the nodes that are faster, or not yet timed. */
const SLOW_MS = SECOND_MS;
/** A slow node gets another chance after this long. */
const LATENCY_LASTS_MS = 10 * MINUTE_MS;

export interface NodeHealth {
  /** In how many passes in a row the node has failed. */
  faults: number;
  /** Until this time, the node is asked only if the others fail. */
  restUntilMs: number;
  identifiedAtMs?: number;
  /** How many times in a row the node has throttled us, and the time before which it is not asked at all. */
  throttled?: { times: number; untilMs: number };
  latency?: { averageMs: number; measuredAtMs: number };
}

interface Node {
  label: string;
  health: NodeHealth;
  exchange: Exchange;
  /** How many requests of this pass the node has failed for good. */
  failures: number;
  lastError?: unknown;
  isResting?: boolean;
  identified?: Promise<void>;
}

/** What an endpoint is called in logs and errors. A relay is only sent transactions. */
export type Role = "node" | "relay";

export interface EndpointRules {
  /** By default `node`. */
  role?: Role;
  /** Names what `identify` insists on. A node that was checked against another identity is checked again. */
  identity: string;
  /** Throws `Misconfigured` if the node is on another chain. */
  identify(exchange: Exchange): Promise<void>;
  /** The headers that carry the endpoint's token. */
  headers(endpoint: Endpoint): Record<string, string>;
}

/** The node works, but gave no answer to one call. A contract can cause that, so the node is not rested. */
export class Unanswered extends NodeFault {}

/** Whether an error is a mistake in the keeper's code, which must surface and never be blamed on a node. */
export function isBug(error: unknown): boolean {
  return error instanceof TypeError || error instanceof ReferenceError;
}

/** A network's nodes, in order of preference. Each is checked to be on the right chain before it is believed. */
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
      const health = healths[key];
      const headers = { ...rules.headers(endpoint), ...endpoint.headers };
      const timed = this.#timed(exchanger(context.fetch, endpoint.url, headers), health);
      const exchange = rules.role === "relay" ? withoutEchoes(timed) : timed;
      return { label: `${rules.role ?? "node"} ${index + 1}`, health, exchange, failures: 0 };
    });
  }

  /**
   * Calls `use` with one node after another until it returns, and throws `NodeFault` if it never does. A node
   * that throttles is asked again after a wait, unless another node answers first.
   */
  async ask<Answer>(use: (exchange: Exchange) => Promise<Answer>): Promise<Answer> {
    const candidates = new Set(this.#nodes.filter((node) => node.failures < FAULTS_PER_PASS));
    for (let node = this.#best(candidates); node; node = this.#best(candidates)) {
      const { throttled } = node.health;
      await waitUntil(this.#context, throttled?.untilMs ?? 0);
      // A parallel request was throttled during the wait, so there is more waiting to do.
      if (node.health.throttled && node.health.throttled !== throttled) continue;
      try {
        // Checking a node's identity also times it, so the choice is made again afterwards.
        if (await this.#identify(node)) continue;
        const answer = await use(node.exchange);
        this.#noteAnswer(node, throttled);
        return answer;
      } catch (error) {
        if (error instanceof BudgetSpent || error instanceof LeaseLost || isBug(error)) throw error;
        this.#noteError(node, error);
        if (error instanceof Throttled && this.#pause(node, error, throttled)) continue;
        if (!(error instanceof Unanswered)) node.failures += 1;
        candidates.delete(node);
      }
    }
    throw this.#everyNodeFailed();
  }

  /** Prefers another node to the one that last answered, when its answers are well formed but doubtful. */
  distrustLast(reason: string): void {
    if (this.#lastUsed && this.#nodes.length > 1) this.#noteError(this.#lastUsed, new NodeFault(reason));
  }

  /** Puts the preferred node behind the others for long. It is for a failure that shows only passes later. */
  rotate(reason: string): void {
    const node = this.#best(new Set(this.#nodes));
    if (!node || this.#nodes.length === 1) return;
    this.#noteError(node, new NodeFault(reason));
    node.health.restUntilMs = this.#context.clock.nowMs() + MAX_REST_MS;
  }

  #best(candidates: Set<Node>): Node | undefined {
    const nowMs = this.#context.clock.nowMs();
    const pauseMs = ({ health }: Node) => Math.max(0, (health.throttled?.untilMs ?? 0) - nowMs);
    const restMs = (node: Node) => Math.max(pauseMs(node), node.health.restUntilMs - nowMs);
    const slownessMs = ({ health }: Node) => {
      const latencyMs = this.#latencyMs(health) ?? 0;
      return latencyMs > SLOW_MS ? latencyMs : 0;
    };
    return [...candidates]
      .filter((node) => pauseMs(node) <= MAX_WAIT_IN_PASS_MS)
      .sort((a, b) => restMs(a) - restMs(b) || slownessMs(a) - slownessMs(b))[0];
  }

  /** Returns whether the node had to be asked. */
  async #identify(node: Node): Promise<boolean> {
    const nowMs = this.#context.clock.nowMs();
    const { identifiedAtMs } = node.health;
    if (identifiedAtMs !== undefined && nowMs - identifiedAtMs < IDENTITY_LASTS_MS) return false;
    node.identified ??= this.#rules.identify(node.exchange).finally(() => {
      node.identified = undefined;
    });
    await node.identified;
    node.health.identifiedAtMs = nowMs;
    return true;
  }

  /** A request with a timeout of its own, such as a long poll, says nothing about the node's speed. */
  #timed(exchange: Exchange, health: NodeHealth): Exchange {
    const { clock } = this.#context;
    return async (request) => {
      const startMs = clock.nowMs();
      const reply = await exchange(request);
      if (request.timeoutMs !== undefined) return reply;
      const tookMs = clock.nowMs() - startMs;
      const averageMs = Math.round((tookMs + (this.#latencyMs(health) ?? tookMs)) / 2);
      health.latency = { averageMs, measuredAtMs: clock.nowMs() };
      return reply;
    };
  }

  #latencyMs({ latency }: NodeHealth): number | undefined {
    const isRecent = latency && this.#context.clock.nowMs() - latency.measuredAtMs < LATENCY_LASTS_MS;
    return isRecent ? latency.averageMs : undefined;
  }

  /** A pause that a parallel request has begun since `throttledBefore` still holds, though its count restarts. */
  #noteAnswer(node: Node, throttledBefore: NodeHealth["throttled"]): void {
    const { health } = node;
    Object.assign(health, { faults: 0, restUntilMs: 0 });
    if (health.throttled === throttledBefore) health.throttled = undefined;
    else if (health.throttled) health.throttled.times = 0;
    this.#lastUsed = node;
  }

  /** Returns whether the node is worth asking again. Parallel requests that are throttled together count once. */
  #pause({ health }: Node, error: Throttled, throttledBefore: NodeHealth["throttled"]): boolean {
    const isCounted = health.throttled !== undefined && health.throttled !== throttledBefore;
    const times = (health.throttled?.times ?? 0) + (isCounted ? 0 : 1);
    const isWorthRetrying = times <= MAX_THROTTLED_RETRIES;
    const backoffMs = isWorthRetrying ? exponentialBackoff(error.firstWaitMs, times, MAX_WAIT_IN_PASS_MS) : 0;
    const askedMs = Math.min(
      error.retryAfterMs,
      exponentialBackoff(FIRST_MAX_RETRY_AFTER_MS, times, MAX_REST_MS),
    );
    const untilMs = this.#context.clock.nowMs() + Math.max(backoffMs, askedMs);
    health.throttled = { times, untilMs: Math.max(untilMs, health.throttled?.untilMs ?? 0) };
    return isWorthRetrying;
  }

  /** In one pass a node is logged once, and its rest grows once. */
  #noteError(node: Node, error: unknown): void {
    const { health, label } = node;
    const { clock, log, clean } = this.#context;
    if (node.lastError === undefined) log("node_fault", { node: label, reason: clean(messageOf(error)) });
    node.lastError = error;
    if (error instanceof Misconfigured) {
      health.identifiedAtMs = undefined;
      node.failures = FAULTS_PER_PASS;
    }
    if (error instanceof Unanswered || node.isResting) return;
    node.isResting = true;
    health.faults += 1;
    health.restUntilMs = clock.nowMs() + exponentialBackoff(FIRST_REST_MS, health.faults, MAX_REST_MS);
  }

  #everyNodeFailed(): Error {
    const errors = this.#nodes.map(({ lastError }) => lastError ?? "it has asked us to wait (Retry-After)");
    const reasons = this.#nodes.map(({ label }, index) => `${label}: ${messageOf(errors[index])}`);
    const message = this.#context.clean(reasons.join("; "));
    if (errors.every((error) => error instanceof Misconfigured)) return new Misconfigured(message);
    return new (errors.some((error) => error instanceof Unanswered) ? Unanswered : NodeFault)(message);
  }
}
