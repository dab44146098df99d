import type { Hex } from "viem";
import { NodeFault } from "../../../core/errors.ts";
import type { HeadState } from "../heads.ts";
import type { Query } from "../node/node.ts";
import { getBlock, getReceipt, orNull } from "../node/queries.ts";
import type { NodeReceipt } from "../node/replies.ts";
import type { SenderContext } from "./context.ts";
import { type EvmFlight, UNTRACEABLE_AFTER_MS } from "./flight.ts";

/** Null where no hash of the flight has a receipt. A flight of which nothing was learnt is left out. */
type Receipts = Map<EvmFlight, NodeReceipt | null>;

/** A fast chain moves on this far between reading the head and a receipt. Further is an invention. */
const MAX_BLOCKS_AHEAD = 64;

/** Spends no call on a receipt that cannot be final yet, or on one that the count rules out. */
export async function lookUpReceipts(
  sender: SenderContext,
  flights: EvmFlight[],
  head: HeadState,
): Promise<Receipts> {
  const isUnpassed = ({ signer, signed }: EvmFlight) =>
    signer === sender.signer.address && signed.nonce >= head.nonce;
  const hasRoom = flights.length < sender.config.maxInFlight;
  const [first, ...later] = flights.filter(isUnpassed);
  const asked = flights.filter(
    (flight) =>
      flight === first || !(isUnpassed(flight) || awaitsConfirmations(sender, flight, head, hasRoom)),
  );
  const receipts = await ask(sender, asked, head);

  // If the first of them has a receipt after all, the count is stale, and says nothing of the others.
  const ofFirst = first && receipts.get(first);
  if (ofFirst) for (const entry of await ask(sender, later, head)) receipts.set(...entry);
  else if (ofFirst === null) for (const flight of later) receipts.set(flight, null);

  if (sender.config.confirmations > 1) await strikeOrphans(sender, receipts, head);
  return receipts;
}

/** A chain that mines on demand may never add the blocks that would confirm its last. */
export function isFinal(_sender: SenderContext, height: number, head: HeadState): boolean {
  return height <= head.finalHeight;
}

/** Asks after every hash of each flight, since any of them may be the one that was mined. */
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

/** A failed lookup is not a missing receipt, until it has failed for so long that the flight must move on. */
function queriesFor({ txIds, signedAtMs }: EvmFlight, nowMs: number): Query<NodeReceipt | null>[] {
  const queries = txIds.map((hash) => getReceipt(hash as Hex));
  return nowMs - signedAtMs > UNTRACEABLE_AFTER_MS ? queries.map(orNull) : queries;
}

/** After a reorg, a node's index can go on serving a receipt from a block that it has left. */
async function strikeOrphans(sender: SenderContext, receipts: Receipts, head: HeadState): Promise<void> {
  const settling = [...receipts].flatMap(([flight, receipt]) =>
    receipt && isFinal(sender, receipt.blockNumber, head) ? [{ flight, receipt }] : [],
  );
  const doubtful = settling.filter(({ receipt }) => receipt.blockHash !== head.parentHash);
  const heights = new Set(doubtful.map(({ receipt }) => receipt.blockNumber));
  const hashes = (await sender.reader.node.all([...heights].map(getBlock))).map((block) => block.hash);
  for (const { flight, receipt } of doubtful) {
    if (!hashes.includes(receipt.blockHash)) receipts.set(flight, null);
  }
}

/**
 * Whether a flight whose nonce is used cannot be final yet. If a job's will be by the next block, and no
 * other is waiting for its room, then to learn first that it is mined would cost a request and a row for nothing.
 */
function awaitsConfirmations(
  sender: SenderContext,
  { scope, signed }: EvmFlight,
  head: HeadState,
  hasRoom: boolean,
): boolean {
  const { minedHeight, signedHeight, contested } = signed;
  if (minedHeight !== undefined) return minedHeight <= head.height && !isFinal(sender, minedHeight, head);
  const isFinalNext = head.height + 1 === signedHeight + sender.config.confirmations;
  return scope === "jobs" && hasRoom && !contested && isFinalNext && !isFinal(sender, signedHeight + 1, head);
}

function isPlausible(answer: NodeReceipt | NodeFault | null, head: HeadState): answer is NodeReceipt {
  if (answer === null || answer instanceof NodeFault) return false;
  return answer.blockNumber <= head.height + MAX_BLOCKS_AHEAD;
}
