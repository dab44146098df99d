import { exponentialBackoff, SECOND_MS } from "../../../core/time.ts";
import type { SenderContext } from "./context.ts";
import type { EvmFlight } from "./flight.ts";

/** The sender's last look at its flights. */
export interface LastLook {
  atMs: number;
  height: number;
  /** How many sends or looks in a row have had no clear reply. */
  unheard: number;
  /** Set when a node has refused a send, which the next look must deal with. */
  lookByMs?: number;
  /** The key's lowest unmined nonce, and when a look first found it so. */
  next?: { nonce: number; sinceMs: number };
}

const MIN_WAIT_MS = 250;
const MAX_RESEND_WAIT_MS = 15 * SECOND_MS;
/** The wait between looks, as a share of the time since the last signing. */
const WAIT_SHARE = 1 / 8;

/**
 * The next look is just after the next block, or at `neededAtMs` for flights that have only just been sent. Looks
 * grow rarer while flights are stuck, but never miss a bump.
 */
export function nextLookMs(
  { config, reader: { heads } }: SenderContext,
  flights: EvmFlight[],
  last: LastLook,
  neededAtMs = 0,
): number {
  const pricedAtMs = flights.map(({ signed }) => signed.pricedAtMs);
  const newestMs = Math.max(0, ...pricedAtMs);
  const fromMs = Math.max(last.atMs, newestMs);
  if (last.unheard > 0) return fromMs + exponentialBackoff(MIN_WAIT_MS, last.unheard, MAX_RESEND_WAIT_MS);
  // A chain that is late with its block may be one that mines on demand.
  if (newestMs >= last.atMs && heads.isOverdue()) return fromMs + MIN_WAIT_MS;

  const lookedAt = Math.max(last.height, Math.min(...flights.map(({ signed }) => signed.signedHeight)));
  const nextBlockMs = heads.expectedAtMs(Math.min(lookedAt, heads.last()?.height ?? 0) + 1);
  const waitMs = Math.min((fromMs - newestMs) * WAIT_SHARE, config.bumpAfterMs / 2);
  const bumpsMs = pricedAtMs.map((ms) => ms + config.bumpAfterMs).filter((ms) => ms > last.atMs);
  const areNew = flights.every(
    ({ signedAtMs, signed }) => signedAtMs >= last.atMs && signed.signedHeight >= last.height,
  );
  const lookAtMs = Math.min(
    Math.max(nextBlockMs, fromMs + waitMs, areNew ? neededAtMs : 0),
    ...bumpsMs,
    last.lookByMs ?? Number.POSITIVE_INFINITY,
  );
  return Math.ceil(Math.max(lookAtMs, last.atMs + MIN_WAIT_MS));
}
