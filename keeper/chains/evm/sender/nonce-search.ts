// No standard call finds a transaction by its nonce, but a search by height finds the block that used it.
import type { Address } from "viem";
import type { EvmNode } from "../node/node.ts";
import { getFullBlock, getNonce, orNull } from "../node/queries.ts";
import type { Inclusion } from "./flight.ts";

/** One account's transactions in one block, by nonce. */
export type Users = Map<number, Inclusion>;

/** The nonce was seen to be free along with the head `after`, and is used at `by`. */
interface Span {
  after: number;
  by: number;
}

/** Each request cuts the span into this many parts, so three requests search 1,000 blocks. */
const PARTS = 10;
const SEARCH_REQUESTS = 3;
/** A count and a head are separate calls, and a throttled node can answer them this many blocks apart. */
const BLOCKS_BETWEEN_CALLS = 8;
/** An ordinary node keeps the state of 128 blocks. */
const BLOCKS_BEFORE_A_FALSE_START = 100;

/** The account's transactions in the block that used the nonce. Most nodes can search only recent blocks. */
export async function findUsers(node: EvmNode, account: Address, nonce: number, span: Span): Promise<Users> {
  let narrowed = { after: Math.max(0, Math.min(span.after, span.by) - BLOCKS_BETWEEN_CALLS), by: span.by };
  for (let round = 0; round < SEARCH_REQUESTS && narrowed.by - narrowed.after > 1; round++) {
    narrowed = await narrow(node, account, nonce, narrowed);
  }
  const height = narrowed.by;
  const [block] = await node.all([orNull(getFullBlock(height))]);
  const own = block?.transactions.filter(
    (tx) => tx.from === account.toLowerCase() && typeof tx.nonce === "bigint",
  );
  return new Map(own?.map((tx) => [Number(tx.nonce), { hash: tx.hash, height }]));
}

async function narrow(node: EvmNode, account: Address, nonce: number, { after, by }: Span): Promise<Span> {
  const step = Math.ceil((by - after) / PARTS);
  const heights = Array.from({ length: PARTS }, (_, part) => after + part * step).filter((each) => each < by);
  const counts = await node.all(heights.map((height) => orNull(getNonce(account, height))));
  const used = heights.find((_, index) => (counts[index] ?? 0) > nonce) ?? by;
  // The nonce was used before the span, so a node had overstated the head that the span starts from.
  if (used === after) return { after: Math.max(0, after - BLOCKS_BEFORE_A_FALSE_START), by: after };
  return { after: heights.findLast((height) => height < used) ?? after, by: used };
}
