import type { Abi, AbiEvent, Address, Hex } from "viem";
import type { TriggerInput } from "../../core/ports/jobs.ts";
import type { Coin, JobSettings } from "../../core/settings.ts";

export interface EvmJob extends JobSettings {
  action: EvmAction;
  /** Set for a job that events trigger. */
  event?: LogTrigger;
  value: bigint;
  gasLimit?: bigint;
  /** The custom errors in the job's `abi` files, if there are any. */
  errors?: Abi;
  via?: Via;
}

/** A contract that makes a job's calls when the keeper asks it to. */
export type Via = { address: Address; multiSend?: Address } & (
  | { kind: "safe" | "gelato_proxy" }
  | { kind: "roles"; role: Hex }
);

/**
 * A job's fingerprint is a hash of its action as JSON. To rename, reorder or add a required property here would
 * change the fingerprints of deployed jobs, and so cancel their transactions at an upgrade.
 */
export type EvmAction =
  CallAction | CallsAction | TransferAction | UpkeepAction | ResolverAction | CodeAction;

export type CallAction = { kind: "call"; call: CallTemplate; when?: When };
export type CallsAction = { kind: "calls"; calls: (ListedCall | { transfer: Transfer })[]; when?: When };
export type TransferAction = { kind: "transfer"; transfer: Transfer; when?: When };
export type UpkeepAction = { kind: "upkeep"; to: Address; checkData: Hex };
export type ResolverAction = {
  kind: "resolver";
  to: Address;
  signature: string;
  selector: Hex;
  resolver: CallTemplate;
};
export type CodeAction = { kind: "code"; allow: AllowedCall[]; coin: Coin };

/** A contract call that is already encoded. */
export interface ContractCall {
  to: Address;
  signature: string;
  data: Hex;
}

export interface CallTemplate extends ContractCall {
  /** Set when an argument is a field of the run's input. `data` is then only the selector. */
  fields?: {
    args: readonly unknown[];
    /** Returns the whole calldata. Throws `BadInput`, naming the field that does not fit. */
    encode(input: TriggerInput): Hex;
  };
}

export type When = CallTemplate & { from?: Address; revertIsFalse: boolean };

export interface ListedCall {
  call: CallTemplate;
  value: bigint;
  gasLimit?: bigint;
}

export interface Transfer {
  /** Undefined for the network's coin. */
  token?: Address;
  /** The recipient's address, or the field that holds it. */
  to: string;
  /** The amount with its unit, or the field that holds it. */
  amount: string;
  dailyAmount?: bigint;
  /** Throws `BadInput` if a field does not fit, or the amount is over `max_amount`. */
  resolve(input: TriggerInput): { to: Address; amount: bigint };
}

/** One line of a code job's `allow` list. */
export interface AllowedCall {
  to: Address | "*";
  signature: string;
  /** `0x` for a plain payment. */
  selector: Hex;
  maxValue: bigint;
}

export type EventParameter = AbiEvent["inputs"][number];

export interface LogTrigger {
  signature: string;
  /** An indexed string, array or struct is typed `bytes32` here, because a log holds only its hash. */
  inputs: readonly EventParameter[];
  /** In lower case, as a node's logs have them. */
  addresses: Address[];
  /** The topics to accept at each position, starting with the event's own. Null accepts any. */
  topics: (Hex[] | null)[];
  /** What `where` asks of the parameters that are not indexed: the accepted values, each ABI-encoded. */
  dataFilters: { index: number; encodings: Hex[] }[];
  fromBlock?: number;
}
