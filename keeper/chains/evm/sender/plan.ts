// The second step of tracking: decide what to do about each flight. These functions are pure.
import type { EvmConfig } from "../../../config/types.ts";
import { formatDuration } from "../../../core/duration.ts";
import { MINUTE_MS, SECOND_MS } from "../../../core/time.ts";
import { bid, bumped, type Caps, ceilingOf, costOf, type Fees, type Price } from "../pricing.ts";
import { TRANSFER_GAS } from "../simulation/gas-limit.ts";
import { carriesCall, type EvmFlight, type Inclusion, type Signed, UNTRACEABLE_AFTER_MS } from "./flight.ts";
import type { Observation, ObservedFlight } from "./observe.ts";
import type { DatedReceipt } from "./receipts.ts";
import { UNKNOWN_REFUSALS_BELIEVED } from "./refusals.ts";
import { isPrivateCall, relayedAtMs } from "./route.ts";
import { payloadOf } from "./signer.ts";

export type Step =
  /** The receipt is final. */
  | { action: "settle"; flight: EvmFlight; receipt: DatedReceipt }
  | { action: "mark mined"; flight: EvmFlight; receipt: DatedReceipt }
  /** The nonce is used, and no receipt says by what. */
  | { action: "await receipt"; flight: EvmFlight; missing: Signed["missing"]; resend: boolean }
  /** The flight is in a block, though no node has ever had its receipt. */
  | { action: "presume done"; flight: EvmFlight; inclusion: Inclusion }
  | { action: "resend"; flight: EvmFlight }
  /** Signs the same transaction at other fees. They are lower only if the pool refused the old ones as too high. */
  | { action: "bump"; flight: EvmFlight; fees: Fees }
  /** Gives the nonce to a no-op. With a `refusal`, which is in the node's words, the task fails too. */
  | { action: "cancel"; flight: EvmFlight; refusal?: string }
  | { action: "fill"; nonce: number }
  /** With `takenBy`, someone else has used the key. */
  | { action: "give up"; flight: EvmFlight; reason: string; takenBy?: string }
  /** The flights' nonces are far above the chain's, so the keeper's count starts again. */
  | { action: "recount"; flights: EvmFlight[] }
  | { action: "distrust node"; reason: string }
  /** The relay in use has not got a call mined, so another is preferred. */
  | { action: "next relay" };

export type Rules = Caps & Pick<EvmConfig, "maxInFlight" | "bumpAfterMs">;

/** A reorg can undo more nonces than a low `max_in_flight`, and this many are filled all the same. */
const GAPS_ALWAYS_FILLED = 64;
/** A first nonce that no receipt bears out is given up once the nodes have contradicted it for this long. */
const UNPROVEN_NONCE_LASTS_MS = 30 * SECOND_MS;
/** Some runs never expire, so a call that a relay has dropped holds up the later nonces for no longer than this. */
const MAX_PRIVATE_WAIT_MS = 5 * MINUTE_MS;
const NOT_MINED_PRIVATELY = `send_rpc did not get it mined in ${formatDuration(MAX_PRIVATE_WAIT_MS)}. A relay may drop a call that reverts, or whose tip is low`;

export function plan(seen: Observation, rules: Rules): Step[] {
  const lacking = seen.flights.filter(({ receipt }) => receipt === null);
  const own = lacking.filter(({ isOwn }) => isOwn);
  return [
    ...seen.flights.flatMap(({ flight, receipt }) => (receipt ? planMined(flight, receipt, seen) : [])),
    ...lacking.flatMap(({ flight, isOwn }) => (isOwn ? [] : planOldKey(flight, seen))),
    ...planMissing(
      own.filter(({ flight }) => flight.signed.nonce < seen.nextNonce),
      seen,
    ),
    ...planUnmined(
      own.filter(({ flight }) => flight.signed.nonce >= seen.nextNonce),
      seen,
      rules,
    ),
  ];
}

function planMined(flight: EvmFlight, receipt: DatedReceipt, { head }: Observation): Step[] {
  // The block came after the head was read. This pass's checks cannot see its effects, so it does not count yet.
  if (receipt.blockNumber > head.height) return [];
  if (receipt.blockNumber <= head.finalHeight) return [{ action: "settle", flight, receipt }];
  return flight.signed.minedHeight === receipt.blockNumber ? [] : [{ action: "mark mined", flight, receipt }];
}

/** An earlier key's flight cannot be replaced, and must not be resent. */
function planOldKey(flight: EvmFlight, { nowMs }: Observation): Step[] {
  if (nowMs - flight.signed.pricedAtMs <= UNTRACEABLE_AFTER_MS) return [];
  return [{ action: "give up", flight, reason: "an earlier key signed it, and it has not been mined" }];
}

/**
 * These flights' nonces are used, and they have no receipt. Either a node is slow to index our transaction, which
 * must not be redone, or someone else has the key, which must stop the jobs. So neither is assumed without proof.
 */
function planMissing(flights: ObservedFlight[], { nowMs }: Observation): Step[] {
  const steps = flights.flatMap(({ flight, isWanted, nonceUser, isKnownToNode }): Step[] => {
    const { nonce, missing, contested } = flight.signed;
    const takenBy = (by: string): Step[] => [
      { action: "give up", flight, reason: `its nonce, ${nonce}, was used by ${by}`, takenBy: by },
    ];
    if (flight.occurrences.length === 0) {
      return [{ action: "give up", flight, reason: "the nonce that it was to fill is used" }];
    }
    if (nonceUser && !flight.txIds.includes(nonceUser.hash)) return takenBy(nonceUser.hash);
    if (contested && missing && isKnownToNode === false)
      return takenBy("a transaction that this keeper did not sign");
    const sinceMs = missing?.sinceMs ?? nowMs;
    if (nowMs - sinceMs > UNTRACEABLE_AFTER_MS) {
      if (!missing?.foundIn) return takenBy("a transaction that no node can show");
      return [{ action: "presume done", flight, inclusion: missing.foundIn }];
    }
    if (missing?.foundIn) return [];
    // The node's count may be wrong, and sending the same bytes again can do no harm.
    const resend = !nonceUser && relayedAtMs(flight) === undefined && (isWanted || !carriesCall(flight));
    return [{ action: "await receipt", flight, missing: { sinceMs, foundIn: nonceUser }, resend }];
  });
  const ended = steps.filter(({ action }) => action !== "await receipt");
  if (ended.length === flights.length) return steps;
  return [
    ...steps,
    { action: "distrust node", reason: "it counts a nonce as used, and has no receipt for it" },
  ];
}

/** These flights are still to be mined. They are in order of nonce. */
function planUnmined(flights: ObservedFlight[], seen: Observation, rules: Rules): Step[] {
  const [first, last] = [flights[0]?.flight, flights.at(-1)?.flight];
  if (!first || !last) return [];
  const { nowMs, nextNonce } = seen;
  const ageMs = nowMs - first.signedAtMs;
  const held = new Set(seen.flights.flatMap(({ flight, isOwn }) => (isOwn ? [flight.signed.nonce] : [])));
  const span = last.signed.nonce - nextNonce;
  const gaps = span - [...held].filter((nonce) => nonce >= nextNonce && nonce < last.signed.nonce).length;

  // So wide a gap means that the chain has lost its history, or that a node invented the key's first nonce.
  const isFillable = gaps <= Math.max(rules.maxInFlight, GAPS_ALWAYS_FILLED);
  if (!isFillable && ageMs > (seen.isCountProven ? UNTRACEABLE_AFTER_MS : UNPROVEN_NONCE_LASTS_MS)) {
    // A pool may keep a call until the account reaches its nonce, so the call is replaced before it is forgotten.
    const calls = flights.map(({ flight }) => flight).filter(carriesCall);
    if (calls.length > 0 && ageMs <= UNTRACEABLE_AFTER_MS)
      return calls.map((flight) => ({ action: "cancel", flight }));
    return [{ action: "recount", flights: flights.map(({ flight }) => flight) }];
  }

  // A stale count looks like a gap too, so a gap is given two blocks to close by itself.
  const fillsGaps = gaps > 0 && isFillable && ageMs > 2 * seen.blockMs;
  const free = Array.from({ length: fillsGaps ? span : 0 }, (_, index) => nextNonce + index).filter(
    (nonce) => !held.has(nonce),
  );
  // A private call is usually unmined for a reason of its own, which says nothing about the price of later ones.
  const waitsForFirst = ({ flight }: ObservedFlight) =>
    flight !== first && first.signed.isPrivate && payloadOf(flight).fees.cap >= seen.head.price.gasPrice;
  const steps = [
    ...free.map((nonce): Step => ({ action: "fill", nonce })),
    ...flights.flatMap((observed): Step[] =>
      observed.flight !== last && isHeldByOwnCaps(observed, seen, rules)
        ? [{ action: "cancel", flight: observed.flight }]
        : planPush(observed, gaps === 0 && !waitsForFirst(observed), seen, rules),
    ),
  ];
  if (!isFillable) return [...steps, { action: "distrust node", reason: `it is back at nonce ${nextNonce}` }];
  return [...steps, ...planBlame(first, steps, seen, rules)];
}

/** When the first unmined flight is stuck, whoever took it gives way to the next node or relay. */
function planBlame(first: EvmFlight, steps: Step[], seen: Observation, { bumpAfterMs }: Rules): Step[] {
  if (isPrivateCall(first)) {
    const step = steps.find((each) => "flight" in each && each.flight === first);
    const isOverdue = step && (step.action === "cancel" || waitedInFrontMs(first, seen) >= bumpAfterMs);
    return isOverdue && relayedAtMs(first) !== undefined ? [{ action: "next relay" }] : [];
  }
  // The node has had a private flight only since that became a no-op.
  const sinceMs = first.signed.isPrivate ? first.signed.pricedAtMs : first.signedAtMs;
  const isStuck = seen.nowMs - sinceMs > bumpAfterMs && steps.some(({ action }) => action !== "resend");
  return isStuck
    ? [{ action: "distrust node", reason: "it took a transaction that has not been mined" }]
    : [];
}

/** For how long the flight has been the next that can be mined. */
function waitedInFrontMs(flight: EvmFlight, { nowMs, nextNonce, nextNonceSinceMs }: Observation): number {
  return flight.signed.nonce === nextNonce ? nowMs - Math.max(flight.signedAtMs, nextNonceSinceMs) : 0;
}

/** What will get one unmined flight, or a no-op in its place, into a block. Behind a gap, a bump would not help. */
function planPush(observed: ObservedFlight, mayBump: boolean, seen: Observation, rules: Rules): Step[] {
  const { flight, isWanted } = observed;
  const caps = { ...rules, ...observed.caps };
  const { refused, pricedAtMs } = flight.signed;
  if (carriesCall(flight) && (!isWanted || flight.refusal || isUnpayable(flight, seen, rules))) {
    return [{ action: "cancel", flight }];
  }
  if (isPrivateCall(flight) && waitedInFrontMs(flight, seen) >= MAX_PRIVATE_WAIT_MS) {
    return [{ action: "cancel", flight, refusal: NOT_MINED_PRIVATELY }];
  }
  const remedy = refused && remedyFor(observed, refused, seen.head.price, caps);
  if (remedy === "fail" && carriesCall(flight))
    return [{ action: "cancel", flight, refusal: refused?.reason }];
  if (typeof remedy === "object") return [{ action: "bump", flight, fees: remedy }];

  if (mayBump && seen.nowMs - pricedAtMs >= rules.bumpAfterMs) {
    const payload = payloadOf(flight);
    const fees = bumped(payload.fees, seen.head.price, ceilingOf(payload, seen.head.price, caps));
    if (fees) return [{ action: "bump", flight, fees }];
  }
  return flight.mined || mayBeLost(flight, seen, rules) ? [{ action: "resend", flight }] : [];
}

/** A call that only its job's own caps keep under the market must not hold up other nonces until its run expires. */
function isHeldByOwnCaps(
  { flight, caps }: ObservedFlight,
  { nowMs, head }: Observation,
  rules: Rules,
): boolean {
  if (!caps || nowMs - flight.signed.pricedAtMs < rules.bumpAfterMs) return false;
  const { price } = head;
  const payload = payloadOf(flight);
  if (payload.fees.cap >= (price.baseFee ?? price.gasPrice)) return false;
  const reachesMarket = (limits: Caps) =>
    (bumped(payload.fees, price, ceilingOf(payload, price, limits))?.cap ?? 0n) >=
    (price.baseFee ?? price.gasPrice);
  return reachesMarket(rules) && !reachesMarket({ ...rules, ...caps });
}

function mayBeLost(flight: EvmFlight, seen: Observation, rules: Rules): boolean {
  const { nonce, refused, pricedAtMs } = flight.signed;
  const takenAtMs = relayedAtMs(flight);
  // Asking whether a pool still has the transaction would cost as much as sending it again, and prove less.
  if (takenAtMs === undefined)
    return seen.wasUnheard || refused?.kind === "unknown" || seen.nowMs - pricedAtMs >= seen.blockMs;
  // A relay keeps a call for many blocks, but it may have dropped one that came before its nonce's turn.
  if (nonce !== seen.nextNonce) return false;
  return takenAtMs < seen.nextNonceSinceMs || seen.nowMs - takenAtMs >= rules.bumpAfterMs;
}

/** The fees at which the pool may take what it has refused, "fail" if there are none, or undefined to wait. */
function remedyFor(
  { flight, isKnownToNode }: ObservedFlight,
  { kind, times }: NonNullable<Signed["refused"]>,
  price: Price,
  caps: Caps,
): Fees | "fail" | undefined {
  if (kind === "unknown") return times >= UNKNOWN_REFUSALS_BELIEVED && !isKnownToNode ? "fail" : undefined;
  if (kind === "invalid") return "fail";
  const payload = payloadOf(flight);
  const ceiling = ceilingOf(payload, price, caps);
  // While the market is above the operator's caps, every transaction is underpriced, and none is at fault.
  if (ceiling !== undefined && price.gasPrice > ceiling) {
    const isFloorUnpayable = kind === "under the floor" && (price.pool.minTip ?? 0n) > ceiling;
    return kind === "overpriced" || isFloorUnpayable ? "fail" : undefined;
  }
  const old = payload.fees;
  const fresh = bid(price, ceiling);
  if (kind === "overpriced") return fresh.cap < old.cap ? fresh : "fail";
  const paysMore = (fresh.tip ?? fresh.cap) > (old.tip ?? old.cap);
  return bumped(old, price, ceiling) ?? (paysMore ? fresh : "fail");
}

/**
 * No pool takes a call that the balance does not cover, so such a call would hold up every later nonce. The balance
 * can have fallen in a reorg, or been misreported. Only the next nonce is judged, since earlier calls may earn.
 */
function isUnpayable(flight: EvmFlight, { nowMs, nextNonce, head }: Observation, rules: Rules): boolean {
  if (flight.signed.nonce !== nextNonce || nowMs - flight.signedAtMs < rules.bumpAfterMs) return false;
  const noop = {
    gas: TRANSFER_GAS,
    data: "0x",
    value: 0n,
    fees: bid(head.price, rules.maxGasPrice),
  } as const;
  return costOf(payloadOf(flight), head.price) > head.balance && costOf(noop, head.price) <= head.balance;
}
