// One look for events: it moves every job's cursor as far as the budget and the job's queue allow.
import type { LogTrigger } from "../../../config/types.ts";
import { BudgetSpent, NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { EventGap, Run } from "../../../core/ports/jobs.ts";
import { SECOND_MS } from "../../../core/time.ts";
import type { EvmNode } from "../node/node.ts";
import { getBlock } from "../node/queries.ts";
import { advance, type LogCursor, READINGS, type Reading } from "./cursor.ts";
import { matches } from "./decode.ts";
import { filterFor } from "./filter.ts";
import { type BlockLog, LogReader } from "./log-reader.ts";
import { runsOf } from "./runs.ts";

export interface Follower {
  name: string;
  trigger: LogTrigger;
  cursor: LogCursor;
  maxQueued: number;
  /** How many more runs the job's queue can take. */
  room: number;
}

/** A look stops after this many runs, so that the pass can store them and start to answer them. */
const MAX_RUNS = 5_000;
/** A job whose queue was full is read again once this share of the queue is free, or more if its next block needs it. */
const MIN_FREE_SHARE = 0.1;
/** With this share of the queue free, a block that still does not fit is taken, and its last logs are dropped. */
const NEARLY_EMPTY_SHARE = 0.9;
const REST_AFTER_FAULT_MS = 30 * SECOND_MS;

export class Look {
  readonly runs: Run[] = [];
  readonly gaps: EventGap[] = [];
  readonly #followers: Follower[];
  readonly #lastBlocks: Record<Reading, number>;
  readonly #context: ChainContext;
  readonly #node: EvmNode;
  readonly #logs: LogReader;
  #hasMoved = false;
  #nodeHasCaughtUp?: Promise<unknown>;

  /** `lastBlocks` says how far each reading may go. */
  constructor(
    followers: Follower[],
    lastBlocks: Record<Reading, number>,
    context: ChainContext,
    node: EvmNode,
  ) {
    this.#followers = followers;
    this.#lastBlocks = lastBlocks;
    this.#context = context;
    this.#node = node;
    this.#logs = new LogReader(node, context);
  }

  /** Returns whether there is more to read at once. It throws only if no cursor has moved. */
  async read(): Promise<boolean> {
    const { budget } = this.#context;
    const keptRequests = budget.keptBy("events");
    for (let groups = this.#groups(); groups.length > 0; groups = this.#groups()) {
      for (const [index, [reading, group]] of groups.entries()) {
        const isSpent = budget.requestsLeft() <= keptRequests || this.runs.length >= MAX_RUNS;
        if (isSpent && this.#hasMoved) return true;
        try {
          await this.#readPage(reading, group);
        } catch (error) {
          if (error instanceof BudgetSpent && this.#hasMoved) return true;
          // A fault in reading older blocks must not keep the newest from being read, so it is only noted.
          const isNewest = index === 0 && reading === "first";
          if (!(error instanceof NodeFault) || (isNewest && !this.#hasMoved)) throw error;
          const retryAtMs = this.#context.clock.nowMs() + REST_AFTER_FAULT_MS;
          for (const follower of group) this.#noteDelay(follower, reading, error.message, retryAtMs);
        }
      }
    }
    return false;
  }

  /** The jobs that have blocks to read now, grouped by their cursors. The newest blocks come first. */
  #groups(): [Reading, Follower[]][] {
    const nowMs = this.#context.clock.nowMs();
    return READINGS.flatMap((reading) => {
      const ready = this.#followers.filter(
        (follower) =>
          follower.cursor.next[reading] <= this.#lastBlock(reading, follower) &&
          (follower.cursor.delays[reading]?.retryAtMs ?? 0) <= nowMs &&
          follower.room >= (follower.cursor.neededRoom[reading] ?? 0),
      );
      return [...Map.groupBy(ready, ({ cursor }) => cursor.next[reading])]
        .sort(([a], [b]) => b - a)
        .map(([, group]): [Reading, Follower[]] => [reading, group]);
    });
  }

  #lastBlock(reading: Reading, { cursor }: Follower): number {
    const last = this.#lastBlocks[reading];
    return reading === "first" ? last : Math.min(last, cursor.next.first - 1);
  }

  async #readPage(reading: Reading, group: Follower[]): Promise<void> {
    const fromBlock = Math.min(...group.map(({ cursor }) => cursor.next[reading]));
    const lastBlock = Math.min(...group.map((follower) => this.#lastBlock(reading, follower)));
    if (reading === "second") {
      // The second reading is the last, so a node that lacks these blocks must not be taken to have no logs in them.
      this.#nodeHasCaughtUp ??= this.#node.all([getBlock(this.#lastBlocks.second)]);
      await this.#nodeHasCaughtUp;
    }
    const page = await this.#logs.read(filterFor(group.map(({ trigger }) => trigger)), fromBlock, lastBlock);
    if (!page) return this.#passOversizedBlock(reading, group, fromBlock);

    const found = group.map((follower) => ({ follower, blocks: newLogsByBlock(follower, page.logs) }));
    const timestamps = await this.#timestampsOf(
      found.flatMap(({ blocks }) => blocks.flatMap(([, logs]) => logs)),
    );
    this.#hasMoved = true;
    for (const { follower, blocks } of found) {
      const stoppedAt = this.#take(follower, reading, blocks, timestamps);
      advance(follower.cursor, reading, stoppedAt ?? page.toBlock + 1);
      if (follower.cursor.next[reading] > this.#lastBlock(reading, follower))
        delete follower.cursor.delays[reading];
      else if (follower.cursor.neededRoom[reading]) this.#noteDelay(follower, reading, "its queue is full");
      else this.#noteDelay(follower, reading, "it is catching up");
    }
  }

  /** Turns whole blocks into runs. Returns the first block that it left for later, if it left any. */
  #take(
    follower: Follower,
    reading: Reading,
    blocks: [number, BlockLog[]][],
    timestamps: Map<number, number>,
  ): number | undefined {
    const { name, trigger, cursor, maxQueued } = follower;
    const nearlyEmpty = Math.ceil(maxQueued * NEARLY_EMPTY_SHARE);
    cursor.neededRoom[reading] = undefined;
    for (const [block, logs] of blocks) {
      const timestamp = timestamps.get(block);
      if (timestamp === undefined) return block;
      if (timestamp * SECOND_MS <= (cursor.ignoresUntilMs ?? -1)) continue;
      const { runs, undecodable } = runsOf(name, trigger, logs, timestamp);
      const needed = Math.min(runs.length, nearlyEmpty);
      if (needed > follower.room) {
        cursor.neededRoom[reading] = Math.max(needed, Math.ceil(maxQueued * MIN_FREE_SHARE));
        return block;
      }
      cursor.logCounts.set(block, logs.length);
      follower.room = Math.max(0, follower.room - runs.length);
      for (const run of runs) this.runs.push(run);
      if (undecodable.length > 0) {
        const others = undecodable.length > 1 ? `, and ${undecodable.length - 1} more in its block,` : "";
        const [key, why] = undecodable[0] ?? [];
        this.gaps.push({
          job: name,
          outcome: "dropped",
          reason: `event ${key}${others} cannot be read: ${why}`,
        });
      }
    }
    return undefined;
  }

  /** Most nodes put the time in each log. For the others, one request's worth of blocks is fetched. */
  async #timestampsOf(logs: BlockLog[]): Promise<Map<number, number>> {
    const timestamps = new Map<number, number>();
    for (const { blockNumber, blockTimestamp } of logs) {
      if (blockTimestamp) timestamps.set(blockNumber, blockTimestamp);
    }
    const heights = [...new Set(logs.map(({ blockNumber }) => blockNumber))];
    const unknown = heights.filter((height) => !timestamps.has(height)).sort((a, b) => a - b);
    const blocks = await this.#node.all(unknown.slice(0, this.#node.limits.batchSize()).map(getBlock));
    for (const { number, timestamp } of blocks) timestamps.set(number, timestamp);
    return timestamps;
  }

  /** Finds the job whose logs are too many for the node to return, so that the other jobs lose none of theirs. */
  async #passOversizedBlock(reading: Reading, group: Follower[], block: number): Promise<void> {
    const [only, second] = group;
    if (second) {
      await this.#readPage(reading, group.slice(0, group.length / 2));
      await this.#readPage(reading, group.slice(group.length / 2));
    } else if (only) {
      if (reading === "second" && !only.cursor.logCounts.has(block)) {
        const reason = `the events of block ${block}: no node would return that many logs`;
        this.gaps.push({ job: only.name, outcome: "missed", reason });
      }
      advance(only.cursor, reading, block + 1);
      this.#hasMoved = true;
    }
  }

  #noteDelay({ cursor }: Follower, reading: Reading, reason: string, retryAtMs?: number): void {
    const sinceMs = cursor.delays[reading]?.sinceMs ?? this.#context.clock.nowMs();
    cursor.delays[reading] = { sinceMs, reason, retryAtMs };
  }
}

/** The job's logs in the blocks where there are more of them than an earlier reading found. */
function newLogsByBlock({ trigger, cursor }: Follower, logs: BlockLog[]): [number, BlockLog[]][] {
  const own = logs.filter((log) => matches(trigger, log));
  return [...Map.groupBy(own, ({ blockNumber }) => blockNumber)].filter(
    ([block, inBlock]) => inBlock.length > (cursor.logCounts.get(block) ?? 0),
  );
}
