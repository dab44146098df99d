import type { ChainClock } from "../../ports/chain-clock.ts";
import type { TriggerInput } from "../../ports/jobs.ts";
import { type Moment, SECOND_MS } from "../../time.ts";
import type { Now } from "../chain-time.ts";
import type { BlockCursor, JobState } from "../state.ts";
import type { OpenRun, RunRange, Trigger } from "./trigger.ts";

/** No node lags this far. A cursor that is further ahead came from a false height, or from a chain since reset. */
const MAX_BLOCKS_AHEAD = 500;
/** A lagging node's head is older as well as lower. A lower head that is this much newer shows a false height. */
const DISPROVED_AFTER_MS = 30 * SECOND_MS;
const PREFIX = "block:";

/** `on = "block"`, and `every` in blocks or rounds. It runs at each height that is a multiple of the period. */
export class BlockTrigger implements Trigger {
  readonly isQueue = false;
  readonly #cursor: BlockCursor;
  readonly #chain: ChainClock;
  readonly #hasEnded: boolean;

  constructor(period: number, state: JobState, chain: ChainClock, hasEnded: boolean) {
    if (state.blocks?.period !== period) state.blocks = { period, open: state.blocks?.open ?? [] };
    this.#cursor = state.blocks;
    this.#chain = chain;
    this.#hasEnded = hasEnded;
  }

  advance({ height, timeMs, stampMs = 0 }: Now): RunRange | undefined {
    if (height === undefined || this.#hasEnded) return undefined;
    const cursor = this.#cursor;
    const { period, nextHeight: first, movedAtMs = stampMs } = cursor;
    const latest = height - (height % period);
    const tolerated = stampMs - movedAtMs > DISPROVED_AFTER_MS ? 0 : MAX_BLOCKS_AHEAD;
    cursor.checkedHeight = height;
    if (first === undefined || first <= height || first > height + period + tolerated)
      Object.assign(cursor, { nextHeight: latest + period, movedAtMs: stampMs });
    if (first === undefined || first > height) return undefined;

    cursor.open.push({ height: latest, seenAtMs: timeMs });
    const runOf = (at: number) => ({ key: PREFIX + at, dueMs: timeMs });
    return first < latest ? { first: runOf(first), last: runOf(latest - period) } : undefined;
  }

  open(): OpenRun[] {
    return this.#cursor.open.map(({ height, seenAtMs }, index, all) => ({
      trigger: this,
      key: PREFIX + height,
      dueMs: seenAtMs,
      openedAtMs: seenAtMs,
      replacedAtMs: all[index + 1]?.seenAtMs,
    }));
  }

  keyAfter(key: string): string {
    return PREFIX + (Number(key.slice(PREFIX.length)) + this.#cursor.period);
  }

  input(key: string): TriggerInput {
    return { kind: "block", height: Number(key.slice(PREFIX.length)) };
  }

  close(key: string): void {
    this.#cursor.open = this.#cursor.open.filter(({ height }) => PREFIX + height !== key);
  }

  nextAt(): Moment | undefined {
    const { nextHeight, period, checkedHeight } = this.#cursor;
    if (this.#hasEnded) return undefined;
    if (nextHeight === undefined) return { timeMs: 0 };
    const head = this.#chain.lastHead()?.height ?? nextHeight;
    if (nextHeight <= head + period) return { height: nextHeight };
    // The cursor is ahead of the head, so it is held against each new head until one of the two proves wrong.
    return { height: head === checkedHeight ? head + 1 : head };
  }

  reopen(key: string | undefined, lastMissed: string | undefined, nowMs: number): string | undefined {
    const { nextHeight, period, open } = this.#cursor;
    const height = (nextHeight ?? 0) - period;
    const latest = PREFIX + height;
    if ((key ?? latest) !== latest) return undefined;
    const isOpen = open.some((run) => run.height === height);
    if (lastMissed === latest && !isOpen) open.push({ height, seenAtMs: nowMs });
    return isOpen || lastMissed === latest ? latest : undefined;
  }
}
