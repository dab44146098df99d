import { Buffer } from "node:buffer";
import { once } from "node:events";
import { Agent, createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { messageOf } from "../../keeper/core/errors.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { MAX_BODY_BYTES } from "../../worker/src/body-limit.ts";

/** workerd has one thread, so each step of a pass waits behind every read that it has been handed. */
const READS_AT_ONCE = 2;
/** Each read that waits takes memory, so any more are refused. */
const MAX_WAITING_READS = 500;
/** workerd closes a connection after five idle seconds, and a request that is sent on it just then would fail. */
const IDLE_MS = 2 * SECOND_MS;

/** Headers that steer miniflare, or that describe only the caller's own connection. */
const NOT_FORWARDED =
  /^(mf-.*|host|expect|connection|keep-alive|upgrade|te|accept-encoding|content-length|transfer-encoding)$/;

export class CannotListen extends Error {}

export interface FrontDoor {
  url: string;
  close(): void;
}

/**
 * Listens in workerd's place. Miniflare's own port also serves its development tools, by path and by header, and none
 * of those may reach the public. It uses node:http, because under a flood `fetch` takes over 100 MB more.
 */
export async function openFrontDoor(
  host: string,
  port: number,
  origin: () => Promise<string>,
): Promise<FrontDoor> {
  const agent = new Agent({ keepAlive: true, timeout: IDLE_MS });
  const inTurn = pLimit(READS_AT_ONCE);
  const server = createServer((incoming, outgoing) => {
    const pass = async () => forward(incoming, outgoing, await origin(), agent);
    const fail = (error: unknown) => outgoing.writeHead(502).end(messageOf(error));
    // A command can take as long as a pass, and would hold a turn while costing workerd nothing.
    if (incoming.method === "POST") pass().catch(fail);
    else if (inTurn.pendingCount < MAX_WAITING_READS) inTurn(pass).catch(fail);
    else
      outgoing
        .writeHead(503, { "retry-after": "1", connection: "close" })
        .end("too many requests are waiting");
  }).listen(port, host);
  await once(server, "listening").catch((error) => {
    throw new CannotListen(`cannot listen (${messageOf(error)}). Choose another --port or --host.`);
  });
  const bound = (server.address() as AddressInfo).port;
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${bound}`,
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}

async function forward(incoming: IncomingMessage, outgoing: ServerResponse, origin: string, agent: Agent) {
  if (outgoing.closed) return;
  const url = incoming.url?.startsWith("/") ? new URL(origin + incoming.url) : undefined;
  if (!url || url.pathname.startsWith("/cdn-cgi/")) return void outgoing.writeHead(404).end();

  const { method } = incoming;
  // No route reads any other body, and one that arrived slowly would hold a turn.
  const sent = method === "POST" ? await readPastLimit(incoming) : undefined;
  const headers = Object.fromEntries(
    Object.entries(incoming.headers).filter(([name]) => !NOT_FORWARDED.test(name)),
  );
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method, headers, agent }, resolve).on("error", reject).end(sent);
  });
  // The reply is read whole, so that a caller who reads slowly holds no turn.
  const body = await buffer(reply);
  const { connection: _, "transfer-encoding": __, ...replyHeaders } = reply.headers;
  outgoing.writeHead(Number(reply.statusCode), replyHeaders).end(body);
}

/** Keeps just enough of a large body for the Worker to refuse it. workerd would break the connection over the rest. */
async function readPastLimit(incoming: IncomingMessage): Promise<Buffer> {
  const kept = Buffer.alloc(MAX_BODY_BYTES + 1);
  let length = 0;
  for await (const chunk of incoming as AsyncIterable<Buffer>) length += chunk.copy(kept, length);
  return kept.subarray(0, length);
}
