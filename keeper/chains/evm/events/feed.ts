// Follows the chain's logs for all of a network's event jobs.
import type { EvmConfig, EvmJob, LogTrigger } from "../../../config/types.ts";
import { scopeOfJob } from "../../../core/jobs/code-action.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { EventFeed, EventGap, Run } from "../../../core/ports/jobs.ts";
import { MINUTE_MS, type Moment, SECOND_MS, startOfPeriodMs } from "../../../core/time.ts";
import type { Reader } from "../types.ts";
import { cursorFor, READINGS, type StoredLogCursor } from "./cursor.ts";
import { Look } from "./look.ts";

export interface StoredLooks {
  last?: { height: number; atMs: number; hasMore: boolean };
  /** The newest confirmed block at that time. It is due for its second reading `SECOND_READING_AFTER_MS` later. */
  window?: { height: number; atMs: number };
  /** The newest block that is due for its second reading. */
  agedHeight: number;
}

type EventJob = EvmJob & { event: LogTrigger };

/** A log is lost only if the provider leaves it out at first and is still doing so this much later. */
const SECOND_READING_AFTER_MS = MINUTE_MS;
/** On a chain that makes no block, second readings and retries still need a look now and then. */
const IDLE_LOOK_MS = 15 * SECOND_MS;
/** A job that has been behind for less than this is not worth an alert. */
const TOLERATED_DELAY_MS = 2 * MINUTE_MS;

/** Returns undefined if no job is triggered by events. */
export function openLogFeed(config: EvmConfig, context: ChainContext, reader: Reader): EventFeed | undefined {
  const jobs = config.jobs.filter((job): job is EventJob => job.event !== undefined);
  return jobs.length > 0 ? new LogFeed(jobs, config, context, reader) : undefined;
}

class LogFeed implements EventFeed {
  readonly #jobs: EventJob[];
  readonly #config: EvmConfig;
  readonly #context: ChainContext;
  readonly #reader: Reader;
  readonly #looks: StoredLooks;

  constructor(jobs: EventJob[], config: EvmConfig, context: ChainContext, reader: Reader) {
    this.#jobs = jobs;
    this.#config = config;
    this.#context = context;
    this.#reader = reader;
    this.#looks = context.state("evm log looks", () => ({ agedHeight: -1 }));
  }

  nextAt(): Moment {
    const { last } = this.#looks;
    const { eventsEveryMs } = this.#config;
    const atOnce = { timeMs: last?.atMs ?? 0 };
    if (!last || last.hasMore || this.#jobs.some(({ name }) => !this.#stored(name).cursor)) return atOnce;
    if (eventsEveryMs) return { timeMs: startOfPeriodMs(last.atMs, eventsEveryMs) + eventsEveryMs };
    const head = this.#reader.heads.last();
    const isUnchanged = head?.height === last.height && head.seenAtMs - last.atMs < IDLE_LOOK_MS;
    return isUnchanged ? { height: last.height + 1 } : atOnce;
  }

  async read(roomFor: (job: string) => number): Promise<{ runs: Run[]; gaps: EventGap[] }> {
    const { heads, node } = this.#reader;
    const head = await heads.current();
    const { height, finalHeight: confirmed } = head;
    const followers = this.#jobs.map(({ name, event, maxQueued }) => {
      const cursor = cursorFor(this.#stored(name), event, head);
      return { name, trigger: event, cursor, maxQueued, room: Math.max(0, roomFor(name)) };
    });
    const lastBlocks = { first: confirmed, second: Math.min(confirmed, this.#agedHeight(confirmed)) };
    const look = new Look(followers, lastBlocks, this.#context, node);
    const hasMore = await look.read();
    this.#looks.last = { height, atMs: this.#context.clock.nowMs(), hasMore };
    return { runs: look.runs, gaps: look.gaps };
  }

  whyBehind(job: string): string | undefined {
    const { last } = this.#looks;
    const cursor = this.#jobs.some(({ name }) => name === job) ? this.#stored(job).cursor : undefined;
    if (!cursor || !last) return undefined;
    const { next, delays, fromBlock } = cursor;
    if (next.second > last.height + this.#config.confirmations + 1 && next.second !== fromBlock) {
      return `its events were read up to block ${next.second - 1}, but the node's head is block ${last.height}. If the chain was reset, set on.from_block`;
    }
    for (const reading of READINGS) {
      const delay = delays[reading];
      if (delay && this.#context.clock.nowMs() - delay.sinceMs > TOLERATED_DELAY_MS) {
        const which = reading === "first" ? "have not been read" : "have been read only once";
        return `its events from block ${next[reading]} on ${which}: ${delay.reason}`;
      }
    }
    return undefined;
  }

  #agedHeight(confirmed: number): number {
    const looks = this.#looks;
    const nowMs = this.#context.clock.nowMs();
    if (!looks.window || nowMs - looks.window.atMs >= SECOND_READING_AFTER_MS) {
      looks.agedHeight = looks.window?.height ?? -1;
      looks.window = { height: confirmed, atMs: nowMs };
    }
    return looks.agedHeight;
  }

  #stored(job: string): StoredLogCursor {
    return this.#context.state("evm log cursor", () => ({}), scopeOfJob(job));
  }
}
