// algod has no filter for logs, so the feed reads every block.
import type { AlgorandConfig, AlgorandEventFilter } from "../../../config/types.ts";
import { formatDuration } from "../../../core/duration.ts";
import { NodeFault } from "../../../core/errors.ts";
import { scopeOfJob } from "../../../core/jobs/code-action.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { EventFeed, EventGap } from "../../../core/ports/jobs.ts";
import { MINUTE_MS, type Moment, SECOND_MS, startOfPeriodMs } from "../../../core/time.ts";
import { CONNECTIONS, inParallel } from "../../parallel.ts";
import type { Algod } from "../node/algod.ts";
import type { EventCursor } from "../types.ts";
import { eventsIn, type Findings } from "./block-events.ts";

/** Every algod keeps its last 1,000 blocks. A younger block that is missing means a lagging node, not a gap. */
const PRUNED_AFTER_ROUNDS = 900;
/** Nodes behind one load balancer differ by a round or two. */
const MAX_ROUNDS_BEHIND = 10;
/** Algorand makes a block every three seconds, so a head that stands still this long is a node that has stopped. */
const STALLED_AFTER_MS = 3 * MINUTE_MS;
/** A read starts no more blocks once it has found this many events, which bounds its memory in a flood. */
const RUNS_PER_READ = 5_000;
/** A job whose queue is too full for its next block looks again after this long. */
const FULL_QUEUE_WAIT_MS = 10 * SECOND_MS;
/** A block is read once this share of the queue is free, even if its events then overflow it. */
const ROOM_FOR_A_FLOOD = 0.9;

interface Subscriber {
  job: string;
  filter: AlgorandEventFilter;
  maxQueued: number;
  cursor: EventCursor;
}

/** What one read has to go on, and what it has found so far. */
interface Reading extends Findings {
  head: number;
  /** How many more runs the job's queue holds, beside those found in this read. */
  roomFor(job: string): number;
}

/** Jobs that have read to the same round share each request. A job reads apart only while it catches up. */
export class AlgorandEventFeed implements EventFeed {
  readonly #algod: Algod;
  readonly #context: ChainContext;
  readonly #everyMs?: number;
  readonly #subscribers: Subscriber[];

  constructor(algod: Algod, { jobs, eventsEveryMs }: AlgorandConfig, context: ChainContext) {
    this.#algod = algod;
    this.#context = context;
    this.#everyMs = eventsEveryMs;
    this.#subscribers = jobs.flatMap(({ name, event, maxQueued }) =>
      event
        ? {
            job: name,
            filter: event,
            maxQueued,
            cursor: context.state("algorand events", () => ({}), scopeOfJob(name)),
          }
        : [],
    );
  }

  nextAt(): Moment {
    const nowMs = this.#context.clock.nowMs();
    if (this.#subscribers.some(isStarting)) return { timeMs: 0 };
    const ready = this.#subscribers.filter((subscriber) => this.#isReady(subscriber, nowMs));
    if (ready.length === 0)
      return { timeMs: Math.min(...this.#subscribers.map(({ cursor }) => cursor.readAgainAtMs ?? 0)) };
    if (this.#everyMs !== undefined || this.#isFarBehind(this.#algod.rounds.height)) return { timeMs: 0 };
    return { height: Math.min(...ready.map(({ cursor }) => cursor.readThrough ?? 0)) + 1 };
  }

  async read(roomFor: (job: string) => number): Promise<Findings> {
    const { budget, clock } = this.#context;
    const head = await this.#readHead();
    const kept = budget.keptBy("events");
    const reading: Reading = {
      head,
      runs: [],
      gaps: [],
      roomFor: (job) => roomFor(job) - reading.runs.filter((run) => run.job === job).length,
    };
    const nowMs = clock.nowMs();
    const ready = this.#subscribers.filter((subscriber) => this.#isReady(subscriber, nowMs));
    for (const { cursor } of ready) cursor.readAgainAtMs = undefined;
    for (let batches = 0; reading.runs.length < RUNS_PER_READ; batches++) {
      const behind = ready.filter(
        ({ cursor }) => !cursor.readAgainAtMs && (cursor.readThrough ?? head) < head,
      );
      const requests = Math.max(batches === 0 ? 1 : 0, budget.requestsLeft() - kept);
      if (behind.length === 0 || requests === 0) break;
      // The jobs that are nearest the head go first, so that one with a long past to read holds up no other.
      const through = Math.max(...behind.map(({ cursor }) => cursor.readThrough ?? 0));
      const subscribers = behind.filter(({ cursor }) => cursor.readThrough === through);
      try {
        await this.#readOn(subscribers, through, requests, reading);
      } catch (error) {
        // What has been read is kept. The next read starts with the block that failed, and throws if it fails again.
        if (batches === 0) throw error;
        break;
      }
    }
    const laterMs = this.#everyMs && startOfPeriodMs(nowMs, this.#everyMs) + this.#everyMs;
    for (const { cursor } of ready) if ((cursor.readThrough ?? 0) >= head) cursor.readAgainAtMs = laterMs;
    return { runs: reading.runs, gaps: reading.gaps };
  }

  whyBehind(job: string): string | undefined {
    const { height, stillMs, isDevMode } = this.#algod.rounds;
    const { readThrough } = this.#subscribers.find((each) => each.job === job)?.cursor ?? {};
    if (readThrough === undefined) return undefined;
    if (!isDevMode && stillMs > (this.#everyMs ?? 0) + STALLED_AFTER_MS)
      return `no node has shown a round after ${height} for ${formatDuration(stillMs)}, so no event can be read`;
    const periodRounds = (this.#everyMs ?? 0) / this.#algod.rounds.roundMs;
    return height - readThrough > periodRounds + PRUNED_AFTER_ROUNDS
      ? `its events have been read only through round ${readThrough}, and the chain is at ${height}`
      : undefined;
  }

  /** Also starts the cursor of each job that is starting, or that has read another chain. */
  async #readHead(): Promise<number> {
    const { rounds } = this.#algod;
    if (rounds.isFresh && !this.#subscribers.some(isStarting) && !this.#isFarBehind(rounds.height))
      return rounds.height;

    const { genesisHash } = await this.#algod.params();
    await this.#algod.learnDevMode();
    const head = rounds.height;
    const starting = this.#subscribers.filter(
      (each) => isStarting(each) || each.cursor.genesisHash !== genesisHash,
    );
    // A cursor that started at an invented round would pass over every event until then.
    if (starting.length > 0) await this.#algod.blockTimeMs(head);
    for (const { cursor, filter } of starting) {
      const readThrough = filter.fromRound === undefined ? head : Math.min(filter.fromRound - 1, head);
      Object.assign(cursor, {
        genesisHash,
        readThrough,
        fromRound: filter.fromRound,
        readAgainAtMs: undefined,
      });
    }
    if (!this.#isFarBehind(head)) return head;
    const reason = `the node is at round ${head}, far behind the events that have been read`;
    this.#algod.distrust(reason);
    throw new NodeFault(reason);
  }

  #isFarBehind(head: number): boolean {
    return this.#subscribers.some(({ cursor }) => (cursor.readThrough ?? 0) > head + MAX_ROUNDS_BEHIND);
  }

  /** A stored time beyond the longest wait comes from an earlier config. */
  #isReady({ cursor: { readAgainAtMs = 0 } }: Subscriber, nowMs: number): boolean {
    return readAgainAtMs <= nowMs || readAgainAtMs > nowMs + Math.max(this.#everyMs ?? 0, FULL_QUEUE_WAIT_MS);
  }

  /** Moves the subscribers' cursors over a few blocks, or over those that no node keeps. */
  async #readOn(
    subscribers: Subscriber[],
    through: number,
    requests: number,
    reading: Reading,
  ): Promise<void> {
    const { head } = reading;
    // The first old block is asked for alone, since the rest are missing if it is.
    if (head - through > PRUNED_AFTER_ROUNDS && !(await this.#algod.preferNodeWith(through + 1))) {
      const lastPruned = await this.#lastPruned(through + 1, head, requests);
      const reason = `any events in rounds ${through + 1} to ${lastPruned}: no node keeps those blocks any more`;
      reading.gaps.push(...subscribers.map(({ job }): EventGap => ({ job, outcome: "missed", reason })));
      for (const { cursor } of subscribers) cursor.readThrough = lastPruned;
      return;
    }

    const count = Math.min(head - through, requests, CONNECTIONS);
    const rounds = Array.from({ length: count }, (_, index) => through + 1 + index);
    const { results, errors } = await inParallel(rounds, async (round) =>
      eventsIn(await this.#algod.block(round), subscribers),
    );
    if (!results.has(through + 1)) throw errors[0];
    for (const round of rounds) {
      const found = results.get(round);
      for (const subscriber of subscribers)
        if (found && subscriber.cursor.readThrough === round - 1)
          this.#take(subscriber, round, found, reading);
    }
  }

  /** Events that do not fit the job's queue stay on the chain until they do, unless they never could. */
  #take({ job, cursor, maxQueued }: Subscriber, round: number, found: Findings, reading: Reading): void {
    const runs = found.runs.filter((run) => run.job === job);
    if (runs.length > 0 && reading.roomFor(job) < Math.min(runs.length, maxQueued * ROOM_FOR_A_FLOOD)) {
      cursor.readAgainAtMs = this.#context.clock.nowMs() + FULL_QUEUE_WAIT_MS;
      return;
    }
    for (const run of runs) reading.runs.push(run);
    reading.gaps.push(...found.gaps.filter((gap) => gap.job === job));
    cursor.readThrough = round;
  }

  /** Bisects between a block that is missing and the head. With too few requests it returns an earlier round. */
  async #lastPruned(missing: number, head: number, requests: number): Promise<number> {
    // Blocks beyond the true head are missing too, so the head must be shown to exist.
    await this.#algod.blockTimeMs(head);
    let [pruned, kept] = [missing, head];
    for (let asked = 0; kept - pruned > 1 && asked < requests; asked++) {
      // Most nodes keep about 1,000 blocks however long the gap is, so the search goes back in growing steps.
      const round = Math.max(Math.floor((pruned + kept) / 2), kept - PRUNED_AFTER_ROUNDS * 2 ** asked);
      if (await this.#algod.keepsBlock(round)) kept = round;
      else pruned = round;
    }
    return pruned;
  }
}

/** Whether the job is new, or has been given another `from_round`. */
function isStarting({ cursor, filter: { fromRound } }: Subscriber): boolean {
  return cursor.readThrough === undefined || (fromRound !== undefined && fromRound !== cursor.fromRound);
}
