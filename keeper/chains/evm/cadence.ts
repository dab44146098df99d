// When to ask for the next block. A JSON-RPC node cannot be asked to wait, so the keeper learns how often
// blocks come, and asks just after each one is due.
import { SECOND_MS } from "../../core/time.ts";

export interface Cadence {
  height: number;
  /** The head's own timestamp. */
  timeMs: number;
  seenAtMs: number;
  /** The average time between blocks. It is undefined until two heads have been seen. */
  blockMs?: number;
  /** The time from a block's timestamp until the node has the block, by our clock. */
  lagMs: number;
  /** The gap between blocks' timestamps since the look before, and whether it was the same until then. */
  gap?: { ms: number; isSteady: boolean };
}

const ASSUMED_BLOCK_MS = SECOND_MS;
export const MIN_BLOCK_MS = 250;
/** A longer gap comes from a chain that mines on demand, and predicts nothing. */
const MAX_BLOCK_MS = 15 * SECOND_MS;
/** The average so far weighs as much as this many new blocks. */
const MEMORY_BLOCKS = 4;
/** Asking this long after a block is due avoids most second requests. */
const MARGIN_MS = 120;
/** The lag shrinks by this at each block. Otherwise a lag that was learnt on a slow day would stay. */
const LAG_DECAY_MS = 10;
const MAX_POLL_GAP_MS = 5 * SECOND_MS;

export function observed(last: Cadence | undefined, height: number, timeMs: number, nowMs: number): Cadence {
  if (last?.height === height) return { ...last, seenAtMs: nowMs };
  const blockMs = last && height > last.height ? learntBlockMs(last, height, timeMs, nowMs) : last?.blockMs;
  // The block arrived after the last look, and no more than one block time ago.
  const earliestMs = Math.max(last?.seenAtMs ?? 0, nowMs - (blockMs ?? ASSUMED_BLOCK_MS));
  const arrivedMs = clamp(timeMs + (last?.lagMs ?? 0) - LAG_DECAY_MS, earliestMs, nowMs);
  const gapMs = last && height > last.height ? (timeMs - last.timeMs) / (height - last.height) : undefined;
  const gap = gapMs ? { ms: gapMs, isSteady: gapMs === last?.gap?.ms && gapMs % SECOND_MS === 0 } : undefined;
  return { height, timeMs, seenAtMs: nowMs, blockMs, lagMs: arrivedMs - timeMs, gap };
}

export function arrivedAtMs({ timeMs, lagMs }: Cadence): number {
  return timeMs + lagMs;
}

export function blockMsOf(cadence: Cadence | undefined): number {
  return cadence?.blockMs ?? ASSUMED_BLOCK_MS;
}

/** When to look for the block at this height. The more overdue it is, the longer the wait between looks. */
export function expectedAtMs(cadence: Cadence, height: number): number {
  if (height <= cadence.height) return cadence.seenAtMs;
  const blockMs = blockMsOf(cadence);
  const dueMs = arrivedAtMs(cadence) + (height - cadence.height) * blockMs;
  const overdueMs = cadence.seenAtMs - dueMs;
  if (overdueMs < 0) return dueMs + MARGIN_MS;
  return cadence.seenAtMs + Math.round(clamp(overdueMs / 2, MIN_BLOCK_MS, MAX_POLL_GAP_MS));
}

/**
 * When to look for the first block that has this timestamp or a later one. That can be foreseen only where blocks
 * come in fixed slots and reach the node within one. Elsewhere the first look is at the time itself.
 */
export function stampExpectedAtMs(cadence: Cadence, stampMs: number, leastGapMs: number): number {
  const { timeMs, lagMs, gap } = cadence;
  const slotMs = leastGapMs || (gap?.isSteady ? gap.ms : 0);
  if (timeMs >= stampMs || slotMs === 0 || slotMs > MAX_BLOCK_MS || lagMs >= slotMs) return stampMs;
  const slotStampMs = timeMs + Math.ceil((stampMs - timeMs) / slotMs) * slotMs;
  return Math.max(stampMs, slotStampMs + lagMs + MARGIN_MS);
}

function learntBlockMs(last: Cadence, height: number, timeMs: number, nowMs: number): number {
  const blocks = height - last.height;
  // Timestamps measure better than our own clock, unless they jump ahead, as a test chain's can.
  const slackMs = 2 * (last.blockMs ?? MAX_BLOCK_MS);
  const spanMs = Math.min(timeMs - last.timeMs, nowMs - last.seenAtMs + slackMs);
  const sampleMs = clamp(spanMs / blocks, 0, MAX_BLOCK_MS);
  const weight = last.blockMs === undefined ? 1 : blocks / (blocks + MEMORY_BLOCKS);
  return Math.round(Math.max(sampleMs * weight + blockMsOf(last) * (1 - weight), MIN_BLOCK_MS));
}

function clamp(value: number, min: number, max: number): number {
  return Math.min(Math.max(value, min), max);
}
