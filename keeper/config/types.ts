import type { AlertSettings } from "../alerts/types.ts";
import type { AlgorandConfig } from "./algorand/types.ts";
import type { EvmConfig } from "./evm/network-types.ts";

export type * from "./algorand/types.ts";
export type * from "./endpoint.ts";
export type * from "./evm/network-types.ts";
export type * from "./evm/types.ts";
export type { Variables } from "./variables.ts";

export interface KeeperConfig {
  networks: NetworkConfig[];
  alerts: AlertSettings;
  adminToken?: string;
  /** Puts the read routes, bar `/check` and `/health`, behind the admin token. */
  privateReads: boolean;
  /** A hash of the config as written, before any secret is filled in. */
  hash: string;
  /** Every text that must reach no log, response or stored row. */
  secrets: string[];
  warnings: string[];
}

export type NetworkConfig = AlgorandConfig | EvmConfig;
