// Two cheaper ways to find receipts. A flight that neither finds is looked up by its hashes, as usual.
import type { Hex } from "viem";
import { z } from "zod";
import { SECOND_MS } from "../../../core/time.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { formatTag, getBlock, getReceipt, orNull } from "../node/queries.ts";
import { type NodeReceipt, reading, receipt } from "../node/replies.ts";
import type { SenderContext } from "./context.ts";
import { type EvmFlight, newestHash } from "./flight.ts";

/** What has been found so far. */
export interface Found {
  receipts: Map<EvmFlight, NodeReceipt>;
  /** The timestamps of blocks that are known to be on the chain, by their hashes. */
  timesMs: Map<Hex, number | undefined>;
}

/** A whole block's receipts are a large answer, which providers charge for as for about this many single ones. */
const MIN_FLIGHTS_PER_BLOCK = 12;

/** Only the wanted receipts are read in full, since a rollup's own transactions can lack the usual fields. */
const readList = reading(z.array(z.looseObject({ transactionHash: z.string() })));

/**
 * A few flights that should be final at their first look are asked for in the head's own request, with the block
 * that they are most likely in. The queries add their answers to `found`.
 */
export function queriesBesideHead(
  { config, context, reader: { heads } }: SenderContext,
  flights: EvmFlight[],
  lastLookHeight: number,
  found: Found,
): Query<null>[] {
  const shouldHaveCome = (height: number) => heads.expectedAtMs(height) <= context.clock.nowMs();
  const final = flights.filter(
    ({ signed }) =>
      signed.signedHeight >= lastLookHeight && shouldHaveCome(signed.signedHeight + config.confirmations),
  );
  const [first] = final;
  if (!first || final.length >= MIN_FLIGHTS_PER_BLOCK) return [];
  const likely = first.signed.signedHeight + 1;
  const block = noting(getBlock(likely), ({ hash, timestamp }) =>
    found.timesMs.set(hash, timestamp * SECOND_MS),
  );
  return [
    ...final.map((flight) =>
      noting(getReceipt(newestHash(flight)), (own) => own && found.receipts.set(flight, own)),
    ),
    ...(shouldHaveCome(likely + 1) ? [block] : []),
  ];
}

/** Many flights that were sent together are found with one call for each block. */
export async function findByBlock(
  { reader: { node }, signer }: SenderContext,
  flights: EvmFlight[],
  head: HeadState,
  found: Found,
): Promise<void> {
  const mined = flights.filter(
    (flight) => flight.signer === signer.address && flight.signed.nonce < head.nonce,
  );
  const first = Math.min(...mined.map(({ signed }) => signed.minedHeight ?? signed.signedHeight + 1));
  const blocks = Math.min(head.height - first + 1, Math.floor(mined.length / MIN_FLIGHTS_PER_BLOCK));
  if (blocks <= 0 || !node.limits.has("eth_getBlockReceipts")) return;

  const byHash = new Map(mined.flatMap((flight) => flight.txIds.map((hash) => [hash, flight])));
  const read = (result: unknown) => {
    for (const each of readList(result ?? [])) {
      const flight = byHash.get(each.transactionHash.toLowerCase());
      if (flight) found.receipts.set(flight, reading(receipt)(each));
    }
    return true;
  };
  const queries = Array.from({ length: blocks }, (_, index) =>
    orNull({ method: "eth_getBlockReceipts", params: [formatTag(first + index)], read }),
  );
  if ((await node.each(queries)).some((answer) => answer !== true)) node.limits.lacks("eth_getBlockReceipts");
}

/** A query that hands its answer to `note`, and cannot fail the request that it is part of. */
function noting<Answer>(query: Query<Answer>, note: (answer: Answer) => void): Query<null> {
  const read = (result: unknown) => {
    note(query.read(result));
    return null;
  };
  return orNull<null>({ ...query, read, recover: undefined });
}
