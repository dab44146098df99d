import { type Address, type Hex, numberToHex } from "viem";
import { z } from "zod";
import { NodeFault } from "../../../core/errors.ts";
import { isBug } from "../../endpoints.ts";
import { revertReason } from "../revert-reason.ts";
import type { Query } from "./node.ts";
import * as replies from "./replies.ts";
import { type Block, type NodeReceipt, type RpcError, reading } from "./replies.ts";
import { isNodeTrouble, lacksFunds, revertDataOf } from "./rpc-errors.ts";

/** A block, by its height or by name. */
export type Tag = number | "latest" | "pending";

export interface Message {
  from?: Address;
  to: Address;
  data: Hex;
  value?: bigint;
  gas?: bigint;
  gasPrice?: bigint;
}

export interface Revert {
  reverted: Hex;
  reason: string;
}

/** What a call did. A node's own trouble is never an outcome. */
export type Outcome = { returned: Hex } | Revert;

/** Arbitrum answers a send only once it is sequenced, and sequences a batch's sends one block apart. */
const SEQUENCING_MS = 300;

const readBytes = reading(replies.bytes);
const readAmount = reading(replies.amount);
const readBlock = reading(replies.block.nullable());
const readReceipt = reading(replies.receipt.nullable());

export function ethCall(message: Message, tag: Tag, ...overrides: object[]): Query<Outcome> {
  return {
    method: "eth_call",
    params: [formatMessage(message), formatTag(tag), ...overrides],
    subject: subjectOf(message),
    read: (result) => ({ returned: readBytes(result) }),
    recover: revertOf,
  };
}

export function getBalance(address: Address): Query<bigint> {
  return { method: "eth_getBalance", params: [address, "latest"], read: readAmount };
}

export function getNonce(address: Address, tag: Tag): Query<number> {
  return {
    method: "eth_getTransactionCount",
    params: [address, formatTag(tag)],
    read: reading(replies.count),
  };
}

export function getCode(address: Address, tag: Tag): Query<Hex> {
  return { method: "eth_getCode", params: [address, formatTag(tag)], read: readBytes };
}

export function getBlock(tag: Tag): Query<Block> {
  const read = (result: unknown) => {
    const block = readBlock(result);
    if (!block || (typeof tag === "number" && block.number !== tag)) throw new NodeFault(`no block ${tag}`);
    return block;
  };
  return { method: "eth_getBlockByNumber", params: [formatTag(tag), false], read };
}

export function getFullBlock(height: number): Query<z.output<typeof replies.fullBlock>> {
  return {
    method: "eth_getBlockByNumber",
    params: [formatTag(height), true],
    read: reading(replies.fullBlock),
  };
}

export function getReceipt(hash: Hex): Query<NodeReceipt | null> {
  const read = (result: unknown) => {
    // Some clients give a receipt with no block for a transaction that is still in their pool.
    if (result instanceof Object && "blockNumber" in result && result.blockNumber === null) return null;
    const receipt = readReceipt(result);
    if (receipt && receipt.transactionHash !== hash) throw new NodeFault("another transaction's receipt");
    return receipt;
  };
  // Until geth has indexed its whole history, it gives this error for any hash that it does not know.
  const recover = ({ message }: RpcError) => (/indexing is in progress/.test(message) ? null : undefined);
  return { method: "eth_getTransactionReceipt", params: [hash], read, recover };
}

/** Whether the node has the transaction, in its pool or in a block. */
export function knowsTransaction(hash: Hex): Query<boolean> {
  const read = reading(z.object({}).nullable().transform(Boolean));
  return { method: "eth_getTransactionByHash", params: [hash], read };
}

export function getLogs(filter: {
  address: Address;
  topics?: (Hex | Hex[] | null)[];
  fromBlock: number;
  toBlock: number;
}): Query<z.output<typeof replies.minedLog>[]> {
  const params = [{ ...filter, fromBlock: formatTag(filter.fromBlock), toBlock: formatTag(filter.toBlock) }];
  return { method: "eth_getLogs", params, read: reading(z.array(replies.minedLog)) };
}

/** A refusal does not prove that the transaction is lost. The node may have it already, or have passed it on. */
export function sendRaw(raw: Hex): Query<{ refusal?: string }> {
  return {
    method: "eth_sendRawTransaction",
    params: [raw],
    read: () => ({}),
    recover: (error) => (isNodeTrouble(error) ? undefined : { refusal: error.message }),
    extraTimeMs: SEQUENCING_MS,
  };
}

/** Makes a query give null instead of a fault, for something that a sound node may be unable to say. */
export function orNull<Answer>(query: Query<Answer>): Query<Answer | null> {
  const read = (result: unknown) => {
    try {
      return query.read(result);
    } catch (error) {
      if (isBug(error)) throw error;
      return null;
    }
  };
  return { ...query, read, recover: () => null };
}

export function revertOf(error: RpcError): Revert | undefined {
  const reverted = lacksFunds(error) ? undefined : revertDataOf(error);
  if (reverted === undefined) return undefined;
  return {
    reverted,
    reason: reverted === "0x" ? error.message || revertReason("0x") : revertReason(reverted),
  };
}

/** Tells one contract call from another, as `Query.subject`. */
export function subjectOf({ to, data }: Pick<Message, "to" | "data">): string {
  return to + data;
}

export function formatMessage({ from, to, data, value, gas, gasPrice }: Message): object {
  const quantity = (number?: bigint) => (number ? numberToHex(number) : undefined);
  return { from, to, data, value: quantity(value), gas: quantity(gas), gasPrice: quantity(gasPrice) };
}

export function formatTag(tag: Tag): string {
  return typeof tag === "number" ? numberToHex(tag) : tag;
}
