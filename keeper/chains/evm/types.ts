import type { Abi, Address, Hex } from "viem";
import type { Via } from "../../config/types.ts";
import type { Heads } from "./heads.ts";
import type { EvmNode } from "./node/node.ts";
import type { EventLog } from "./node/replies.ts";
import type { Fees } from "./pricing.ts";
import type { ChainMemory } from "./simulation/chain-memory.ts";
import type { Traits } from "./traits.ts";

/** The parts that read the chain. None of them holds a key. */
export interface Reader {
  node: EvmNode;
  heads: Heads;
  traits: Traits;
  memory: ChainMemory;
}

export interface FollowingCall {
  to: Address;
  data: Hex;
  value: bigint;
  gasLimit?: bigint;
  /** The target's ABI, whose errors name a revert. */
  abi?: Abi;
  /** Set for a token's transfer, which some tokens refuse by returning false. */
  failsOnFalse?: boolean;
  /** Set for a call to a job's `via`, with the calls that `caller` then makes. */
  wraps?: { via: Via; caller: Address; calls: FollowingCall[] };
}

export type Call = FollowingCall & {
  /** The calls still to come in this run, in order. They are simulated after this one, and not signed with it. */
  followedBy?: FollowingCall[];
} & (
    | { simulated?: false }
    /** The source has just simulated the call with this limit, so the simulator only prices it. */
    | { gasLimit: bigint; simulated: true }
  );

/** A transaction that lacks only its nonce. */
export interface Payload {
  to: Address;
  data: Hex;
  value: bigint;
  gas: bigint;
  fees: Fees;
}

export interface ReceiptData {
  /** The key that signed, which may be an earlier one. */
  from?: Address;
  logs: EventLog[];
  gasUsed: bigint;
  gasPrice: bigint;
  /** Set when no node had the receipt, so that the empty `logs` say nothing. */
  isPresumed?: boolean;
}
