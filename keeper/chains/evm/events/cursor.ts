// How far one job's logs have been read. Jobs whose cursors are equal, as they usually all are, share each request.
import { stringify } from "viem";
import type { LogTrigger } from "../../../config/types.ts";
import { MINUTE_MS } from "../../../core/time.ts";
import { fingerprint } from "../../fingerprint.ts";
import type { HeadState } from "../heads.ts";

/** The fastest chains make a block about this often. */
const SHORTEST_BLOCK_MS = 100;

/**
 * Every block is read twice: once as soon as it is confirmed, and again a little later, because a provider's
 * backend that lags behind returns too few logs and no error.
 */
export const READINGS = ["first", "second"] as const;
export type Reading = (typeof READINGS)[number];

export interface LogCursor {
  /** A fingerprint of the filter that the blocks were read with. */
  filter: string;
  /** The job's `from_block`, as last seen in the config. */
  fromBlock?: number;
  /** The block at which a node's word put the cursor, and the chain's time then. */
  start?: { block: number; timeMs: number };
  /** Blocks stamped at or before this came before the job. It is set once `start` has proved false. */
  ignoresUntilMs?: number;
  /** The block at which each reading goes on. */
  next: Record<Reading, number>;
  /** How many logs were found in each block that still awaits its second reading. */
  logCounts: Map<number, number>;
  /** The room that the job's queue must have before it is worth reading on. */
  neededRoom: Partial<Record<Reading, number>>;
  /** Set while a reading is behind. After a node's fault, the reading rests until `retryAtMs`. */
  delays: Partial<Record<Reading, { sinceMs: number; reason: string; retryAtMs?: number }>>;
}

export interface StoredLogCursor {
  /** Undefined until the keeper has seen the chain's head with this job in its config. */
  cursor?: LogCursor;
}

/** Returns the job's cursor for this look, after any change to the job or to the chain's head. */
export function cursorFor(stored: StoredLogCursor, trigger: LogTrigger, head: HeadState): LogCursor {
  const { fromBlock, addresses, topics, dataFilters } = trigger;
  const filter = fingerprint(stringify([addresses, topics, dataFilters]));
  // The head's timestamp may be false too, and a very old one must not make the job answer the chain's past.
  const startMs = Math.max(head.timeMs, head.nextTimeMs - MINUTE_MS);
  const startingAt = (block: number): LogCursor => ({
    filter,
    start: block === fromBlock ? undefined : { block, timeMs: startMs },
    next: { first: block, second: block },
    logCounts: new Map(),
    neededRoom: {},
    delays: {},
  });

  let { cursor } = stored;
  if (fromBlock !== undefined && fromBlock !== cursor?.fromBlock) cursor = startingAt(fromBlock);
  else if (!cursor) cursor = startingAt(head.height + 1);
  // A changed filter applies from where the old one stopped, so that no block falls between the two.
  else if (cursor.filter !== filter) {
    cursor = { ...startingAt(cursor.next.first), ignoresUntilMs: cursor.ignoresUntilMs };
  }

  // A lagging node's head is older as well as lower. One that is lower and newer shows that the start was false.
  // The true start is known only by its time, so the cursor goes back further than the chain can have come since.
  const { start } = cursor;
  if (start?.block === cursor.next.second && head.height + 1 < start.block && head.timeMs > start.timeMs) {
    const blocksSince = Math.ceil((head.timeMs - start.timeMs) / SHORTEST_BLOCK_MS);
    cursor = { ...startingAt(Math.max(0, head.height - blocksSince)), ignoresUntilMs: start.timeMs };
  }
  cursor.fromBlock = fromBlock;

  // A head below the cursor means a reorg, or that a node overstated the head. Blocks that still have their
  // counts are safe to read again.
  cursor.next.first = Math.max(cursor.next.second, Math.min(cursor.next.first, head.height + 1));
  stored.cursor = cursor;
  return cursor;
}

export function advance(cursor: LogCursor, reading: Reading, nextBlock: number): void {
  cursor.next[reading] = nextBlock;
  for (const block of cursor.logCounts.keys()) if (block < cursor.next.second) cursor.logCounts.delete(block);
}
