import { Algodv2, type BaseHTTPClient, type BaseHTTPClientResponse } from "algosdk";
import { readParams } from "../../../clients/algorand/node.ts";
import { assertGenesis } from "../../../keeper/chains/algorand/node/genesis.ts";
import { exchanger, type NodeRequest, unexpectedStatus } from "../../../keeper/chains/http.ts";
import type { AlgorandConfig, Endpoint } from "../../../keeper/config/types.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { firstSoundNode } from "../network.ts";

/** algod holds a request that waits for a block for up to a minute. */
const LONG_POLL_MS = 65 * SECOND_MS;

/** An algosdk client on the network's first sound node. */
export function connect(network: AlgorandConfig): Promise<Algodv2> {
  return firstSoundNode(network, async (endpoint) => {
    const algod = new Algodv2(transportTo(endpoint), endpoint.url);
    assertGenesis(network.genesis, await readParams(algod));
    return algod;
  });
}

/** Uses the keeper's own HTTP client, so that an `rpc` entry means the same to the commands and the keeper. */
function transportTo({ url, token, headers }: Endpoint): BaseHTTPClient {
  const exchange = exchanger(fetch, url, { ...(token && { "x-algo-api-token": token }), ...headers });
  async function ask(path: string, query = {}, post?: NodeRequest): Promise<BaseHTTPClientResponse> {
    const timeoutMs = path.includes("/wait-for-block-after/") ? LONG_POLL_MS : undefined;
    const reply = await exchange({ path: `${path}?${new URLSearchParams(query)}`, timeoutMs, ...post });
    const response = {
      ...reply,
      body: new Uint8Array(reply.body),
      headers: Object.fromEntries(reply.headers),
    };
    if (reply.status === 200) return response;
    throw Object.assign(unexpectedStatus(reply), { response });
  }
  return {
    get: (path, query) => ask(path, query),
    post: (path, data, query, given) =>
      ask(path, query, { body: new Uint8Array(data), contentType: given?.["content-type"] }),
    delete: () => Promise.reject(new Error("the commands delete nothing on a node")),
  };
}
