import type { Address, Hex } from "viem";
import type { Heads } from "./heads.ts";
import type { EvmNode } from "./node/node.ts";
import type { EventLog } from "./node/replies.ts";
import type { Fees } from "./pricing.ts";

/** All that reads the chain. It holds no key. */
export interface Reader {
  node: EvmNode;
  heads: Heads;
}

export type Call = { to: Address; data: Hex; value: bigint } & (
  | { gasLimit?: bigint; simulated?: false }
  /** Its source has just run it with this limit, so the simulator only prices it. */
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
  logs: EventLog[];
  gasUsed: bigint;
  gasPrice: bigint;
}
