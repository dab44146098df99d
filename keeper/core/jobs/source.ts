import { sum } from "../bigints.ts";
import type { Chain } from "../ports/chain.ts";
import type { ChainContext } from "../ports/context.ts";
import type { JobDescription } from "../ports/jobs.ts";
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
import type { UnitOfWork } from "../ports/store.ts";
import type { FailedAttempt, Occurrence, RetryDecision } from "../ports/work.ts";
import type { JobSettings } from "../settings.ts";
import { countSpentElsewhere, spentBy } from "../state/job-totals.ts";
import type { Stats } from "../state/stats.ts";
import { statusOf } from "../state/status.ts";
import { ChainTime, type Now } from "./chain-time.ts";
import { CodeAction } from "./code-action.ts";
import type { CodeCalls } from "./code-runner.ts";
import { countMoved } from "./daily-amounts.ts";
import { detailsOf, summaryOf } from "./describe.ts";
import { queueEvents } from "./events.ts";
import { advance } from "./expiry.ts";
import { type AskOtherSigners, NO_GENERATION, takeOver, takeWaitingRuns } from "./handover.ts";
import { Job } from "./job.ts";
import { dropOrphanedRuns } from "./orphans.ts";
import { RunOutcomes } from "./outcomes.ts";
import { prepareRuns } from "./prepare.ts";
import { RunLog } from "./run-log.ts";
import type { JobState, RunDetail } from "./state.ts";
import { triggersOf } from "./triggers/index.ts";
import type { OpenRun } from "./triggers/trigger.ts";

export interface JobSourceDeps {
  jobs: JobSettings[];
  otherSignersJobs: JobSettings[];
  askOtherSigners?: AskOtherSigners;
  chain: Chain;
  context: ChainContext;
  stats: Stats;
  unit: UnitOfWork;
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
  readonly #outcomes: RunOutcomes;
  readonly #states: Map<string, JobState>;
  readonly #jobs = new Map<string, Job>();
  /** Jobs that have moved to another signer. They are kept only so that their flights close their runs. */
  readonly #leaving = new Map<string, Job>();

  constructor(deps: JobSourceDeps) {
    const { chain, context } = deps;
    this.#deps = deps;
    this.#time = new ChainTime(chain, context);
    this.#log = new RunLog(context, deps.stats);
    this.#outcomes = new RunOutcomes(
      (name) => this.#jobs.get(name) ?? this.#leaving.get(name),
      chain,
      context,
      this.#log,
    );
    this.#states = context.state("jobs", () => new Map());
    for (const settings of deps.jobs) {
      const stored = this.#states.get(settings.name);
      const state = stored ?? (deps.askOtherSigners ? { generation: NO_GENERATION } : {});
      if (deps.askOtherSigners && (!stored || stored.hasLeft)) state.awaitingSinceMs = this.#wallMs;
      state.hasLeft = undefined;
      this.#states.set(settings.name, state);
      this.#jobs.set(settings.name, this.#jobOf(settings, state, chain.actions.describe(settings.name)));
    }
    for (const settings of deps.otherSignersJobs) {
      const state = this.#states.get(settings.name);
      if (!state) continue;
      state.hasLeft = true;
      // No flight matches this fingerprint, so the job's flights are cancelled rather than resent.
      this.#leaving.set(
        settings.name,
        this.#jobOf(settings, state, { target: "", call: "", fingerprint: "" }),
      );
    }
  }

  /** The jobs that are waiting to be handed over to this signer. */
  get awaited(): Job[] {
    return [...this.#jobs.values()].filter((job) => job.isAwaited);
  }

  /** Takes over each awaited job that no other signer is still busy with. Returns whether it took any. */
  async takeOver(): Promise<boolean> {
    const { askOtherSigners, unit } = this.#deps;
    const answers = (await askOtherSigners?.(this.awaited.map(({ name }) => name))) ?? [];
    if (answers.some(({ isPaused }) => isPaused)) statusOf(unit).paused = true;
    const busy = new Set(answers.flatMap((answer) => answer.busy));
    const free = this.awaited.filter(({ name }) => !busy.has(name));
    for (const { name, settings, description } of free) {
      takeOver(
        unit,
        name,
        answers.flatMap(({ copies }) => copies.get(name) ?? []),
      );
      const job = this.#jobOf(settings, this.#states.get(name) ?? {}, description);
      this.#jobs.set(name, job);
      for (const { run: key, txId, risk, amounts = [] } of job.state.unsettled ?? []) {
        // It may have landed, so it counts against the job's daily limits.
        countMoved(job.state, amounts, this.#wallMs);
        countSpentElsewhere(job.state, risk, this.#deps.stats.today.dayMs);
        const run = job.find(key);
        if (!run) continue;
        const reason = "its signer left the config while it was in flight";
        job.giveUp(run, "dropped", this.#wallMs, { kind: "dropped", cause: "race", reason, txId });
        this.#log.lost(name, "dropped", `the run ${key}: ${reason}`);
      }
      job.state.unsettled = undefined;
    }
    if (free.length > 0) this.dropOrphans();
    return free.length > 0;
  }

  /** A job can move away and back before this signer hears of either. The other may have accepted runs meanwhile. */
  async collectStrayRuns(): Promise<void> {
    const { askOtherSigners, unit } = this.#deps;
    const queued = [...this.#jobs.values()].filter(
      (job) => !job.isAwaited && job.triggers.some(({ isQueue }) => isQueue),
    );
    const names = queued.map(({ name }) => name);
    const answers = (names.length > 0 && (await askOtherSigners?.(names))) || [];
    for (const name of names)
      takeWaitingRuns(
        unit,
        name,
        answers.flatMap(({ copies }) => copies.get(name) ?? []),
        this.#wallMs,
      );
  }

  /** For a new config: records and forgets the runs of jobs and triggers that it no longer has. */
  dropOrphans(): void {
    const { context, unit } = this.#deps;
    dropOrphanedRuns(
      this.#states,
      new Map([...this.#jobs, ...this.#leaving]),
      unit.runs,
      context.records(this.scope),
      this.#log,
      this.#wallMs,
    );
  }

  /** Closes the runs that have expired. It asks no node, so misses are recorded during an outage too. */
  async scan(): Promise<"whole"> {
    for (const job of this.#jobs.values()) this.#advance(job, this.#time.earliest());
    return "whole";
  }

  /** Calls the handlers that jobs' code is owed. A job's backoff or a pause does not delay them. */
  runHandlers(): void {
    for (const job of this.#jobs.values()) if (!job.isAwaited) job.code?.runHandler();
  }

  /** Queues the events that have come, and records those that are lost. */
  async readEvents(): Promise<void> {
    const { chain, unit, context } = this.#deps;
    const gaps = await queueEvents(chain.events, this.#jobs, unit.runs, context.clock);
    for (const { job: name, outcome, reason } of gaps) {
      const job = this.#jobs.get(name);
      if (job) job.state.lost = { atMs: this.#wallMs, reason: context.clean(reason) };
      this.#log.lost(name, outcome, reason);
    }
  }

  /** What the job's own `daily_spend` has room for, beside what is spent and in flight. Undefined if it has none. */
  leftToday(name: string): bigint | undefined {
    const { unit, stats } = this.#deps;
    const job = this.#jobs.get(name);
    if (job?.settings.dailySpend === undefined) return undefined;
    const flights = [...unit.flights.values()].filter(
      ({ scope, occurrences }) => scope === this.scope && occurrences[0]?.task === name,
    );
    const spent = spentBy(unit, name, job.state, stats.today.dayMs);
    return job.settings.dailySpend - spent - sum(flights.map(({ risk }) => risk));
  }

  *dueTimes(): Iterable<DueTask> {
    const senderRoom = this.#deps.chain.sender?.room() ?? 1;
    for (const job of this.#jobs.values()) {
      if (job.isAwaited) continue;
      const leadMs = this.#leadMsOf(job);
      const { openAtMs, awaitedStampMs, next } = job.plans(senderRoom, leadMs);
      const moments =
        next && "timeMs" in next ? this.#time.chancesOf(next.timeMs, leadMs) : next ? [next] : [];
      if (awaitedStampMs !== undefined) moments.push(...this.#time.chancesOf(awaitedStampMs));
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
      skip: (job, run, note) =>
        this.#isEarly(run) ? job.awaitBlock(run) : this.#outcomes.skip(job, run, note),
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

  /** Only the job's next tick waits for a lone call that was sent for the tick before. */
  neededAtMs([occurrence]: Occurrence<RunDetail>[]): number | undefined {
    const job = occurrence && this.#jobs.get(occurrence.task);
    const [run, ...others] = job?.open() ?? [];
    const next = run?.trigger.nextAt();
    if (!job || !run || others.length > 0 || job.progress(run.key).plan) return undefined;
    return next && "timeMs" in next ? this.#time.firstLookMs(next.timeMs - this.#leadMsOf(job)) : undefined;
  }

  settle([occurrence]: Occurrence<RunDetail>[], receipt: Receipt): Settlement {
    if (!occurrence) throw new Error("a job's flight serves one run");
    return this.#outcomes.settle(occurrence, receipt);
  }

  async classify(failedAttempts: FailedAttempt<RunDetail>[]): Promise<RetryDecision[]> {
    return this.#outcomes.classify(failedAttempts, this.#isEarly);
  }

  async reopen(name: string, key?: string): Promise<void> {
    const job = this.#jobs.get(name);
    if (!job || job.isAwaited) return;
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

  #leadMsOf(job: Job): number {
    return job.mayRunEarly ? this.#time.leadMs : 0;
  }

  readonly #isEarly = (run: OpenRun): boolean => !run.trigger.isQueue && this.#time.isEarly(run.dueMs);

  #jobOf(settings: JobSettings, state: JobState, description: JobDescription): Job {
    const { chain, context, unit, codeCalls, isKeyMissing } = this.#deps;
    const records = context.records(this.scope);
    const isDisabled = settings.enabled === false;
    if (isDisabled !== (records.pausedBy(settings.name) === "config"))
      records.setPause(settings.name, "config", { isOn: isDisabled, atMs: this.#wallMs });
    const triggers = triggersOf(settings, state, unit.runs, this.#wallMs, this.#deps.chain.clock);
    const code =
      settings.code && new CodeAction(settings.name, settings.code, state, codeCalls, chain.actions, context);
    return new Job({
      settings,
      description,
      state,
      triggers,
      records,
      code,
      isKeyMissing,
    });
  }

  #advance(job: Job, now: Now): void {
    if (job.isAwaited) return;
    const { scanEveryMs, whyStalled } = this.#deps;
    const endings = advance(job, now, {
      wallMs: this.#wallMs,
      scanEveryMs,
      whyStalled: (sinceMs) => whyStalled(sinceMs, this.#time.madeNoBlockSince(sinceMs)),
    });
    for (const ending of endings) this.#log.ended(job.name, ending);
  }
}
