import { Buffer } from "node:buffer";
import { setTimeout as sleepMs } from "node:timers/promises";
import type { Fault, SeenRequest } from "./faults.ts";
import { ConnectionLost, type FetchHandler, type Listening, serveOnLoopback } from "./serve.ts";

export * from "./faults.ts";

export interface RuleOptions {
  /** A string or pattern is looked for in `"METHOD /path"`. By default every request matches. */
  when?: string | RegExp | ((request: SeenRequest) => boolean);
  /** The rule acts on this many matches, then lets the rest by. */
  times?: number;
}

export interface Rule {
  readonly hits: number;
  remove(): void;
}

export interface FaultProxyOptions {
  /** Added to each request: half on the way in, half on the way out. */
  latencyMs?: number;
  /** Replaces the real wait, so that latency can run on a fake clock. */
  sleep?: (ms: number) => Promise<unknown>;
  port?: number;
}

/**
 * Stands between a client and any HTTP node. Rules wrap each other, the first added outermost.
 *
 *     const outage = proxy.add(answer(403, "Daily quota exceeded"));
 *     proxy.add(loseReply(), { when: /^POST \/v2\/transactions$/, times: 1 });
 *     outage.remove();
 */
export class FaultProxy {
  latencyMs: number;
  /** Every request since the last `takeRequests()`, in order of arrival. */
  requests: SeenRequest[] = [];
  /** How many requests have arrived in all. */
  count = 0;
  readonly #rules = new Set<Fault>();
  readonly #upstream: string | FetchHandler;
  readonly #sleep: (ms: number) => Promise<unknown>;

  constructor(upstream: string | FetchHandler, { latencyMs = 0, sleep = sleepMs }: FaultProxyOptions = {}) {
    this.#upstream = upstream;
    this.#sleep = sleep;
    this.latencyMs = latencyMs;
  }

  add(fault: Fault, { when, times = Number.POSITIVE_INFINITY }: RuleOptions = {}): Rule {
    const rule = { hits: 0, remove: () => void this.#rules.delete(guarded) };
    const guarded: Fault = (request, forward) => {
      if (rule.hits >= times || !matches(when, request)) return forward();
      rule.hits += 1;
      return fault(request, forward);
    };
    this.#rules.add(guarded);
    return rule;
  }

  /** Removes every rule. */
  clear(): void {
    this.#rules.clear();
  }

  /** Returns the log and starts a new one. */
  takeRequests(): SeenRequest[] {
    return this.requests.splice(0);
  }

  /** Serves as `fetch` or as a fetch handler, so a test needs no socket. */
  readonly fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const request = await read(input instanceof Request && !init ? input : new Request(input, init));
    this.requests.push(request);
    this.count += 1;
    const response = await untilAborted(this.#relay(request), request.signal);
    request.status = response.status;
    return response;
  };

  async #relay(request: SeenRequest): Promise<Response> {
    const oneWayMs = this.latencyMs / 2;
    if (oneWayMs > 0) await this.#sleep(oneWayMs);
    const response = await this.#apply([...this.#rules], request);
    if (oneWayMs > 0) await this.#sleep(oneWayMs);
    return response;
  }

  async #apply([rule, ...later]: Fault[], request: SeenRequest): Promise<Response> {
    if (!rule) return this.#send(request);
    return rule(request, (body) =>
      this.#apply(later, body === undefined ? request : { ...request, body: Buffer.from(body) }),
    );
  }

  // The client's abort signal is not passed on, because a sent request arrives even if the client gives up.
  async #send({ method, path, query, headers, body }: SeenRequest): Promise<Response> {
    const target = query.size > 0 ? `${path}?${query}` : path;
    const init = { method, headers: endToEnd(headers), body: body.length > 0 ? body : null };
    if (typeof this.#upstream !== "string") return this.#upstream(new Request(`http://node${target}`, init));
    try {
      const reply = await fetch(this.#upstream.replace(/\/$/, "") + target, init);
      const bytes = await reply.arrayBuffer();
      const replyInit = { status: reply.status, headers: endToEnd(reply.headers) };
      return new Response(bytes.byteLength > 0 ? bytes : null, replyInit);
    } catch (error) {
      throw new ConnectionLost(error);
    }
  }
}

export type ListeningFaultProxy = FaultProxy & Listening;

/** A fault proxy on loopback, in front of a node's URL or its fetch handler. */
export async function startFaultProxy(
  upstream: string | FetchHandler,
  options: FaultProxyOptions = {},
): Promise<ListeningFaultProxy> {
  const proxy = new FaultProxy(upstream, options);
  return Object.assign(proxy, await serveOnLoopback(proxy.fetch, options.port));
}

async function read(request: Request): Promise<SeenRequest> {
  const { pathname, searchParams } = new URL(request.url);
  const { method, headers } = request;
  const body = Buffer.from(await request.arrayBuffer());
  return {
    method,
    path: pathname,
    query: searchParams,
    headers,
    body,
    // The getter keeps the Request alive. The signal of a garbage-collected Request never aborts.
    get signal() {
      return request.signal;
    },
  };
}

function matches(when: RuleOptions["when"], request: SeenRequest): boolean {
  if (when === undefined) return true;
  if (typeof when === "function") return when(request);
  const line = `${request.method} ${request.path}`;
  return typeof when === "string" ? line.includes(when) : line.search(when) >= 0;
}

function untilAborted(reply: Promise<Response>, signal: AbortSignal): Promise<Response> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    reply.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** These headers describe the connection or the body's encoding, and the proxy changes both. */
const HOP_HEADERS = /^(host|connection|keep-alive|expect|content-length|(transfer|content|accept)-encoding)$/;

function endToEnd(headers: Headers): [string, string][] {
  return [...headers].filter(([name]) => !HOP_HEADERS.test(name));
}
