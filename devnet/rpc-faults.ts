import type { Fault, FaultProxy, Forward, Rule, SeenRequest } from "./fault-proxy.ts";

export interface RpcCall {
  jsonrpc?: string;
  id?: number | string | null;
  method: string;
  params?: unknown[];
}

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export interface RpcOutcome {
  result?: unknown;
  error?: RpcError;
}

/** Sends this call, or another in its place, on to the node. It may be used more than once. */
export type ForwardCall = (replacement?: Partial<RpcCall>) => Promise<RpcOutcome>;
/** Decides one call's outcome. `undefined` leaves its reply out of the batch. */
export type CallFault = (
  call: RpcCall,
  forward: ForwardCall,
) => RpcOutcome | undefined | Promise<RpcOutcome | undefined>;

export interface CallRuleOptions {
  when?: (call: RpcCall) => boolean;
  /** Counted in calls, not requests. */
  times?: number;
}

/** The JSON-RPC calls in a request, batched or not. Empty if the request is not JSON-RPC. */
export function callsOf(request: SeenRequest): RpcCall[] {
  try {
    return [JSON.parse(request.body.toString())].flat().filter((call) => typeof call?.method === "string");
  } catch {
    return [];
  }
}

/**
 * Applies a fault to each call of these methods, inside batches too. The batch's other calls reach
 * the node in their order. `drop()` and `loseReply()` also end the request, so later calls are lost.
 *
 *     onCall(proxy, "eth_sendRawTransaction", rpcError(-32000, "txpool is full"), { times: 1 });
 */
export function onCall(
  proxy: FaultProxy,
  methods: string | string[],
  fault: CallFault,
  { when = () => true, times = Number.POSITIVE_INFINITY }: CallRuleOptions = {},
): Rule {
  const rule = { hits: 0, remove: () => added.remove() };
  const claim = (call: RpcCall) => {
    if (rule.hits >= times || ![methods].flat().includes(call.method) || !when(call)) return false;
    rule.hits += 1;
    return true;
  };
  const added = proxy.add(async (request, forward) => {
    const calls = callsOf(request);
    const claimed = new Set(calls.filter(claim));
    if (claimed.size === 0) return forward();
    try {
      const replies = await answerInOrder(calls, claimed, fault, forward);
      return Response.json(isBatch(request) ? replies : (replies[0] ?? null));
    } catch (error) {
      if (error instanceof RefusedWhole) return error.response;
      throw error;
    }
  });
  return rule;
}

export function rpcError(code: number, message: string, data?: unknown): CallFault {
  return () => ({ error: { code, message, data } });
}

export function rpcResult(result: unknown): CallFault {
  return () => ({ result });
}

/** Changes the node's result, and lets its errors by. */
export function rewriteResult<Result>(change: (result: Result, call: RpcCall) => unknown): CallFault {
  return async (call, forward) => {
    const outcome = await forward();
    return outcome.error ? outcome : { result: await change(outcome.result as Result, call) };
  };
}

/** Refuses a longer batch whole, with HTTP 200 and one error, as Base's public node is reported to. */
export function capBatch(
  maxCalls: number,
  error: RpcError = { code: -32014, message: `maximum ${maxCalls} calls in 1 batch` },
): Fault {
  return (request, forward) =>
    callsOf(request).length > maxCalls ? Response.json({ jsonrpc: "2.0", id: null, error }) : forward();
}

/** Returns a batch's replies out of order, as JSON-RPC allows. The order is fixed, so a test can be replayed. */
export function shuffleReplies(): Fault {
  return async (request, forward) => {
    const response = await forward();
    if (!isBatch(request) || !response.ok) return response;
    const replies: unknown = await response.json();
    if (!Array.isArray(replies)) return Response.json(replies);
    const everyOther = (start: number) => replies.filter((_, index) => index % 2 === start);
    return Response.json([...everyOther(1).reverse(), ...everyOther(0)]);
  };
}

/** The node, or a later rule, refused a part of the batch as a request. The client gets that reply. */
class RefusedWhole extends Error {
  readonly response: Response;

  constructor(response: Response) {
    super(`HTTP ${response.status}`);
    this.response = response;
  }
}

async function answerInOrder(calls: RpcCall[], claimed: Set<RpcCall>, fault: CallFault, forward: Forward) {
  const replies: unknown[] = [];
  const untouched: RpcCall[] = [];
  const flush = async () => {
    if (untouched.length > 0) replies.push(...(await send<unknown[]>(untouched.splice(0), forward)));
  };
  for (const call of calls) {
    if (!claimed.has(call)) {
      untouched.push(call);
      continue;
    }
    await flush();
    const outcome = await fault(call, (replacement) => send({ ...call, ...replacement }, forward));
    if (outcome) replies.push({ jsonrpc: "2.0", ...outcome, id: call.id });
  }
  await flush();
  return replies;
}

async function send<Reply>(calls: RpcCall | RpcCall[], forward: Forward): Promise<Reply> {
  const response = await forward(JSON.stringify(calls));
  if (!response.ok) throw new RefusedWhole(response);
  const reply = await response.json();
  if (Array.isArray(calls) !== Array.isArray(reply)) throw new RefusedWhole(Response.json(reply));
  return reply as Reply;
}

export function isBatch(request: SeenRequest): boolean {
  return request.body.toString().trimStart().startsWith("[");
}
