import { Buffer } from "node:buffer";
import { BudgetSpent, LeaseLost, messageOf, NodeFault } from "../core/errors.ts";
import type { Fetch } from "../core/ports/context.ts";
import { SECOND_MS } from "../core/time.ts";
import { retryAfterMsOf, Throttled } from "./throttling.ts";

/** A slow public node answers within this, and a fallback can still serve the same round or the next. */
export const TIMEOUT_MS = 8 * SECOND_MS;
/** This is several times the largest honest reply (a page of boxes, or a full block), and fits in memory. */
export const MAX_REPLY_BYTES = 16 * 2 ** 20;

/** A node that sheds load at random is likely to take the very next request. */
const SHEDDING_WAIT_MS = 250;

/** A Worker sends no user agent by itself, and Discord and some providers' firewalls require one. */
const USER_AGENT = "Edgekeeper";

export interface NodeRequest {
  /** A path and query to append to the node's own URL. */
  path?: string;
  body?: string | Uint8Array<ArrayBuffer>;
  contentType?: string;
  timeoutMs?: number;
}

export interface NodeReply {
  status: number;
  headers: Headers;
  body: Buffer;
}

/** Makes one request to one node, and reads the whole reply. A failed connection is a `NodeFault`. */
export type Exchange = (request: NodeRequest) => Promise<NodeReply>;

export function exchanger(fetch: Fetch, nodeUrl: string, nodeHeaders: Record<string, string>): Exchange {
  return async ({ path, body, contentType, timeoutMs = TIMEOUT_MS }) => {
    const url = new URL(nodeUrl);
    const headers: Record<string, string> = {
      "user-agent": USER_AGENT,
      ...takeCredentials(url),
      ...nodeHeaders,
    };
    if (contentType) headers["content-type"] = contentType;
    if (path) appendPath(url, path);

    // `AbortSignal.timeout` cannot be cleared, and a pending timer keeps a Durable Object awake and billed.
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(new TimedOut(timeoutMs)), timeoutMs);
    try {
      // A redirect would carry the token to a host that the operator never named.
      const method = body === undefined ? "GET" : "POST";
      const response = await fetch(url.href, {
        method,
        headers,
        body,
        redirect: "manual",
        signal: deadline.signal,
      });
      return { status: response.status, headers: response.headers, body: await readWithinLimit(response) };
    } catch (error) {
      if (deadline.signal.aborted) throw deadline.signal.reason;
      if (error instanceof BudgetSpent || error instanceof LeaseLost || error instanceof NodeFault)
        throw error;
      // `fetch` reports a failed connection as a TypeError, which would otherwise pass for a bug of ours.
      throw new NodeFault(messageOf(error), { cause: error });
    } finally {
      clearTimeout(timer);
    }
  };
}

/** An error may quote the transaction that it is about, and errors reach the log and the public routes. */
export function withoutEchoes(exchange: Exchange): Exchange {
  return async (request) => {
    const reply = await exchange(request);
    // A hash has 64 digits, so a longer run is calldata or signed bytes.
    return { ...reply, body: Buffer.from(reply.body.toString().replace(/[\da-f]{65,}/gi, "…")) };
  };
}

export class TimedOut extends NodeFault {
  constructor(timeoutMs: number) {
    super(`no answer in ${timeoutMs} ms`);
  }
}

export class ReplyTooLarge extends NodeFault {
  constructor() {
    super(`a reply of over ${MAX_REPLY_BYTES} bytes`);
  }
}

/** The fault to throw for a reply that the caller cannot use. Free nodes shed load with 403 as well as 429. */
export function unexpectedStatus({ status, headers, body }: NodeReply): NodeFault {
  const message = `HTTP ${status} ${body.toString("utf8", 0, 2_000)}`;
  const retryAfterMs = retryAfterMsOf(headers);
  if (status === 403) return new Throttled(message, retryAfterMs, SHEDDING_WAIT_MS);
  return status === 429 || retryAfterMs > 0 ? new Throttled(message, retryAfterMs) : new NodeFault(message);
}

/** `fetch` refuses a URL with a password in it. */
function takeCredentials(url: URL): Record<string, string> {
  if (!url.username && !url.password) return {};
  const credentials = decodeURIComponent(`${url.username}:${url.password}`);
  url.username = "";
  url.password = "";
  return { authorization: `Basic ${Buffer.from(credentials).toString("base64")}` };
}

function appendPath(url: URL, path: string): void {
  const { pathname, searchParams } = new URL(path, url);
  url.pathname = url.pathname.replace(/\/$/, "") + pathname;
  for (const [name, value] of searchParams) url.searchParams.append(name, value);
}

async function readWithinLimit(response: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw new ReplyTooLarge();
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
