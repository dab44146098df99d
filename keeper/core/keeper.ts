import { LeaseLost, messageOf } from "./errors.ts";
import { CodeRunner } from "./jobs/code-runner.ts";
import { type Handover, handOver } from "./jobs/handover.ts";
import { heldLog } from "./log.ts";
import { logHeartbeat } from "./pass/announce.ts";
import { finish, runPass, runSettlingPass, startAfresh } from "./pass/pass.ts";
import { type PauseResult, setPaused } from "./pass/pause.ts";
import { clearBackoff, retryNow } from "./pass/retry-now.ts";
import { type Submission, submit } from "./pass/submit.ts";
import { lookAhead } from "./pass/wake.ts";
import type { TriggerInput } from "./ports/jobs.ts";
import type { DaysQuery, DayTotals, HistoryQuery, NumberedEntry, UnitOfWork } from "./ports/store.ts";
import type { KeeperDeps } from "./state/deps.ts";
import { latestDay } from "./state/job-totals.ts";
import { PassContext } from "./state/pass-context.ts";
import { PAUSED } from "./state/stall.ts";
import { type Status, statusOf } from "./state/status.ts";
import { MINUTE_MS, SECOND_MS } from "./time.ts";
import { keeperProblems } from "./views/health.ts";
import { report } from "./views/report.ts";
import { findTask, listTasks } from "./views/tasks.ts";
import type { Report, RetryResult, TaskPage, TaskQuery, TaskView } from "./views/types.ts";

const LEASE_POLL_MS = 20;
/** When to look again after a pass that could not run or be stored. */
const LOOK_AGAIN_MS = 15 * SECOND_MS;
/** `once` gives up on sending, and then on settling, after this long. */
const ONCE_PHASE_MS = 2 * MINUTE_MS;
/** A pass also writes its lease's fencing number and its alarm, and no commit counts those two rows. */
const ROWS_AROUND_A_PASS = 2;

/** One network's keeper. Everything that changes state goes through its lease, one at a time. */
export class Keeper {
  readonly #deps: KeeperDeps;
  readonly #code: CodeRunner;
  #view?: PassContext;
  /** The status as last committed, so that asking when to wake decodes no stored state. */
  #status?: Status;
  /** Set when a run or an answer from code has come since the last pass began. The stored wake time misses those. */
  #hasNews: boolean;
  #commandsWaiting = 0;
  #ticksStopped = false;
  #hasLoggedStart = false;
  /** No pass runs before this time. It is kept in memory, because it follows a pass that could not be stored. */
  #restUntilMs = 0;

  constructor(deps: KeeperDeps) {
    this.#deps = deps;
    this.#hasNews = deps.store.hasQueuedRuns();
    this.#code = new CodeRunner(deps.runCode, () => {
      this.#hasNews = true;
      deps.wake();
    });
  }

  /** Runs a pass if one is due. Returns when to call again. */
  async tick(): Promise<number> {
    const { store, clock, log, redact } = this.#deps;
    try {
      if (this.#dueAtMs() > clock.nowMs()) return this.wakeAtMs();
      const unit = this.#ticksStopped || this.#commandsWaiting > 0 ? undefined : store.lease();
      // The lease's holder plans the next pass. This time is a fallback, in case the holder never finishes.
      if (!unit) return clock.nowMs() + LOOK_AGAIN_MS;
      this.#hasNews = false;
      await this.#work(unit, runPass);
      return this.wakeAtMs();
    } catch (error) {
      const event = error instanceof LeaseLost ? "lease_lost" : "pass_failed";
      log(event, { reason: redact(messageOf(error)) });
      this.#status = undefined;
      if (error instanceof LeaseLost) return this.wakeAtMs();
      this.#restUntilMs = clock.nowMs() + LOOK_AGAIN_MS;
      return this.#restUntilMs;
    }
  }

  wakeAtMs(): number {
    return Math.max(this.#dueAtMs(), this.#deps.clock.nowMs() + 1);
  }

  /** Makes the next pass scan at once. It also logs `started`, unless a new config has made this keeper do so already. */
  start(): Promise<void> {
    return this.#command((network) => {
      if (!this.#hasLoggedStart) network.status.configId = undefined;
      startAfresh(network);
      network.status.wakeAtMs = 0;
    });
  }

  /** Scans, sends what is due, settles it and logs a heartbeat. No tick runs afterwards. */
  async once(): Promise<{ ok: boolean }> {
    await this.drain();
    await this.start();
    await this.#repeat(async (network) => {
      await runPass(network, { waits: false });
      // The code that the pass has asked starts only now.
      network.commit();
      return (
        this.#isMidRun(network) || (lookAhead(network).hasWorkNow && network.status.fruitlessPasses === 0)
      );
    });
    await this.#repeat(async (network) => {
      await runSettlingPass(network);
      return network.flights.some((flight) => !flight.mined);
    });
    return this.#command((network) => {
      logHeartbeat(network);
      const isSettled = network.flights.every((flight) => flight.mined) && !this.#isMidRun(network);
      return { ok: isSettled && network.status.faults.size + keeperProblems(network).causes.length === 0 };
    });
  }

  /** Returns once the running pass has finished. No tick runs afterwards. */
  async drain(): Promise<void> {
    this.#ticksStopped = true;
    (await this.#awaitLease()).release();
  }

  scan(): Promise<void> {
    return this.#command((network) => {
      startAfresh(network);
      return runPass(network, { waits: false });
    });
  }

  /** Tries a task now. With a key, it tries that run of a job, even one that has failed or been missed. */
  retryNow(task: string, key?: string): Promise<RetryResult> {
    return this.#change((network) => retryNow(network, task, key));
  }

  /** Stores a webhook's or an operator's run without waiting for the lease. The host should then call `tick`. */
  submit(job: string, key: string, trigger: TriggerInput): Submission {
    const submission = submit(this.#stored(), { job, key, dueMs: this.#deps.clock.nowMs(), trigger });
    if (submission.outcome === "queued") {
      this.#hasNews = true;
      this.#view = undefined;
    }
    return submission;
  }

  /** Clears the backoff of one task, or of every task. Returns how many were backed off. */
  clearBackoff(task?: string): Promise<number> {
    return this.#change((network) => clearBackoff(network, task));
  }

  /** Nothing new is signed or resent until `resume`. Scans and settling go on. */
  pause(): Promise<void> {
    return this.#change(({ status, log }) => {
      status.paused = true;
      log("paused");
    });
  }

  resume(): Promise<void> {
    return this.#change((network) => {
      const { status, clock } = network;
      if (status.paused || status.jobsPausedFor) status.stall = { reason: PAUSED, untilMs: clock.nowMs() };
      Object.assign(status, { paused: false, jobsPausedFor: undefined });
      startAfresh(network);
      network.log("resumed");
    });
  }

  setPaused(task: string, isPaused: boolean): Promise<PauseResult> {
    return this.#change((network) => setPaused(network, task, isPaused));
  }

  /** For another signer of the network, which is taking these jobs over. It only reads. */
  handOver(jobs: string[]): Handover {
    return handOver(this.#deps.store.read(), jobs, false);
  }

  report(): Report {
    return report(this.#stored());
  }

  tasks(query: TaskQuery): TaskPage {
    return listTasks(this.#stored(), query);
  }

  task(id: string): TaskView | undefined {
    return findTask(this.#stored(), id);
  }

  history(query: HistoryQuery): NumberedEntry[] {
    return this.#deps.store.history(query);
  }

  /** Each job's totals for each day on which any job ran or failed, newest first. */
  days(query: DaysQuery): DayTotals[] {
    const latest = latestDay(this.#stored().unit);
    const unwritten = latest.jobs.size > 0 && latest.dayMs < query.beforeMs ? [latest] : [];
    return [...unwritten, ...this.#deps.store.days(query)].slice(0, query.limit);
  }

  #stored(): PassContext {
    this.#view ??= new PassContext(this.#deps, this.#deps.store.read(), this.#code.forPass());
    return this.#view;
  }

  #dueAtMs(): number {
    const { store, clock, configId, settings } = this.#deps;
    this.#status ??= statusOf(store.read());
    const status = this.#status;
    // A pass is never planned beyond the next boundary. A later time means that the clock has stepped back.
    const isCredible = status.wakeAtMs <= clock.nowMs() + settings.alignSeconds * SECOND_MS;
    const hasLostCode = status.awaitsCode && this.#code.isIdle;
    const isPlanned = status.configId === configId && isCredible && !this.#hasNews && !hasLostCode;
    return Math.max(this.#restUntilMs, isPlanned ? status.wakeAtMs : 0);
  }

  /** Whether code is still to answer, or a run that is going well has a call waiting for the one before it. */
  #isMidRun({ unit }: PassContext): boolean {
    const jobs = [...unit.state("jobs", () => new Map()).values()].filter((job) => !job.hasLeft);
    const runs = jobs
      .flatMap((job) => [...(job.runs?.values() ?? [])])
      .filter((run) => !run.failures && !run.holds);
    return !this.#code.isIdle || runs.some(({ plan }) => plan && plan.txIds.length < plan.calls.length - 1);
  }

  /** Runs passes at their planned times, for as long as each says that there is more to do. */
  async #repeat(pass: (network: PassContext) => Promise<boolean>): Promise<void> {
    const { clock } = this.#deps;
    const byMs = clock.nowMs() + ONCE_PHASE_MS;
    while (clock.nowMs() < byMs) {
      this.#hasNews = false;
      if (!(await this.#command(pass))) return;
      // An answer from a job's code can bring the next pass forward.
      do
        await clock.sleep(
          Math.min(this.wakeAtMs() - clock.nowMs(), this.#code.isIdle ? MINUTE_MS : LEASE_POLL_MS),
        );
      while (this.#dueAtMs() > clock.nowMs());
    }
  }

  /** Runs a command, and then reviews the problems and plans the next pass, since it may have changed either. */
  #change<Result>(change: (network: PassContext) => Result | Promise<Result>): Promise<Result> {
    return this.#command(async (network) => {
      const result = await change(network);
      finish(network, true);
      return result;
    });
  }

  async #command<Result>(command: (network: PassContext) => Result | Promise<Result>): Promise<Result> {
    return this.#work(await this.#awaitLease(), command);
  }

  /** Waits for the lease by polling, since a promise shared with another request can hang in workerd. */
  async #awaitLease(): Promise<UnitOfWork> {
    this.#commandsWaiting += 1;
    try {
      for (;;) {
        const unit = this.#deps.store.lease();
        if (unit) return unit;
        await this.#deps.clock.sleep(LEASE_POLL_MS);
      }
    } finally {
      this.#commandsWaiting -= 1;
    }
  }

  async #work<Result>(
    unit: UnitOfWork,
    work: (network: PassContext) => Result | Promise<Result>,
  ): Promise<Result> {
    const { clock } = this.#deps;
    const startedAtMs = clock.nowMs();
    // Log lines are held until the state is committed, so that a crash cannot leave a line that is untrue.
    const { log, release } = heldLog(this.#deps.log, clock);
    try {
      const network: PassContext = new PassContext({ ...this.#deps, log }, unit, this.#code.forPass(), () => {
        this.#view = undefined;
        this.#status = { ...network.status };
        release();
      });
      const { configId } = network.status;
      const result = await work(network);
      this.#hasLoggedStart ||= ![configId, undefined].includes(network.status.configId);
      const { today } = network.stats;
      today.passes += 1;
      today.busyMs += Math.max(0, clock.nowMs() - startedAtMs);
      today.rowsWritten += ROWS_AROUND_A_PASS;
      network.commit();
      return result;
    } finally {
      unit.release();
    }
  }
}
