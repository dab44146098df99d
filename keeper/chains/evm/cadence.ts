// When the next block is worth asking for. A JSON-RPC node cannot be asked to wait, so the keeper
// learns the chain's rhythm and asks just after each beat.
import { SECOND_MS } from "../../core/time.ts";

export interface Cadence {
  height: number;
  /** The head's own timestamp. */
  timeMs: number;
  seenAtMs: number;
  /** Unknown until two heads have been seen. */
  blockMs?: number;
  /** From a block's timestamp until the node has it, by our clock. */
  lagMs: number;
}

const ASSUMED_BLOCK_MS = SECOND_MS;
export const MIN_BLOCK_MS = 250;
/** Longer gaps are a chain that mines on demand, which has no rhythm to learn. */
const MAX_BLOCK_MS = 15 * SECOND_MS;
/** What was learnt weighs as much as this many new blocks. */
const MEMORY_BLOCKS = 4;
/** Asking this long after the beat spares most second requests. */
const MARGIN_MS = 120;
/** Each block is expected a little sooner than the last, or a lag learnt on a slow day would stay. */
const LAG_DECAY_MS = 10;
const MAX_POLL_GAP_MS = 5 * SECOND_MS;

export function observed(last: Cadence | undefined, height: number, timeMs: number, nowMs: number): Cadence {
  if (last?.height === height) return { ...last, seenAtMs: nowMs };
  const blockMs = last && height > last.height ? learntBlockMs(last, height, timeMs, nowMs) : last?.blockMs;
  // It arrived since the last look, and within one block of now.
  const earliestMs = Math.max(last?.seenAtMs ?? 0, nowMs - (blockMs ?? ASSUMED_BLOCK_MS));
  const arrivedMs = clamp(timeMs + (last?.lagMs ?? 0) - LAG_DECAY_MS, earliestMs, nowMs);
  return { height, timeMs, seenAtMs: nowMs, blockMs, lagMs: arrivedMs - timeMs };
}

export function arrivedAtMs({ timeMs, lagMs }: Cadence): number {
  return timeMs + lagMs;
}

export function blockMsOf(cadence: Cadence | undefined): number {
  return cadence?.blockMs ?? ASSUMED_BLOCK_MS;
}

/** When to look for a height. The longer it is overdue, the longer between looks. */
export function expectedAtMs(cadence: Cadence, height: number): number {
  if (height <= cadence.height) return cadence.seenAtMs;
  const blockMs = blockMsOf(cadence);
  const beatMs = arrivedAtMs(cadence) + (height - cadence.height) * blockMs;
  const overdueMs = cadence.seenAtMs - beatMs;
  if (overdueMs < 0) return beatMs + MARGIN_MS;
  return cadence.seenAtMs + Math.round(clamp(overdueMs / 2, MIN_BLOCK_MS, MAX_POLL_GAP_MS));
}

function learntBlockMs(last: Cadence, height: number, timeMs: number, nowMs: number): number {
  const blocks = height - last.height;
  // Timestamps are the finer measure, unless they leap, as a test chain's do.
  const slackMs = 2 * (last.blockMs ?? MAX_BLOCK_MS);
  const spanMs = Math.min(timeMs - last.timeMs, nowMs - last.seenAtMs + slackMs);
  const sampleMs = clamp(spanMs / blocks, 0, MAX_BLOCK_MS);
  const weight = last.blockMs === undefined ? 1 : blocks / (blocks + MEMORY_BLOCKS);
  return Math.round(Math.max(sampleMs * weight + blockMsOf(last) * (1 - weight), MIN_BLOCK_MS));
}

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
