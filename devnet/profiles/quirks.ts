// Single ways in which a node or a provider is known to differ. Each adds one rule to a proxy.
import { type Hex, numberToHex } from "viem";
import type { FaultProxy, Rule } from "../fault-proxy.ts";
import { callsOf, type ForwardCall, onCall, type RpcCall, type RpcError, rpcError } from "../rpc-faults.ts";

/** Where each method that reads state has its block parameter. */
const BLOCK_PARAMETER: Record<string, number> = {
  eth_call: 1,
  eth_estimateGas: 1,
  eth_simulateV1: 1,
  eth_createAccessList: 1,
  eth_getBalance: 1,
  eth_getCode: 1,
  eth_getTransactionCount: 1,
  eth_getStorageAt: 2,
};
const STATE_READS = Object.keys(BLOCK_PARAMETER);

const blockOf = ({ method, params }: RpcCall) => params?.[BLOCK_PARAMETER[method] ?? 0];
const namesHeight = (call: RpcCall) => String(blockOf(call)).startsWith("0x");
const headOf = async (forward: ForwardCall) =>
  Number((await forward({ method: "eth_blockNumber", params: [] })).result);

export function estimateTakesNoBlock(
  proxy: FaultProxy,
  { code, message }: RpcError = { code: -32602, message: "too many arguments, want at most 1" },
): Rule {
  return onCall(proxy, "eth_estimateGas", rpcError(code, message), {
    when: (call) => blockOf(call) !== undefined,
  });
}

/** Refuses a longer batch with HTTP 400 and the words of a rate limit, as Ronin's node is reported to. */
export function batchCapAsRateLimit(proxy: FaultProxy, maxCalls = 3): Rule {
  const body = { jsonrpc: "2.0", id: null, error: { code: -32005, message: "Too many requests" } };
  const when = (request: Parameters<typeof callsOf>[0]) => callsOf(request).length > maxCalls;
  return proxy.add(() => Response.json(body, { status: 400 }), { when });
}

/** One read in `every` that names a height reaches a backend that does not have that block yet. */
export function laggingBackend(
  proxy: FaultProxy,
  { every = 1, times = Number.POSITIVE_INFINITY, error = { code: -32000, message: "header not found" } } = {},
): Rule {
  let reads = 0;
  const when = (call: RpcCall) => namesHeight(call) && ++reads % every === 0;
  return onCall(proxy, STATE_READS, () => ({ error }), { when, times });
}

/** Serves only the latest state, as HyperEVM's own node does. A height is either refused or ignored. */
export function onlyLatest(proxy: FaultProxy, height: "refused" | "ignored"): Rule {
  const atLatest = ({ method, params }: RpcCall, forward: ForwardCall) =>
    forward({ params: params?.with(BLOCK_PARAMETER[method] ?? 0, "latest") });
  const refuse = rpcError(-32602, "only the latest block is supported");
  return onCall(proxy, STATE_READS, height === "refused" ? refuse : atLatest, { when: namesHeight });
}

export function capLogRange(proxy: FaultProxy, maxBlocks = 10): Rule {
  return onCall(proxy, "eth_getLogs", async (call, forward) => {
    const { from, to } = await rangeOf(call, forward);
    if (to - from < maxBlocks) return forward();
    return {
      error: {
        code: -32600,
        message: `You can make eth_getLogs requests with up to a ${maxBlocks} block range.`,
      },
    };
  });
}

export function capLogResults(proxy: FaultProxy, maxLogs: number): Rule {
  return onCall(proxy, "eth_getLogs", async (_call, forward) => {
    const outcome = await forward();
    if (!Array.isArray(outcome.result) || outcome.result.length <= maxLogs) return outcome;
    return { error: { code: -32005, message: `query returned more than ${maxLogs} results` } };
  });
}

/** Logs come from a backend that is some blocks behind the head. It leaves out the newest, with no error. */
export function laggingLogs(proxy: FaultProxy, { blocks = 1, times = Number.POSITIVE_INFINITY } = {}): Rule {
  const withoutNewest = async (_call: RpcCall, forward: ForwardCall) => {
    const lastKnown = (await headOf(forward)) - blocks;
    const outcome = await forward();
    if (!Array.isArray(outcome.result)) return outcome;
    return {
      result: outcome.result.filter((log: { blockNumber: Hex }) => Number(log.blockNumber) <= lastKnown),
    };
  };
  return onCall(proxy, "eth_getLogs", withoutNewest, { times });
}

/** anvil's flags for a chain whose gas is free. `quoteFreeGas` completes it. */
export const FREE_GAS_FLAGS = ["--base-fee", "0", "--gas-price", "0", "--disable-min-priority-fee"];

export function quoteFreeGas(proxy: FaultProxy): Rule {
  return onCall(proxy, ["eth_gasPrice", "eth_maxPriorityFeePerGas"], () => ({ result: numberToHex(0) }));
}

async function rangeOf(call: RpcCall, forward: ForwardCall) {
  const { fromBlock, toBlock } = (call.params?.[0] ?? {}) as { fromBlock?: string; toBlock?: string };
  const heightOf = async (tag = "latest") => {
    if (tag === "earliest") return 0;
    return tag.startsWith("0x") ? Number(tag) : headOf(forward);
  };
  return { from: await heightOf(fromBlock), to: await heightOf(toBlock) };
}
