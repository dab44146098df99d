import type { Chain, JobCheck } from "../ports/chain.ts";
import type { ChainContext } from "../ports/context.ts";
import type { Receipt } from "../ports/sender.ts";
import type { DueTask, Prepared, Settlement, Source, TaskDetails, TaskSummary } from "../ports/source.ts";
import { backsOff, type FailedAttempt, type Occurrence, type RetryDecision } from "../ports/work.ts";
import type { JobSettings } from "../settings.ts";
import type { Stats } from "../state/stats.ts";
import { ChainClock, IDLE_AFTER_MS } from "./chain-clock.ts";
import { type Cursor, newCursor } from "./cursor.ts";
import { Job } from "./job.ts";

/** A fault on our side is retried like a job's second failure, and is not counted. */
const TRIES_FOR_A_NODE_FAULT = 2;

interface TickDetail {
  tickMs: number;
  fingerprint: string;
}

/** The operator's own jobs, on any chain. */
export class JobSource implements Source<unknown, unknown, TickDetail> {
  readonly name = "jobs";
  readonly scope = "jobs";
  readonly #chain: Chain;
  readonly #context: ChainContext;
  readonly #stats: Stats;
  readonly #chainClock: ChainClock;
  readonly #cursors: Map<string, Cursor>;
  readonly #jobs = new Map<string, Job>();

  constructor(jobs: JobSettings[], chain: Chain, context: ChainContext, stats: Stats) {
    this.#chain = chain;
    this.#context = context;
    this.#stats = stats;
    this.#chainClock = new ChainClock(chain.simulator, context);
    this.#cursors = context.memo("jobs", () => new Map<string, Cursor>());
    const records = context.records(this.scope);
    for (const settings of jobs) {
      const stored = this.#cursors.get(settings.name);
      const cursor = stored?.schedule === settings.schedule.text ? stored : newCursor(settings, this.#wallMs);
      this.#cursors.set(settings.name, cursor);
      this.#jobs.set(
        settings.name,
        new Job(settings, cursor, chain.jobCalls.describe(settings.name), records),
      );
    }
  }

  async scan(): Promise<"whole"> {
    for (const name of this.#cursors.keys()) {
      if (this.#jobs.has(name)) continue;
      this.#cursors.delete(name);
      this.#context.records(this.scope).clear(name);
    }
    // No reading of the chain's clock could be earlier than this.
    for (const job of this.#jobs.values()) this.#advance(job, this.#wallMs - IDLE_AFTER_MS, true);
    return "whole";
  }

  *dueTimes(): Iterable<DueTask> {
    for (const job of this.#jobs.values()) {
      const { openAtMs, nextMs } = job.plans();
      const moments = nextMs === undefined ? [] : this.#chainClock.chancesOf(nextMs);
      if (openAtMs !== undefined) moments.push({ timeMs: openAtMs });
      for (const at of moments) yield { task: job.name, at, pays: 0n, ranBefore: true };
    }
  }

  async prepare(names: string[]): Promise<Prepared> {
    const { nowMs, newBlocks } = await this.#chainClock.read();
    const jobs = names.flatMap((name) => this.#jobs.get(name) ?? []);
    for (const job of jobs) this.#advance(job, nowMs, newBlocks > 1);
    const ticks = jobs.flatMap((job) => job.ticksToTry().map((tickMs) => ({ job: job.name, tickMs })));
    const offer: Prepared = { work: [], failedAttempts: [] };
    if (ticks.length === 0) return offer;
    for (const check of await this.#chain.jobCalls.check(ticks)) this.#weigh(check, offer);
    return offer;
  }

  wants({ task, detail }: Occurrence<TickDetail>): boolean {
    const job = this.#jobs.get(task);
    return (
      job?.description.fingerprint === detail.fingerprint && job.mayStillRun(detail.tickMs, this.#wallMs)
    );
  }

  settle(occurrences: Occurrence<TickDetail>[], { txId, height, fee }: Receipt): Settlement {
    for (const { task, detail } of occurrences) {
      this.#jobs.get(task)?.ran(detail.tickMs, this.#wallMs);
      const tick = new Date(detail.tickMs).toISOString();
      this.#context.log("executed", { job: task, tick, [this.#chain.heightName]: height, fee, tx_id: txId });
      const text = `Job ${task} was executed for its tick of ${tick} by this keeper, ${this.#chain.address}.`;
      this.#context.announce({ kind: "executed", task, text, txId });
    }
    const landedAtMs = Math.min(this.#chain.simulator.expectedAtMs(height), this.#wallMs);
    const lateMs = Math.max(0, ...occurrences.map(({ detail }) => landedAtMs - detail.tickMs));
    return { ran: occurrences.map((occurrence) => occurrence.task), earned: 0n, lateMs, failedAttempts: [] };
  }

  async classify(failedAttempts: FailedAttempt<TickDetail>[]): Promise<RetryDecision[]> {
    return failedAttempts.flatMap(({ occurrence: { task, detail }, failure }) => {
      const job = this.#jobs.get(task);
      if (!job) return [];
      // Its once-only key is taken, or nobody can say whether it ran.
      if (failure.cause === "race") job.skip(detail.tickMs);
      const failures = (this.#context.records(this.scope).backoff(task)?.failures ?? 0) + 1;
      const tries = backsOff(failure) ? failures : TRIES_FOR_A_NODE_FAULT;
      const timeMs = job.retryAtMs(detail.tickMs, tries, this.#wallMs);
      this.#context.log(backsOff(failure) ? "execute_failed" : "deferred", {
        job: task,
        tick: new Date(detail.tickMs).toISOString(),
        failures: backsOff(failure) ? failures : undefined,
        next_attempt: new Date(timeMs).toISOString(),
        tx_id: failure.txId,
        reason: this.#context.clean(failure.reason),
      });
      return { task, failure, retryAt: { timeMs } };
    });
  }

  async reopen(name: string): Promise<void> {
    const job = this.#jobs.get(name);
    if (!job) return;
    const { nowMs, newBlocks } = await this.#chainClock.read();
    this.#advance(job, nowMs, newBlocks > 1);
    job.force(this.#wallMs);
  }

  *tasks(): Iterable<TaskSummary> {
    for (const job of this.#jobs.values()) yield job.summary(this.#wallMs);
  }

  describe(name: string): TaskDetails | undefined {
    return this.#jobs.get(name)?.details();
  }

  logFields(): { jobs: number } {
    return { jobs: this.#jobs.size };
  }

  get #wallMs(): number {
    return this.#context.clock.nowMs();
  }

  #weigh(check: JobCheck, offer: Prepared): void {
    const { tickMs } = check;
    const job = this.#jobs.get(check.job);
    if (!job) return;
    const detail = { tickMs, fingerprint: job.description.fingerprint };
    const occurrence = { task: job.name, key: String(tickMs), detail };
    if (check.outcome === "not_needed") {
      job.notNeeded(`its condition is false${check.note ? `: ${this.#context.clean(check.note)}` : ""}`);
    } else if (check.outcome === "failed") {
      job.cursor.standby = undefined;
      offer.failedAttempts.push({ occurrence, failure: check.failure });
    } else if (!job.standsBy(this.#wallMs)) {
      offer.work.push({ occurrences: [occurrence], call: check.call });
      // A watcher cannot tell whether anybody ran the tick, only whether it would have failed.
      if (!this.#chain.sender) job.skip(tickMs);
    }
  }

  #advance(job: Job, nowMs: number, hadChance: boolean): void {
    const lapse = job.advance(nowMs, hadChance);
    if (!lapse) return;
    const [first, tick] = [lapse.firstMs, lapse.lastMs].map((timeMs) => new Date(timeMs).toISOString());
    const reason = first === tick ? `the tick of ${tick}` : `the ticks from ${first} to ${tick}`;
    this.#context.log("missed", { job: job.name, first_tick: first, tick });
    this.#stats.record({ source: "jobs", tasks: [job.name], outcome: "missed", reason, fee: 0n, earned: 0n });
  }
}
