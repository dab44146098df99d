// algod has no filter for logs, so the feed reads every block.
import { encodeAddress } from "algosdk";
import { type AlgorandEventFilter, matchEvent } from "../../../config/algorand/event-filter.ts";
import type { AlgorandConfig } from "../../../config/types.ts";
import { formatDuration } from "../../../core/duration.ts";
import { NodeFault } from "../../../core/errors.ts";
import { scopeOfJob } from "../../../core/jobs/code-action.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { EventFeed, EventGap, Run } from "../../../core/ports/jobs.ts";
import { MINUTE_MS, type Moment, startOfPeriodMs } from "../../../core/time.ts";
import { CONNECTIONS, inParallel } from "../../parallel.ts";
import type { Algod } from "../node/algod.ts";
import { type Block, withInners } from "../node/block.ts";
import type { EventCursor } from "../types.ts";

/** Every algod keeps its last 1,000 blocks. A younger block that is missing means a lagging node, not a gap. */
const PRUNED_AFTER_ROUNDS = 900;
/** Nodes behind one load balancer differ by a round or two. */
const MAX_ROUNDS_BEHIND = 10;
/** Algorand makes a block every three seconds, so a head that stands still this long is a node that has stopped. */
const STALLED_AFTER_MS = 3 * MINUTE_MS;
/** A read starts no more blocks once it has found this many events, which bounds its memory in a flood. */
const RUNS_PER_READ = 5_000;

interface Subscriber {
  job: string;
  filter: AlgorandEventFilter;
  cursor: EventCursor;
}

interface Findings {
  runs: Run[];
  gaps: EventGap[];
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
    this.#subscribers = jobs.flatMap(({ name, event }) =>
      event
        ? { job: name, filter: event, cursor: context.state("algorand events", () => ({}), scopeOfJob(name)) }
        : [],
    );
  }

  nextAt(): Moment {
    const cursors = this.#subscribers.map(({ cursor }) => cursor);
    if (cursors.some(({ readThrough }) => readThrough === undefined)) return { timeMs: 0 };
    if (this.#everyMs !== undefined) {
      const timeMs = Math.min(...cursors.map(({ readAgainAtMs = 0 }) => readAgainAtMs));
      // The stored time may come from a config with a longer period.
      return { timeMs: timeMs > this.#context.clock.nowMs() + this.#everyMs ? 0 : timeMs };
    }
    const height = Math.min(...cursors.map(({ readThrough = 0 }) => readThrough)) + 1;
    return this.#isFarBehind(this.#algod.rounds.height) ? { timeMs: 0 } : { height };
  }

  async read(): Promise<Findings> {
    const { budget, clock } = this.#context;
    const head = await this.#readHead();
    const kept = budget.keptBy("events");
    const found: Findings = { runs: [], gaps: [] };
    const groups = Map.groupBy(this.#subscribers, ({ cursor }) => cursor.readThrough ?? head);
    let hasMoved = false;
    // The most recent go first, so that a job with a long past to read holds up no other.
    for (const [readThrough, subscribers] of [...groups].sort(([a], [b]) => b - a)) {
      try {
        let through = readThrough;
        while (through < head && found.runs.length < RUNS_PER_READ) {
          const requests = Math.max(hasMoved ? 0 : 1, budget.requestsLeft() - kept);
          if (requests === 0) break;
          through = await this.#readOn(subscribers, through, { head, requests }, found);
          for (const { cursor } of subscribers) cursor.readThrough = through;
          hasMoved = true;
        }
      } catch (error) {
        // What has been read is kept. The next read starts with the block that failed, and throws if it fails again.
        if (!hasMoved) throw error;
      }
    }
    const laterMs = this.#everyMs && startOfPeriodMs(clock.nowMs(), this.#everyMs) + this.#everyMs;
    for (const { cursor } of this.#subscribers)
      cursor.readAgainAtMs = (cursor.readThrough ?? 0) < head ? undefined : laterMs;
    return found;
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

  /** Also starts the cursor of each job that is new, or that has read another chain. */
  async #readHead(): Promise<number> {
    const { rounds } = this.#algod;
    const hasNewJob = this.#subscribers.some(({ cursor }) => cursor.readThrough === undefined);
    if (rounds.isFresh && !hasNewJob && !this.#isFarBehind(rounds.height)) return rounds.height;

    const { genesisHash } = await this.#algod.params();
    await this.#algod.learnDevMode();
    const head = rounds.height;
    const starting = this.#subscribers.filter(({ cursor }) => cursor.genesisHash !== genesisHash);
    // A cursor that started at an invented round would pass over every event until then.
    if (starting.length > 0) await this.#algod.blockTimeMs(head);
    for (const { cursor, filter } of starting) {
      const readThrough = filter.fromRound === undefined ? head : Math.min(filter.fromRound - 1, head);
      Object.assign(cursor, { genesisHash, readThrough });
    }
    if (!this.#isFarBehind(head)) return head;
    const reason = `the node is at round ${head}, far behind the events that have been read`;
    this.#algod.distrust(reason);
    throw new NodeFault(reason);
  }

  #isFarBehind(head: number): boolean {
    return this.#subscribers.some(({ cursor }) => (cursor.readThrough ?? 0) > head + MAX_ROUNDS_BEHIND);
  }

  /** Reads a few blocks, or passes over those that no node keeps. Returns the last round that is done with. */
  async #readOn(
    subscribers: Subscriber[],
    through: number,
    { head, requests }: { head: number; requests: number },
    found: Findings,
  ): Promise<number> {
    const isOld = head - through > PRUNED_AFTER_ROUNDS;
    // The first old block is asked for alone, since the rest are missing if it is.
    if (isOld && !(await this.#algod.preferNodeWith(through + 1))) {
      const lastPruned = await this.#lastPruned(through + 1, head, requests);
      const reason = `any events in rounds ${through + 1} to ${lastPruned}: no node keeps those blocks any more`;
      found.gaps.push(...subscribers.map(({ job }): EventGap => ({ job, outcome: "missed", reason })));
      return lastPruned;
    }

    const count = Math.min(head - through, requests, CONNECTIONS);
    const rounds = Array.from({ length: count }, (_, index) => through + 1 + index);
    const { results, errors } = await inParallel(rounds, async (round) =>
      eventsIn(await this.#algod.block(round), subscribers),
    );
    let last = through;
    for (let next = results.get(last + 1); next; next = results.get(last + 1)) {
      for (const run of next.runs) found.runs.push(run);
      found.gaps.push(...next.gaps);
      last += 1;
    }
    if (last === through) throw errors[0];
    return last;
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

function eventsIn({ round, timeMs, transactions }: Block, subscribers: Subscriber[]): Findings {
  const runs: Run[] = [];
  const malformed = new Map<string, string>();
  let position = 0;
  for (const outer of transactions) {
    let txId: string | undefined;
    for (const { appId, sender, logs } of withInners(outer)) {
      const listening = subscribers.filter(
        ({ filter }) => filter.apps.includes(appId) && round >= (filter.fromRound ?? 0),
      );
      for (const data of logs) {
        const key = `${round}:${position++}`;
        for (const { job, filter } of listening) {
          const event = matchEvent(filter, data);
          if (event === "malformed")
            malformed.set(
              job,
              `round ${round} has a log that starts like ${filter.type.signature} and does not decode as it`,
            );
          if (typeof event !== "object") continue;
          txId ??= outer.txId();
          // The copy lets go of the block's bytes.
          const log = { app: appId, round, txId, sender: encodeAddress(sender), data: Uint8Array.from(data) };
          runs.push({ job, key, dueMs: timeMs, trigger: { kind: "event", height: round, event, log } });
        }
      }
    }
  }
  return { runs, gaps: [...malformed].map(([job, reason]) => ({ job, outcome: "dropped", reason })) };
}
