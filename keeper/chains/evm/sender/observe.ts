// The first step of tracking: ask the nodes what became of the flights. Nothing is decided or changed here.
import type { FeeCaps } from "../../../core/settings.ts";
import { blockMsOf } from "../cadence.ts";
import type { HeadState } from "../heads.ts";
import { knowsTransaction } from "../node/queries.ts";
import type { SenderContext } from "./context.ts";
import { byNonce, carriesCall, type EvmFlight, type Inclusion, newestHash, type Wanted } from "./flight.ts";
import { jobCapsOf } from "./job-caps.ts";
import type { LastLook } from "./next-look.ts";
import { findUsers } from "./nonce-search.ts";
import { type Found, queriesBesideHead } from "./receipt-shortcuts.ts";
import { type DatedReceipt, lookUpReceipts } from "./receipts.ts";
import { UNKNOWN_REFUSALS_BELIEVED } from "./refusals.ts";
import { isPrivateCall, routeOf } from "./route.ts";

export interface ObservedFlight {
  flight: EvmFlight;
  /** Whether the present key signed it. */
  isOwn: boolean;
  isWanted: boolean;
  /** Its job's own caps, which take the place of the network's. */
  caps?: FeeCaps;
  /** Null if none of its hashes has a receipt, and undefined if that was not found out. */
  receipt?: DatedReceipt | null;
  /** The transaction that used its nonce, where the blocks were searched for one. */
  nonceUser?: Inclusion;
  /** Whether the node has its newest bytes, where that was asked. */
  isKnownToNode?: boolean;
}

export interface Observation {
  nowMs: number;
  head: Pick<HeadState, "height" | "finalHeight" | "price" | "balance">;
  blockMs: number;
  /** The key's lowest nonce that is not mined. */
  nextNonce: number;
  /** Since when that nonce has had no unmined one before it. */
  nextNonceSinceMs: number;
  /** Whether a receipt has borne out the keeper's own count of its nonces. */
  isCountProven: boolean;
  /** Whether the last send, or the last look, got no clear reply. */
  wasUnheard: boolean;
  /** In order of nonce. */
  flights: ObservedFlight[];
}

export async function observe(
  sender: SenderContext,
  all: EvmFlight[],
  wanted: Wanted,
  last: LastLook,
): Promise<Observation> {
  const { config, context, reader, signer, nonces } = sender;
  const found: Found = { receipts: new Map(), timesMs: new Map() };
  const head = await reader.heads.current(queriesBesideHead(sender, byNonce(all), last.height, found));
  const receipts = await lookUpReceipts(sender, byNonce(all), head, found);
  const flights = byNonce(all).map((flight): ObservedFlight => {
    return {
      flight,
      isOwn: flight.signer === signer.address,
      isWanted: wanted(flight) && routeOf(flight, config) !== undefined,
      caps: receipts.get(flight) ? undefined : jobCapsOf(flight, sender, head.price),
      receipt: receipts.get(flight),
    };
  });
  // A receipt outranks the node's count, which may be stale.
  const lastMined = flights.findLast(({ isOwn, receipt }) => isOwn && receipt)?.flight.signed.nonce ?? -1;
  const nextNonce = Math.max(head.nonce, lastMined + 1);

  const unmined = flights.filter(({ isOwn, receipt }) => isOwn && receipt === null);
  const unexplained = unmined.filter(
    ({ flight: { occurrences, signed } }) =>
      signed.nonce < nextNonce && occurrences.length > 0 && !signed.missing?.foundIn,
  );
  await findNonceUsers(sender, unexplained, head);
  // A contested nonce is judged only at a second look, which goes to another node if there is one.
  const contested = unexplained.filter(({ flight: { signed } }) => signed.contested && signed.missing);
  await askPool(sender, [...contested, ...unmined.filter(({ flight }) => isRefusedForUnknownReason(flight))]);

  const [nowMs, blockMs] = [context.clock.nowMs(), blockMsOf(reader.heads.last())];
  const { next = { nonce: nextNonce, sinceMs: 0 }, unheard } = last;
  const nextNonceSinceMs = next.nonce === nextNonce ? next.sinceMs : nowMs;
  const [isCountProven, wasUnheard] = [!nonces.account.open, unheard > 0];
  return { nowMs, head, blockMs, nextNonce, nextNonceSinceMs, isCountProven, wasUnheard, flights };
}

/** One search finds one block, so it is made for the lowest nonce, and serves the others that the block holds. */
async function findNonceUsers(
  { reader, signer, nonces }: SenderContext,
  flights: ObservedFlight[],
  head: HeadState,
): Promise<void> {
  // A contested nonce was used before its signing. The pool is asked about that, unless the call is private.
  const sought = flights.find(({ flight }) => !flight.signed.contested || isPrivateCall(flight))?.flight
    .signed;
  if (!sought) return;
  const users = await findUsers(reader.node, signer.address, sought.nonce, {
    after: sought.contested ? nonces.account.agreedAtHeight : sought.signedHeight,
    by: head.height,
  });
  for (const observed of flights) observed.nonceUser = users.get(observed.flight.signed.nonce);
}

/** It proves nothing that the node lacks a private call, so it is not asked about one. */
async function askPool({ reader }: SenderContext, doubted: ObservedFlight[]): Promise<void> {
  const flights = doubted.filter(({ flight }) => !isPrivateCall(flight));
  const answers = await reader.node.each(flights.map(({ flight }) => knowsTransaction(newestHash(flight))));
  for (const [index, observed] of flights.entries()) {
    const answer = answers[index];
    if (typeof answer === "boolean") observed.isKnownToNode = answer;
  }
}

/** The unknown message may be one client's way of saying that it already has the transaction. */
function isRefusedForUnknownReason(flight: EvmFlight): boolean {
  const { refused } = flight.signed;
  return carriesCall(flight) && refused?.kind === "unknown" && refused.times >= UNKNOWN_REFUSALS_BELIEVED;
}
