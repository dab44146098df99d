import type { JobSettings, NetworkSettings } from "../../core/settings.ts";
import type { Endpoint } from "../endpoint.ts";

export interface AlgorandConfig extends NetworkSettings {
  chain: "algorand";
  /** `testnet`, `mainnet`, `localnet`, or a genesis id. */
  genesis: string;
  rpc: Endpoint[];
  /** The Ed25519 seed. Absent when watching. */
  key?: Uint8Array;
  /** Whose balance and simulations a watcher reports. */
  address?: string;
  registry?: bigint;
  maxFee: bigint;
  /** The longest wait after a target's refusal. */
  refusalBackoffRounds: number;
  /** Set when Arcron's variables define the network, which brings Arcron's rules on keys. */
  arcronEnv?: { keyVariable: "KEEPER_MNEMONIC" | "DEPLOYER_MNEMONIC" };
  jobs: AlgorandJob[];
}

/** An ARC-4 call, already encoded. */
export interface AppCall {
  appId: bigint;
  signature: string;
  /** The selector, then the arguments. */
  appArgs: Uint8Array[];
  /** What the `account`, `application` and `asset` arguments index. */
  accounts: string[];
  apps: bigint[];
  assets: bigint[];
}

export interface AlgorandJob extends JobSettings {
  call: AppCall;
  when?: AppCall & { from?: string; revertIsFalse: boolean };
}
