import type { Address, Hex } from "viem";
import type { JobSettings } from "../../core/settings.ts";

/** A contract call, already encoded. */
export interface ContractCall {
  to: Address;
  signature: string;
  data: Hex;
}

export type EvmAction =
  | { kind: "call"; call: ContractCall; when?: ContractCall & { from?: Address; revertIsFalse: boolean } }
  | { kind: "upkeep"; to: Address; checkData: Hex }
  | { kind: "resolver"; to: Address; signature: string; selector: Hex; resolver: ContractCall };

export interface EvmJob extends JobSettings {
  action: EvmAction;
  value: bigint;
  gasLimit?: bigint;
}
