import type { Hex } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import { SECOND_MS } from "../../../core/time.ts";
import { blockMsOf } from "../cadence.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { getBlock, getReceipt, orNull } from "../node/queries.ts";
import type { NodeReceipt } from "../node/replies.ts";
import type { SenderContext } from "./context.ts";
import { type EvmFlight, UNTRACEABLE_AFTER_MS } from "./flight.ts";
import { type Found, findByBlock } from "./receipt-shortcuts.ts";

/** A receipt that is final has its block's timestamp. */
export type DatedReceipt = NodeReceipt & { timeMs?: number };

/** The value is null if none of the flight's hashes has a receipt. A flight that was not looked up is left out. */
type Receipts = Map<EvmFlight, DatedReceipt | null>;

/** A fast chain can move this far between reading the head and reading a receipt. A later block is invented. */
const MAX_BLOCKS_AHEAD = 64;

/** Takes the flights in order of nonce. Skips a lookup whose answer the node's count gives, or nothing needs yet. */
export async function lookUpReceipts(
  sender: SenderContext,
  flights: EvmFlight[],
  head: HeadState,
  found: Found,
): Promise<Receipts> {
  const isNonceFree = ({ signer, signed }: EvmFlight) =>
    signer === sender.signer.address && signed.nonce >= head.nonce;
  const hasRoom = flights.length < sender.config.maxInFlight;
  const [first, ...later] = flights.filter(isNonceFree);
  const canWait = (flight: EvmFlight) =>
    awaitsConfirmations(flight, head) || (hasRoom && isFinalBeforeNeeded(sender, flight, head));
  const asked = flights.filter((flight) => flight === first || !(isNonceFree(flight) || canWait(flight)));
  await findByBlock(sender, asked, head, found);
  const receipts: Receipts = new Map([...found.receipts].filter(([, receipt]) => isPlausible(receipt, head)));
  const unfound = (some: EvmFlight[]) => some.filter((flight) => !receipts.has(flight));
  for (const entry of await ask(sender, unfound(asked), head)) receipts.set(...entry);

  // If the lowest free nonce has a receipt after all, the count is stale, and says nothing about the later ones.
  const ofFirst = first && receipts.get(first);
  if (ofFirst) for (const entry of await ask(sender, unfound(later), head)) receipts.set(...entry);
  else if (ofFirst === null) for (const flight of unfound(later)) receipts.set(flight, null);

  await checkBlocks(sender, receipts, head, found.timesMs);
  return receipts;
}

/** Asks for every hash of each flight, since any of them may be the one that was mined. */
async function ask(
  { reader: { node }, context }: SenderContext,
  flights: EvmFlight[],
  head: HeadState,
): Promise<Receipts> {
  let callsLeft = node.callsLeft(context.budget.keptBy("EVM receipts"));
  const asked = flights.filter((flight, index) => {
    callsLeft -= flight.txIds.length;
    return index === 0 || callsLeft >= 0;
  });
  const answers = await node.each(asked.flatMap((flight) => queriesFor(flight, context.clock.nowMs())));

  const receipts: Receipts = new Map();
  for (const flight of asked) {
    const own = answers.splice(0, flight.txIds.length);
    const receipt = own.find((answer) => isPlausible(answer, head));
    if (receipt) receipts.set(flight, receipt);
    else if (!own.some((answer) => answer instanceof NodeFault)) receipts.set(flight, null);
  }
  return receipts;
}

/** A failed lookup is not a missing receipt, until lookups have failed for so long that the flight must move on. */
function queriesFor({ txIds, signedAtMs }: EvmFlight, nowMs: number): Query<NodeReceipt | null>[] {
  const queries = txIds.map((hash) => getReceipt(hash as Hex));
  return nowMs - signedAtMs > UNTRACEABLE_AFTER_MS ? queries.map(orNull) : queries;
}

/**
 * Dates each final receipt, and discards one whose block is no longer on the chain: after a reorg, a node's index
 * can go on serving it. The head and its parent are known to be on the chain, so they usually cost no request.
 */
async function checkBlocks(
  { config, reader: { heads, node } }: SenderContext,
  receipts: Receipts,
  head: HeadState,
  timesMs: Found["timesMs"],
): Promise<void> {
  const final = [...receipts].flatMap(([flight, receipt]) =>
    receipt && receipt.blockNumber <= head.finalHeight ? [{ flight, receipt }] : [],
  );
  for (const hash of [head.hash, head.parentHash])
    timesMs.set(hash, timesMs.get(hash) ?? heads.timeMsOf(hash));
  const undated = final.filter(({ receipt }) => timesMs.get(receipt.blockHash) === undefined);
  const heights = new Set(undated.map(({ receipt }) => receipt.blockNumber));
  for (const { hash, timestamp } of await node.all([...heights].map(getBlock)))
    timesMs.set(hash, timestamp * SECOND_MS);
  for (const { flight, receipt } of final) {
    const timeMs = timesMs.get(receipt.blockHash);
    // With one confirmation, the operator has chosen to take any receipt as final.
    const isOrphan = timeMs === undefined && config.confirmations > 1;
    receipts.set(flight, isOrphan ? null : { ...receipt, timeMs });
  }
}

function awaitsConfirmations({ signed: { minedHeight } }: EvmFlight, head: HeadState): boolean {
  return minedHeight !== undefined && minedHeight <= head.height && minedHeight > head.finalHeight;
}

/**
 * Whether a flight that was mined promptly will be final in the next block, before its job ticks again. To mark
 * such a flight as mined first would cost a request and a stored row, and nothing would use the mark.
 */
function isFinalBeforeNeeded(
  { config, context, reader }: SenderContext,
  flight: EvmFlight,
  head: HeadState,
): boolean {
  const { signedHeight, minedHeight, contested } = flight.signed;
  if (minedHeight !== undefined || contested || head.finalHeight !== signedHeight) return false;
  const job = config.jobs.find(({ name }) => name === flight.occurrences[0]?.task);
  if (job?.trigger.kind !== "schedule") return false;
  const nextTickMs = job.trigger.schedule.after(flight.signedAtMs) ?? Number.POSITIVE_INFINITY;
  return nextTickMs > context.clock.nowMs() + blockMsOf(reader.heads.last());
}

function isPlausible(answer: NodeReceipt | NodeFault | null, head: HeadState): answer is NodeReceipt {
  if (answer === null || answer instanceof NodeFault) return false;
  return answer.blockNumber <= head.height + MAX_BLOCKS_AHEAD;
}
