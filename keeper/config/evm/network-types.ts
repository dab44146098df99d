import type { Address, Hex } from "viem";
import type { NetworkSettings } from "../../core/settings.ts";
import type { Endpoint } from "../endpoint.ts";
import type { EvmJob } from "./types.ts";

export interface EvmConfig extends NetworkSettings {
  chain: "evm";
  chainId: number;
  rpc: Endpoint[];
  /** Absent when watching. */
  key?: Hex;
  /** Whose balance and simulations a watcher reports. */
  address?: Address;
  registry?: Address;
  maxGasPrice?: bigint;
  minTip: bigint;
  /** For one transaction. */
  maxFee?: bigint;
  maxInFlight: number;
  /** Blocks, counting its own, before a receipt is final. */
  confirmations: number;
  /** How long a transaction may stay unmined before its price is raised. */
  bumpAfterMs: number;
  /** The most calls in one JSON-RPC request. */
  batchSize: number;
  jobs: EvmJob[];
}
