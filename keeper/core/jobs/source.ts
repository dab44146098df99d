import type { Chain } from "../ports/chain.ts";
import type { ChainContext } from "../ports/context.ts";
import type { Receipt } from "../ports/sender.ts";
import type {
  DueTask,
  Prepared,
  Settlement,
  Source,
  SourcePolicy,
  TaskDetails,
  TaskSummary,
} from "../ports/source.ts";
import type { RunQueue } from "../ports/store.ts";
import { backsOff, type FailedAttempt, type Occurrence, type RetryDecision, txIdOf } from "../ports/work.ts";
import type { JobSettings } from "../settings.ts";
import type { Stats } from "../state/stats.ts";
import { ChainTime, type Now } from "./chain-time.ts";
import { CodeAction } from "./code-action.ts";
import type { CodeCalls } from "./code-runner.ts";
import { countMoved } from "./daily-amounts.ts";
import { detailsOf, summaryOf } from "./describe.ts";
import { queueEvents } from "./events.ts";
import { advance } from "./expiry.ts";
import { failRun, meansNotDue } from "./failures.ts";
import { Job } from "./job.ts";
import { dropOrphanedRuns } from "./orphans.ts";
import { prepareRuns } from "./prepare.ts";
import { RunLog, runFields, runsInWords } from "./run-log.ts";
import type { JobState, RunDetail } from "./state.ts";
import { triggersOf } from "./triggers/index.ts";
import type { OpenRun } from "./triggers/trigger.ts";

export interface JobSourceDeps {
  jobs: JobSettings[];
  chain: Chain;
  context: ChainContext;
  stats: Stats;
  queue: RunQueue;
  codeCalls: CodeCalls;
  scanEveryMs: number;
  isKeyMissing: boolean;
  /** Why the keeper as a whole could serve no job from this time on, if it could not. */
  whyStalled(sinceMs: number, chainMadeNoBlock: boolean): string | undefined;
}

/** The operator's own jobs, on any chain. */
export class JobSource implements Source<unknown, unknown, RunDetail> {
  readonly name = "jobs";
  readonly scope = "jobs";
  readonly policy: SourcePolicy = {
    untrusted: false,
    countsAsSpend: true,
    pausesOnKeyConflict: true,
    failsByOccurrence: true,
    outcome: "executed",
  };
  readonly #deps: JobSourceDeps;
  readonly #time: ChainTime;
  readonly #log: RunLog;
  readonly #states: Map<string, JobState>;
  readonly #jobs = new Map<string, Job>();

  constructor(deps: JobSourceDeps) {
    const { chain, context, queue, codeCalls } = deps;
    this.#deps = deps;
    this.#time = new ChainTime(chain.clock, context);
    this.#log = new RunLog(context, deps.stats);
    this.#states = context.state("jobs", () => new Map());
    const records = context.records(this.scope);
    for (const settings of deps.jobs) {
      const { name } = settings;
      const state = this.#states.get(name) ?? {};
      this.#states.set(name, state);
      const triggers = triggersOf(settings, state, queue, this.#wallMs);
      const code =
        settings.code && new CodeAction(name, settings.code, state, codeCalls, chain.actions, context);
      const description = chain.actions.describe(name);
      this.#jobs.set(
        name,
        new Job({ settings, description, state, triggers, records, code, isKeyMissing: deps.isKeyMissing }),
      );
    }
  }

  /** For a new config: records and forgets the runs of jobs and triggers that it no longer has. */
  dropOrphans(): void {
    const { context, queue } = this.#deps;
    dropOrphanedRuns(this.#states, this.#jobs, queue, context.records(this.scope), this.#log, this.#wallMs);
  }

  /** Closes the runs that have expired. It asks no node, so misses are recorded during an outage too. */
  async scan(): Promise<"whole"> {
    for (const job of this.#jobs.values()) this.#advance(job, this.#time.earliest());
    return "whole";
  }

  /** Calls the handlers that jobs' code is owed. A job's backoff or a pause does not delay them. */
  runHandlers(): void {
    for (const { code } of this.#jobs.values()) code?.runHandler();
  }

  /** Queues the events that have come, and records those that are lost. */
  async readEvents(): Promise<void> {
    const { chain, queue, context } = this.#deps;
    for (const { job: name, outcome, reason } of await queueEvents(
      chain.events,
      this.#jobs,
      queue,
      context.clock,
    )) {
      const job = this.#jobs.get(name);
      if (job) job.state.lost = { atMs: this.#wallMs, reason: context.clean(reason) };
      this.#log.lost(name, outcome, reason);
    }
  }

  *dueTimes(): Iterable<DueTask> {
    const senderRoom = this.#deps.chain.sender?.room() ?? 1;
    for (const job of this.#jobs.values()) {
      const { openAtMs, next } = job.plans(senderRoom);
      const moments = next && "timeMs" in next ? this.#time.chancesOf(next.timeMs) : next ? [next] : [];
      if (openAtMs !== undefined) moments.push({ timeMs: openAtMs });
      const servedAtMs = job.state.servedAtMs ?? 0;
      for (const at of moments) yield { task: job.name, at, pays: 0n, ranBefore: true, servedAtMs };
    }
  }

  async prepare(names: string[]): Promise<Prepared> {
    const { chain } = this.#deps;
    const now = await this.#time.read();
    const jobs = names.flatMap((name) => this.#jobs.get(name) ?? []);
    for (const job of jobs) this.#advance(job, now);
    return prepareRuns(jobs, {
      actions: chain.actions,
      senderRoom: chain.sender?.room(),
      wallMs: () => this.#wallMs,
      skip: (job, run, note) => this.#skip(job, run, note),
    });
  }

  wants({ task, detail }: Occurrence<RunDetail>): boolean {
    const job = this.#jobs.get(task);
    const run = job?.find(detail.run);
    return (
      run !== undefined &&
      job?.description.fingerprint === detail.fingerprint &&
      this.#wallMs <= job.expiresMs(run)
    );
  }

  settle(occurrences: Occurrence<RunDetail>[], receipt: Receipt): Settlement {
    const { chain, context } = this.#deps;
    const { txId, height, fee } = receipt;
    const [occurrence] = occurrences as [Occurrence<RunDetail>];
    const { task, detail } = occurrence;
    const reason = this.#whyIneffective(occurrence, receipt);
    if (reason) {
      const failure = { kind: "reverted", cause: "target", reason, txId } as const;
      return {
        ran: [],
        run: detail.run,
        earned: 0n,
        lateMs: 0,
        loss: failure,
        failedAttempts: [{ occurrence, failure }],
      };
    }
    const run = { key: detail.run, dueMs: detail.dueMs };
    const part = this.#callLanded(task, detail, txId);
    context.log(part ? "call_executed" : "executed", {
      job: task,
      ...runFields(run),
      [chain.heightName]: height,
      fee,
      tx_id: txId,
    });
    if (!part) {
      const which = runsInWords({ first: run, last: run }).replace(/^the/, "its");
      const text = `Job ${task} was executed for ${which} by this keeper, ${chain.address}.`;
      context.announce({ kind: "executed", task, text, txId });
    }
    const landedAtMs = receipt.timeMs ?? Math.min(chain.clock.expectedAtMs(height), this.#wallMs);
    const lateMs = Math.max(0, landedAtMs - detail.dueMs);
    return { ran: [task], run: detail.run, part, earned: 0n, lateMs, failedAttempts: [] };
  }

  async classify(failedAttempts: FailedAttempt<RunDetail>[]): Promise<RetryDecision[]> {
    const { log, clean } = this.#deps.context;
    return failedAttempts.flatMap(({ occurrence: { task, detail }, failure: reported }) => {
      const job = this.#jobs.get(task);
      if (!job) return [];
      const failure = { ...reported, reason: clean(reported.reason) };
      // A watcher has closed the run already, and only reports that the call would fail.
      const run = job.find(detail.run);
      if (run && meansNotDue(job, run, failure)) {
        job.code?.rollBack();
        this.#skip(job, run, `its call reverts, which skip_on_revert takes for not due: ${failure.reason}`);
        return [];
      }
      if (!run && job.settings.skipOnRevert && failure.kind === "simulation_reverted") return [];
      const {
        isFinal = false,
        runAtMs = this.#wallMs,
        jobAtMs = this.#wallMs,
      } = run ? failRun(job, run, failure, this.#wallMs) : {};
      log(backsOff(failure) ? "execute_failed" : "deferred", {
        job: task,
        ...runFields({ key: detail.run, dueMs: detail.dueMs }),
        failures: backsOff(failure) ? job.failures + 1 : undefined,
        next_attempt: new Date(isFinal ? jobAtMs : runAtMs).toISOString(),
        gave_up: isFinal || undefined,
        tx_id: txIdOf(failure),
        reason: failure.reason,
      });
      return { task, failure, retryAt: { timeMs: jobAtMs }, run: detail.run, isFinal };
    });
  }

  async reopen(name: string, key?: string): Promise<void> {
    const job = this.#jobs.get(name);
    if (!job) return;
    this.#advance(job, await this.#time.read());
    job.force(key, this.#wallMs);
  }

  *tasks(): Iterable<TaskSummary> {
    for (const job of this.#jobs.values())
      yield summaryOf(job, this.#wallMs, this.#deps.chain.events?.whyBehind?.(job.name));
  }

  describe(name: string): TaskDetails | undefined {
    const job = this.#jobs.get(name);
    const { heightName, events } = this.#deps.chain;
    return job && detailsOf(job, heightName, events?.whyBehind?.(name));
  }

  logFields(): { jobs: number } {
    return { jobs: this.#jobs.size };
  }

  get #wallMs(): number {
    return this.#deps.context.clock.nowMs();
  }

  #whyIneffective({ task, detail }: Occurrence<RunDetail>, { data }: Receipt): string | undefined {
    const job = this.#jobs.get(task);
    if (job?.description.fingerprint !== detail.fingerprint) return undefined;
    return this.#deps.chain.actions.whyIneffective?.(
      task,
      job.progress(detail.run).plan?.txIds.length ?? 0,
      data,
    );
  }

  /** Closes the run, or moves on to its next call. In that case it returns which call this was, in words. */
  #callLanded(name: string, detail: RunDetail, txId: string): string | undefined {
    const job = this.#jobs.get(name);
    const run = job?.find(detail.run);
    if (job) countMoved(job.state, detail.amounts ?? [], this.#wallMs);
    if (!job || !run) return undefined;
    const { plan } = job.progress(run.key);
    const txIds = [...(plan?.txIds ?? []), txId];
    if (!plan || txIds.length >= plan.calls.length) {
      job.served(run, "executed", this.#wallMs, txIds);
      return undefined;
    }
    job.state.obstacle = undefined;
    job.update(run.key, { plan: { ...plan, txIds }, restartedAtMs: this.#wallMs, retryAtMs: undefined });
    return `call ${txIds.length} of ${plan.calls.length}`;
  }

  #skip(job: Job, run: OpenRun, note: string): void {
    const cause = this.#deps.context.clean(note);
    job.served(run, "skipped", this.#wallMs);
    job.state.note = cause;
    this.#log.ended(job.name, {
      first: run,
      last: run,
      outcome: "skipped",
      isQueued: run.trigger.isQueue,
      cause,
    });
  }

  #advance(job: Job, now: Now): void {
    const { scanEveryMs, whyStalled } = this.#deps;
    const endings = advance(job, now, {
      wallMs: this.#wallMs,
      scanEveryMs,
      whyStalled: (sinceMs) => whyStalled(sinceMs, this.#time.madeNoBlockSince(sinceMs)),
    });
    for (const ending of endings) this.#log.ended(job.name, ending);
  }
}
