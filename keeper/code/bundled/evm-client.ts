// The files in this folder are bundled with the user's code. The code and its client then share one copy of viem or
// algosdk, so that `instanceof` works, and a Worker with no code job carries none of this.
import { createPublicClient, http } from "viem";
import type { NetworkAccess } from "../program.ts";

/** Its address on nearly every chain. `client.multicall` calls it. */
const MULTICALL3 = "0xcA11bde05977b3631167028862bE2a173976CA11";

export function openClient({ name, coin, url, chainId = 0 }: NetworkAccess) {
  return createPublicClient({
    chain: {
      id: chainId,
      name,
      nativeCurrency: { name: coin.symbol, ...coin },
      rpcUrls: { default: { http: [url] } },
      contracts: { multicall3: { address: MULTICALL3 } },
    },
    // Reads that start together share a request. The keeper already times each node out, and tries the next.
    transport: http(url, { batch: true, retryCount: 0, timeout: 0 }),
  });
}
