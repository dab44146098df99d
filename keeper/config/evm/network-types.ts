import type { Address, Hex } from "viem";
import type { KmsKey } from "../../chains/keys/key.ts";
import type { NetworkSettings } from "../../core/settings.ts";
import type { Endpoint } from "../endpoint.ts";
import type { EvmJob } from "./types.ts";

export interface EvmConfig extends NetworkSettings {
  chain: "evm";
  chainId: number;
  rpc: Endpoint[];
  /** If set, signed calls go to these relays and never to `rpc`. */
  sendRpc?: Endpoint[];
  /** Undefined when the network only watches. */
  key?: Hex | KmsKey;
  /** The account that the key signs for, or whose balance and simulations a watcher reports. */
  address?: Address;
  registry?: Address;
  /** How long the registry's work is left to other keepers. */
  standbyMs?: number;
  /** Whether to leave the registry's cycles alone while they pay less than they cost. */
  onlyPaidCycles: boolean;
  maxGasPrice?: bigint;
  minTip: bigint;
  /** The most that one transaction may cost. */
  maxFee?: bigint;
  maxInFlight: number;
  /** How many blocks make a receipt final, counting the block that holds it. */
  confirmations: number;
  /** Whether the chain makes a block only when it has a transaction. Undefined leaves it to the chain's traits. */
  minesOnDemand?: boolean;
  /** The least time between two blocks. Undefined leaves it to the chain's traits. */
  blockTimeMs?: number;
  /** How long a transaction may stay unmined before its price is raised. */
  bumpAfterMs: number;
  /** The most calls in one JSON-RPC request. */
  batchSize: number;
  jobs: EvmJob[];
}
