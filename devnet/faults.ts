import type { Buffer } from "node:buffer";
import { IntDecoding, parseJSON, stringifyJSON } from "algosdk";
import { ConnectionLost } from "./serve.ts";

export interface SeenRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: Headers;
  body: Buffer<ArrayBuffer>;
  /** Aborts when the client gives up. */
  signal: AbortSignal;
  /** The status of the reply. Undefined while the client waits, or if no reply reached it. */
  status?: number;
}

/** Passes the request, or one with another body, to the later rules and then the node. */
export type Forward = (body?: string | Uint8Array) => Promise<Response>;
export type Fault = (request: SeenRequest, forward: Forward) => Response | Promise<Response>;

// `drop`, `loseReply`, `hang` and `hold` serve for a whole request and for one JSON-RPC call alike.
type Next<Reply> = () => Promise<Reply>;

/** Answers in the node's place. A string is sent as plain text, anything else as JSON. */
export function answer(status: number, body: unknown = "", headers: Record<string, string> = {}): Fault {
  const init = { status, headers };
  return () => (typeof body === "string" ? new Response(body, init) : Response.json(body, init));
}

/** The connection dies before the node sees anything. */
export function drop(): () => Promise<never> {
  return () => Promise.reject(new ConnectionLost());
}

/** The node acts, and the connection dies before its reply arrives. */
export function loseReply(): (request: unknown, forward: Next<unknown>) => Promise<never> {
  return async (_request, forward) => {
    await forward();
    throw new ConnectionLost();
  };
}

/** The node sees nothing, and the client waits until it gives up. */
export function hang(): () => Promise<never> {
  return () => new Promise(() => {});
}

export interface Hold {
  <Reply>(request: unknown, forward: Next<Reply>): Promise<Reply>;
  /** Resolves once something is being held. */
  reached: Promise<void>;
  /** Lets through what is held, and all that follows. */
  release(): void;
}

/** Keeps the request from the node, or its reply from the client, until released. */
export function hold(what: "request" | "reply" = "request"): Hold {
  const reached = Promise.withResolvers<void>();
  const released = Promise.withResolvers<void>();
  const pause = () => {
    reached.resolve();
    return released.promise;
  };
  const fault = async <Reply>(_request: unknown, forward: Next<Reply>) => {
    if (what === "request") await pause();
    const reply = await forward();
    if (what === "reply") await pause();
    return reply;
  };
  return Object.assign(fault, { reached: reached.promise, release: released.resolve });
}

/** Replaces the node's JSON reply. Integers above 2^53 pass through unrounded, as bigints. */
export function rewrite<Body>(change: (body: Body, request: SeenRequest) => unknown): Fault {
  return async (request, forward) => {
    const reply = await forward();
    const changed = await change(parseJSON(await reply.text(), { intDecoding: IntDecoding.MIXED }), request);
    const headers = { "content-type": "application/json" };
    return new Response(stringifyJSON(changed), { status: reply.status, headers });
  };
}
