// Job code reaches a network's nodes by a URL that stands for them all. Any library can then use it, the keeper's
// failover and its check of each node's chain apply, and the code never sees a node's token.
import { assertGenesis } from "../chains/algorand/node/genesis.ts";
import { paramsReply, read } from "../chains/algorand/node/replies.ts";
import { Endpoints } from "../chains/endpoints.ts";
import { EvmNode, type Query } from "../chains/evm/node/node.ts";
import { revertDataOf } from "../chains/evm/node/rpc-errors.ts";
import { unexpectedStatus } from "../chains/http.ts";
import type { AlgorandConfig, EvmConfig, NetworkConfig } from "../config/types.ts";
import { messageOf } from "../core/errors.ts";
import type { ChainContext } from "../core/ports/context.ts";
import type { SendRequest } from "./run-scope.ts";

/** `.invalid` is reserved, so this never names a real host. */
const ORIGIN = "https://nodes.invalid";
const RPC_INTERNAL_ERROR = -32603;
/** algod's own answers to a request that is wrong. Any other error status is the node's fault. */
const ALGOD_REFUSALS = [400, 404];

export type NodeContext = Pick<ChainContext, "clock" | "log" | "budget" | "fetch" | "state" | "clean">;

export function nodesUrl({ name }: NetworkConfig): string {
  return `${ORIGIN}/${name}`;
}

/** Sends a request for a `nodesUrl` to that network's nodes, and any other request by `elsewhere`. */
export function nodeRouter(
  networks: NetworkConfig[],
  contextOf: (network: NetworkConfig) => NodeContext,
  elsewhere: SendRequest,
): SendRequest {
  const opened = new Map<NetworkConfig, SendRequest>();
  return async (request) => {
    const network = networks.find((each) => `${request.url}/`.startsWith(`${nodesUrl(each)}/`));
    if (!network) return elsewhere(request);
    const context = contextOf(network) as ChainContext;
    const send =
      opened.get(network) ??
      (network.chain === "evm" ? evmNodes(network, context) : algodNodes(network, context));
    opened.set(network, send);
    // Once every node has failed, a request fails without any I/O. Code that retries must still let its timeout fire.
    await context.clock.sleep(0);
    return send(request);
  };
}

function evmNodes(network: EvmConfig, context: ChainContext): SendRequest {
  const node = new EvmNode(network, context);
  return async (request) => {
    const body = (await request.json()) as RpcRequest | RpcRequest[];
    const calls = [body].flat();
    const answers = await node.each(calls.map(asQuery)).catch((fault) => calls.map(() => fault as Error));
    const replies = answers.map((answer, index) => ({
      jsonrpc: "2.0",
      id: calls[index]?.id,
      // viem would report -32603 from `eth_call` as a revert.
      ...(answer instanceof Error
        ? { error: { code: -32000, message: context.clean(messageOf(answer)) } }
        : answer),
    }));
    return Response.json(Array.isArray(body) ? replies : replies[0]);
  };
}

interface RpcRequest {
  id?: unknown;
  method: string;
  params?: unknown[];
}

/** An error is the code's to handle, unless it is the node's own trouble. The next node is asked then. */
function asQuery({ method, params = [] }: RpcRequest): Query<object> {
  return {
    method,
    params,
    read: (result) => ({ result: result ?? null }),
    recover: (error) =>
      error.code === RPC_INTERNAL_ERROR && revertDataOf(error) === undefined ? undefined : { error },
  };
}

function algodNodes(network: AlgorandConfig, context: ChainContext): SendRequest {
  const endpoints = new Endpoints(network.rpc, context, {
    identity: network.genesis,
    identify: async (exchange) =>
      assertGenesis(network.genesis, read(await exchange({ path: "/v2/transactions/params" }), paramsReply)),
    headers: ({ token }): Record<string, string> => (token ? { "x-algo-api-token": token } : {}),
  });
  return async (request) => {
    const path = request.url.slice(nodesUrl(network).length);
    const body = request.method === "GET" ? undefined : new Uint8Array(await request.arrayBuffer());
    const contentType = request.headers.get("content-type") ?? undefined;
    return endpoints.ask(async (exchange) => {
      const reply = await exchange({ path, body, contentType });
      if (reply.status !== 200 && !ALGOD_REFUSALS.includes(reply.status)) throw unexpectedStatus(reply);
      const headers = { "content-type": reply.headers.get("content-type") ?? "application/json" };
      return new Response(new Uint8Array(reply.body), { status: reply.status, headers });
    });
  };
}
