import { Buffer } from "node:buffer";
import { decodeUint64, type Transaction } from "algosdk";

export const EXECUTE_SELECTOR = Buffer.from("5b49cc5c", "hex");

/** An `execute` that landed, by itself or through a relay. `sender` signed the outer transaction. */
export interface Execution {
  registry: bigint;
  upkeep: bigint;
  round: number;
  sender: string;
  txId: string;
  /** What the registry paid its caller, in µALGO. */
  feeCollected: bigint;
  /** What the sender paid the network on this transaction. */
  feeSpent: bigint;
  /** In units of the upkeep's asset. */
  bonus: bigint;
}

export interface Nested {
  txn: Transaction;
  inners: Nested[];
}

export interface Landed extends Nested {
  round: number;
  txId: string;
}

export function executionsAmong(transactions: Landed[]): Execution[] {
  return transactions.flatMap((outer) =>
    [outer, ...outer.inners].flatMap(({ txn, inners: [, payout, bonus] }) => {
      const [selector, id] = txn.applicationCall?.appArgs ?? [];
      if (!txn.applicationCall || !selector || !id || !EXECUTE_SELECTOR.equals(selector)) return [];
      return {
        registry: txn.applicationCall.appIndex,
        upkeep: decodeUint64(id, "bigint"),
        round: outer.round,
        sender: String(outer.txn.sender),
        txId: outer.txId,
        feeCollected: payout?.txn.payment?.amount ?? 0n,
        feeSpent: outer.txn.fee,
        bonus: bonus?.txn.assetTransfer?.amount ?? 0n,
      };
    }),
  );
}
