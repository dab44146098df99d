import type { Clock } from "../../keeper/core/time.ts";
import type { FaultProxy } from "../fault-proxy.ts";

/** Makes anvil, behind a fault proxy, answer as another chain or provider is known to. */
export interface Profile {
  /** The chain to start anvil as, so that the keeper uses what it knows of that chain. */
  chainId?: number;
  /** Adds the profile's rules to the proxy. Call it after the contracts are deployed. */
  apply(proxy: FaultProxy, node: { url: string; clock: Clock }): unknown;
  /** Prepares anvil's next block. Whoever mines the blocks calls it before each one. */
  beforeBlock?(url: string, timestampSeconds: number): Promise<unknown>;
}
