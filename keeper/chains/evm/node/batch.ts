// One JSON-RPC request, and what its reply says about each call in it.
import { NodeFault } from "../../../core/errors.ts";
import { type Exchange, type NodeReply, ReplyTooLarge, unexpectedStatus } from "../../http.ts";
import { retryAfterMsOf, Throttled } from "../../throttling.ts";
import { type Envelope, envelope, type RpcError } from "./replies.ts";
import { isInvalidRequest, isThrottled, refusesBatch } from "./rpc-errors.ts";

export interface RpcCall {
  method: string;
  params: unknown[];
}

export interface BatchReply {
  /** In the order of the calls, with undefined for each call that is still to be asked. */
  replies: (Envelope | undefined)[];
  /** Set when the node says that the batch was too long. `limit` is the size that it names, if it names one. */
  tooLong?: { limit?: number };
  /** Set when the node served some of the calls and throttled the rest. */
  throttled?: Throttled;
}

const PAYLOAD_TOO_LARGE = 413;
const TOO_MANY_REQUESTS = 429;
/** Gateways send JSON-RPC replies under these statuses, for a call that they refuse or throttle. */
const STATUSES_OF_REPLIES = [200, 400, 403, 405, TOO_MANY_REQUESTS];

/** Throws `NodeFault`, or its subclass `Throttled`, if the node serves none of the calls. */
export async function postBatch(
  exchange: Exchange,
  calls: RpcCall[],
  timeoutMs?: number,
): Promise<BatchReply> {
  const numbered = calls.map(({ method, params }, id) => ({ jsonrpc: "2.0", id, method, params }));
  // A lone call is sent without an array around it, which suits a node that takes no batch.
  const body = JSON.stringify(calls.length === 1 ? numbered[0] : numbered);
  try {
    return readReply(await exchange({ body, contentType: "application/json", timeoutMs }), calls);
  } catch (error) {
    if (error instanceof ReplyTooLarge && calls.length > 1) return { replies: [], tooLong: {} };
    throw error;
  }
}

function readReply(reply: NodeReply, calls: RpcCall[]): BatchReply {
  const isBatch = calls.length > 1;
  if (isBatch && reply.status === PAYLOAD_TOO_LARGE) return { replies: [], tooLong: {} };
  const envelopes = envelopesOf(reply, isBatch);
  const byId = new Map(envelopes.map((each) => [String(each.id), each]));
  const addressed = calls.map((_, id) => byId.get(String(id)));
  const unaddressed = envelopes.find(({ id, error }) => error && (id ?? null) === null)?.error ?? undefined;

  const refusal = envelopes.find(({ error }) => error && refusesBatch(error))?.error;
  if (isBatch && refusal) {
    const replies = addressed.map((each) => (each?.error && refusesBatch(each.error) ? undefined : each));
    const numbers = refusal.message.match(/\b\d+\b/g)?.map(Number);
    return { replies, tooLong: { limit: numbers?.find((limit) => limit >= 1 && limit < calls.length) } };
  }
  if (isBatch && unaddressed && isInvalidRequest(unaddressed)) return { replies: [], tooLong: {} };
  if (!STATUSES_OF_REPLIES.includes(reply.status)) throw unexpectedStatus(reply);

  // An error with no id belongs to the calls whose method it names, or to those that the reply left out.
  const concerns = ({ method }: RpcCall) =>
    !isBatch || addressed.some(Boolean) || unaddressed?.message.includes(method);
  const replies = calls.map(
    (call, id) => addressed[id] ?? (unaddressed && concerns(call) ? { error: unaddressed } : undefined),
  );
  const throttles = (error?: RpcError | null) =>
    error && (isThrottled(error) || reply.status === TOO_MANY_REQUESTS);
  const served = replies.map((each) => (throttles(each?.error) ? undefined : each));
  const throttle = envelopes.find(({ error }) => throttles(error))?.error;
  const throttled = throttle ? new Throttled(describe(throttle), retryAfterMsOf(reply.headers)) : undefined;
  if (served.some(Boolean)) return { replies: served, throttled };
  if (throttled) throw throttled;
  if (reply.status !== 200) throw unexpectedStatus(reply);
  throw new NodeFault(unaddressed ? describe(unaddressed) : "a reply that answers no call");
}

/** A single object in reply to a batch is about the whole batch, whatever id it carries. */
function envelopesOf(reply: NodeReply, isBatch: boolean): Envelope[] {
  const text = reply.body.toString();
  let body: unknown;
  try {
    body = JSON.parse(text);
  } catch {
    const fault = unexpectedStatus(reply);
    const isThrottling =
      !(fault instanceof Throttled) && reply.status !== 200 && isThrottled({ code: 0, message: text });
    throw isThrottling ? new Throttled(fault.message, 0) : fault;
  }
  const envelopes = [body].flat().flatMap((each) => envelope.safeParse(each).data ?? []);
  return isBatch && !Array.isArray(body) ? envelopes.map(({ error }) => ({ error })) : envelopes;
}

export function describe({ code, message }: RpcError): string {
  return `error ${code}, ${message}`;
}
