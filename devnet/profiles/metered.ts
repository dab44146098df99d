// A provider's plan, in front of an EVM node or an algod.
import { answer, type FaultProxy, type Rule } from "../fault-proxy.ts";
import { callsOf, isBatch, type RpcCall } from "../rpc-faults.ts";

export interface MeterOptions {
  /** Each call of a JSON-RPC batch counts. Any other request is one call. */
  callsPerSecond: number;
  /** Makes each refused item of a batch a bare `{ code, message }`, with no `id` and no `error` around it. */
  bare?: boolean;
  /** Sent as `Retry-After` with each refusal. Until that time has passed, every call is refused. */
  retryAfterSeconds?: number;
  /** The status that refuses a request that is not JSON-RPC. JSON-RPC calls are refused inside a 200. */
  status?: 403 | 429;
  clock?: { nowMs(): number };
}

export interface Meter {
  /** Counted in calls. */
  served: number;
  refused: number;
  /** The refused calls that came before the time named in a `Retry-After`. */
  early: number;
  remove(): void;
}

const THROTTLED = { code: -32005, message: "Too Many Requests" };

/** Serves the first calls in any one second, and refuses the rest. */
export function meter(proxy: FaultProxy, options: MeterOptions): Meter {
  const { callsPerSecond, bare, retryAfterSeconds, status = 429, clock = { nowMs: Date.now } } = options;
  const headers: Record<string, string> = retryAfterSeconds
    ? { "retry-after": String(retryAfterSeconds) }
    : {};
  const counts = { served: 0, refused: 0, early: 0 };
  let servedAtMs: number[] = [];
  let closedUntilMs = 0;

  /** How many of these calls may pass. */
  function admit(calls: number): number {
    const nowMs = clock.nowMs();
    const isClosed = nowMs < closedUntilMs;
    servedAtMs = servedAtMs.filter((atMs) => atMs > nowMs - 1_000);
    const admitted = isClosed ? 0 : Math.min(calls, callsPerSecond - servedAtMs.length);
    servedAtMs.push(...Array(admitted).fill(nowMs));
    counts.served += admitted;
    counts.refused += calls - admitted;
    if (isClosed) counts.early += calls;
    else if (admitted < calls && retryAfterSeconds) closedUntilMs = nowMs + retryAfterSeconds * 1_000;
    return admitted;
  }

  const refuse = ({ id }: RpcCall) => (bare ? THROTTLED : { jsonrpc: "2.0", id, error: THROTTLED });
  const { remove } = proxy.add(async (request, forward) => {
    const calls = callsOf(request);
    const admitted = admit(calls.length || 1);
    if (admitted === (calls.length || 1)) return forward();
    if (calls.length === 0) return Response.json({ message: THROTTLED.message }, { status, headers });
    const refusals = calls.slice(admitted).map(refuse);
    if (admitted === 0) return Response.json(isBatch(request) ? refusals : refusals[0], { headers });
    const response = await forward(JSON.stringify(calls.slice(0, admitted)));
    if (!response.ok) return response;
    return Response.json([await response.json(), refusals].flat(), { headers });
  });
  return Object.assign(counts, { remove });
}

/** Refuses an evenly spread share of all requests, as a free Algorand node does past its daily quota. */
export function shed(proxy: FaultProxy, { percent = 9, status = 403 } = {}): Rule {
  let requests = 0;
  const isShed = () => (++requests * percent) % 100 < percent;
  return proxy.add(answer(status, "Daily free API quota exceeded"), { when: isShed });
}
