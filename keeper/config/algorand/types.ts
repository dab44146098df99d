import type { Body } from "../../chains/algorand/types.ts";
import type { KmsKey } from "../../chains/keys/key.ts";
import type { JobSettings, NetworkSettings } from "../../core/settings.ts";
import type { Endpoint } from "../endpoint.ts";
import type { Allowed } from "./actions/allow.ts";
import type { Step } from "./actions/step.ts";
import type { ErrorMessages } from "./contract.ts";
import type { AlgorandEventFilter } from "./event-filter.ts";

export type { AlgorandEventFilter, ErrorMessages, Step };

export interface AlgorandConfig extends NetworkSettings {
  chain: "algorand";
  /** `testnet`, `mainnet`, `localnet`, or a genesis id. */
  genesis: string;
  rpc: Endpoint[];
  /** An Ed25519 seed, or a key in a KMS. A watcher has none. */
  key?: Uint8Array | KmsKey;
  /** The account that the key signs for, or whose balance and simulations a watcher reports. */
  address?: string;
  registry?: bigint;
  /** The keeper's own relay app, which lands upkeeps in their due round. */
  relay?: bigint;
  maxFee: bigint;
  /** The longest wait after a target's refusal. */
  refusalBackoffRounds: number;
  /** Set when Arcron's variables define the network, which brings Arcron's rules on keys. */
  arcronEnv?: { keyVariable: "KEEPER_MNEMONIC" | "DEPLOYER_MNEMONIC" };
  jobs: AlgorandJob[];
}

export type AlgorandAction =
  | { kind: "steps"; steps: Step[] }
  | {
      kind: "code";
      allow: Allowed[];
      /** The transactions for what the code returned. Throws `BadInput` for a call that `allow` lacks. */
      bodies(calls: unknown[]): Body[];
    };

export interface AlgorandJob extends JobSettings {
  action: AlgorandAction;
  when?: Step & { from?: string; revertIsFalse: boolean };
  event?: AlgorandEventFilter;
  /** By app, the error messages of the ABIs that the job names. */
  errors: Map<bigint, ErrorMessages>;
}
