// A nonce is used, and we have no receipt for it. Either a node is slow to index our transaction, or
// someone else has the key. The first must not be redone and the second must stop the jobs, so it takes proof.
import type { Hex } from "viem";
import type { HeadState } from "../heads.ts";
import { knowsTransaction } from "../node/queries.ts";
import type { SenderContext } from "./context.ts";
import {
  dropped,
  type EvmFlight,
  type EvmTxUpdate,
  pending,
  UNTRACEABLE_AFTER_MS,
  type Wanted,
} from "./flight.ts";
import { findUsers, type Users } from "./nonce-search.ts";
import { presumed } from "./settle.ts";

interface Findings {
  users: Users;
  /** Flights that were signed for a nonce already counted as used, and that no pool has taken since. */
  refused: EvmFlight[];
}

/** `flights` are this key's, in order of nonce. */
export async function traceMissing(
  sender: SenderContext,
  flights: EvmFlight[],
  head: HeadState,
  wanted: Wanted,
): Promise<EvmTxUpdate[]> {
  const findings = await investigate(sender, flights, head);
  const progress = flights.flatMap((flight) => conclude(sender, flight, findings, wanted));
  if (progress.filter(({ status }) => status !== "pending").length < flights.length) {
    sender.reader.node.distrust("it counts a nonce as used, and has no receipt for it");
  }
  return progress;
}

/** With nothing in flight, notices a stranger before a tick is lost to the discovery. */
export async function auditCount({ reader, signer, nonces }: SenderContext, head: HeadState): Promise<void> {
  const { account } = nonces;
  if (head.nonce === account.count) account.agreedAtHeight = head.height;
  const isNews = head.nonce > account.count && head.nonce !== account.doubted;
  if (!isNews || account.open || nonces.flights().length > 0) return;
  account.doubted = head.nonce;
  const span = { after: account.agreedAtHeight, by: head.height };
  const user = (await findUsers(reader.node, signer.address, account.count, span)).get(account.count);
  if (user) nonces.takenByAnother(account.count, user.hash);
}

async function investigate(
  { reader, signer }: SenderContext,
  flights: EvmFlight[],
  head: HeadState,
): Promise<Findings> {
  const unexplained = flights.filter(
    ({ occurrences, signed }) => occurrences.length > 0 && !signed.missing?.foundIn,
  );
  const sought = unexplained.find(({ signed }) => !signed.contested)?.signed;
  const span = { after: sought?.signedHeight ?? 0, by: head.height };
  const users = sought ? await findUsers(reader.node, signer.address, sought.nonce, span) : new Map();

  // Only at a second look, which goes to another node if there is one: one node's count convicts nobody.
  const suspects = unexplained.filter(({ signed }) => signed.contested && signed.missing);
  const known = await reader.node.each(suspects.map(({ txIds }) => knowsTransaction(txIds.at(-1) as Hex)));
  return { users, refused: suspects.filter((_, index) => known[index] === false) };
}

function conclude(
  sender: SenderContext,
  flight: EvmFlight,
  { users, refused }: Findings,
  wanted: Wanted,
): EvmTxUpdate[] {
  const { context, nonces } = sender;
  const { nonce, missing, noopsFrom } = flight.signed;
  const taken = (by: string) => {
    nonces.takenByAnother(nonce, by);
    return [dropped(flight, `its nonce, ${nonce}, was used by ${by}`)];
  };
  if (flight.occurrences.length === 0) return [dropped(flight, "the nonce that it was to fill is used")];

  const user = users.get(nonce);
  if (user && !flight.txIds.includes(user.hash)) return taken(user.hash);
  if (refused.includes(flight)) return taken("a transaction that this keeper did not sign");
  const sinceMs = missing?.sinceMs ?? context.clock.nowMs();
  if (context.clock.nowMs() - sinceMs > UNTRACEABLE_AFTER_MS) {
    if (!missing?.foundIn) return taken("a transaction that no node can show");
    context.log("receipt_missing", { nonce, tx_id: missing.foundIn.hash });
    nonces.spent(flight, missing.foundIn.height);
    return [presumed(flight, missing.foundIn)];
  }
  if (missing?.foundIn) return [];
  // The count may be wrong, and the same bytes can do no harm.
  const resend = !user && (noopsFrom !== undefined || wanted(flight));
  return [pending(flight, { missing: { sinceMs, foundIn: user } }, resend)];
}
