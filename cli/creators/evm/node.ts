import { type Client, createClient, custom, defineChain, RpcRequestError, stringify } from "viem";
import { getChainId } from "viem/actions";
import { faultOf } from "../../../clients/evm/node.ts";
import { exchanger, unexpectedStatus } from "../../../keeper/chains/http.ts";
import type { Endpoint, EvmConfig } from "../../../keeper/config/types.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { firstSoundNode } from "../network.ts";

/** A viem client on the network's first sound node. It has no account. */
export function connect(network: EvmConfig): Promise<Client> {
  const chain = defineChain({
    id: network.chainId,
    name: network.name,
    nativeCurrency: { ...network.coin, name: network.coin.symbol },
    rpcUrls: { default: { http: [] } },
  });
  return firstSoundNode(network, async (endpoint) => {
    const client = createClient({ chain, transport: transportTo(endpoint), pollingInterval: SECOND_MS / 2 });
    const chainId = await getChainId(client).catch((error) => Promise.reject(new Error(faultOf(error))));
    if (chainId !== network.chainId) throw new Error(`it is on chain ${chainId}, not ${network.chainId}`);
    return client;
  });
}

/** Uses the keeper's own HTTP client, so that an `rpc` entry means the same to the commands and the keeper. */
function transportTo({ url, token, headers }: Endpoint) {
  const exchange = exchanger(fetch, url, { ...(token && { authorization: `Bearer ${token}` }), ...headers });
  return custom({
    async request({ method, params }) {
      const call = { jsonrpc: "2.0", id: 1, method, params };
      const reply = await exchange({ body: stringify(call), contentType: "application/json" });
      if (reply.status !== 200) throw unexpectedStatus(reply);
      const { result, error } = JSON.parse(reply.body.toString());
      if (error) throw new RpcRequestError({ body: call, error, url: "the node" });
      return result;
    },
  });
}
