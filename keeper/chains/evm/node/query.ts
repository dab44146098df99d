import { messageOf, NodeFault } from "../../../core/errors.ts";
import { isBug, Unanswered } from "../../endpoints.ts";
import { describe, type RpcCall } from "./batch.ts";
import { amount, type Envelope, type RpcError, reading } from "./replies.ts";
import { isBehind } from "./rpc-errors.ts";

/** One JSON-RPC call, and how to read its reply. */
export interface Query<Answer = unknown> extends RpcCall {
  /** Throws `NodeFault` for a result that cannot be right. */
  read(result: unknown): Answer;
  /** The answer that an error amounts to. If there is none, the error is a fault. Throttling never gets here. */
  recover?(error: RpcError): Answer | undefined;
  /**
   * Set on a query that runs a contract, to tell which call it is. The contract may be why such a query fails, so
   * the failure is kept from the other queries and from the node's standing.
   */
  subject?: string;
  /** How much longer than usual the node may take over this call. */
  extraTimeMs?: number;
}

export const CHAIN_ID: Query<bigint> = { method: "eth_chainId", params: [], read: reading(amount) };

export function answerOf<Answer>(query: Query<Answer>, { result, error }: Envelope): Answer | NodeFault {
  if (error) {
    const recovered = query.recover?.(error);
    if (recovered !== undefined) return recovered;
    const Fault = query.subject === undefined || isBehind(error) ? NodeFault : Unanswered;
    return new Fault(`${query.method}: ${describe(error)}`);
  }
  try {
    return query.read(result);
  } catch (fault) {
    if (isBug(fault)) throw fault;
    return new NodeFault(`${query.method}: ${messageOf(fault)}`, { cause: fault });
  }
}
