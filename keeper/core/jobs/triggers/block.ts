import type { TriggerInput } from "../../ports/jobs.ts";
import type { Moment } from "../../time.ts";
import type { Now } from "../chain-time.ts";
import type { BlockCursor, JobState } from "../state.ts";
import type { OpenRun, RunRange, Trigger } from "./trigger.ts";

/** No node lags this far. A cursor that is further ahead came from a false height, or from a chain since reset. */
const MAX_BLOCKS_AHEAD = 500;
const PREFIX = "block:";

/** `on = "block"`, and `every` in blocks or rounds. It runs at each height that is a multiple of the period. */
export class BlockTrigger implements Trigger {
  readonly isQueue = false;
  readonly #cursor: BlockCursor;
  readonly #hasEnded: boolean;

  constructor(period: number, state: JobState, hasEnded: boolean) {
    if (state.blocks?.period !== period) state.blocks = { period, open: state.blocks?.open ?? [] };
    this.#cursor = state.blocks;
    this.#hasEnded = hasEnded;
  }

  advance({ height, timeMs }: Now): RunRange | undefined {
    if (height === undefined || this.#hasEnded) return undefined;
    const cursor = this.#cursor;
    const { period, nextHeight: first } = cursor;
    const latest = height - (height % period);
    if (first === undefined || first > height + period + MAX_BLOCKS_AHEAD)
      cursor.nextHeight = latest + period;
    if (first === undefined || first > height) return undefined;

    cursor.open.push({ height: latest, seenAtMs: timeMs });
    cursor.nextHeight = latest + period;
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

  input(key: string): TriggerInput {
    return { kind: "block", height: Number(key.slice(PREFIX.length)) };
  }

  close(key: string): void {
    this.#cursor.open = this.#cursor.open.filter(({ height }) => PREFIX + height !== key);
  }

  nextAt(): Moment | undefined {
    const { nextHeight } = this.#cursor;
    if (this.#hasEnded) return undefined;
    return nextHeight === undefined ? { timeMs: 0 } : { height: nextHeight };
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
