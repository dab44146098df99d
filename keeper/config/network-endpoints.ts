import type { Endpoint, NetworkConfig } from "./types.ts";

/** Every node and relay that the network talks to. */
export function endpointsOf(network: NetworkConfig): Endpoint[] {
  const relays = network.chain === "evm" ? network.sendRpc : undefined;
  return [...network.rpc, ...(relays ?? [])];
}
