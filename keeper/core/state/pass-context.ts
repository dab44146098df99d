import { PASS_DEADLINE_MS, requestsKept } from "../budget.ts";
import { BudgetSpent } from "../errors.ts";
import { scopeOfJob } from "../jobs/code-action.ts";
import type { CodeCalls } from "../jobs/code-runner.ts";
import { JobSource } from "../jobs/source.ts";
import type { Chain } from "../ports/chain.ts";
import type { ChainContext, Log } from "../ports/context.ts";
import type { Flight } from "../ports/sender.ts";
import type { Source } from "../ports/source.ts";
import type { UnitOfWork } from "../ports/store.ts";
import { oneLine } from "../redact.ts";
import type { NetworkSettings } from "../settings.ts";
import { SWEEP_SCOPE, SweepSource } from "../sweep.ts";
import { type Clock, type Moment, SECOND_MS } from "../time.ts";
import { AlertTracker } from "./alert-tracker.ts";
import type { KeeperDeps } from "./deps.ts";
import { noteFault, restsUntilMs } from "./faults.ts";
import { Funds } from "./funds.ts";
import { Records } from "./records.ts";
import { RetryBudget } from "./retry-budget.ts";
import { OVERLOADED, whyStalled } from "./stall.ts";
import { Stats } from "./stats.ts";
import { type Status, statusOf } from "./status.ts";

/** A network's stored state, with its chain and sources built on it, for one pass or for reading. */
export class PassContext {
  readonly deps: KeeperDeps;
  readonly settings: NetworkSettings;
  readonly clock: Clock;
  readonly log: Log;
  readonly alignMs: number;
  readonly unit: UnitOfWork;
  readonly status: Status;
  readonly stats: Stats;
  readonly funds: Funds;
  readonly retryBudget: RetryBudget;
  readonly alerts: AlertTracker;
  readonly chain: Chain;
  readonly jobs: JobSource;
  readonly sweep?: Source;
  /** In the order that they are served. */
  readonly sources: Source[];
  readonly #records = new Map<string, Records>();
  readonly #codeCalls: CodeCalls;
  readonly #onCommit: () => void;
  readonly #deadlineMs: number;
  #requestsLeft: number;

  constructor(deps: KeeperDeps, unit: UnitOfWork, codeCalls: CodeCalls, onCommit = () => {}) {
    const { settings, clock } = deps;
    this.deps = deps;
    this.#codeCalls = codeCalls;
    this.#onCommit = onCommit;
    this.settings = settings;
    this.clock = clock;
    this.log = deps.log;
    this.alignMs = settings.alignSeconds * SECOND_MS;
    this.unit = unit;
    this.status = statusOf(unit);
    this.stats = new Stats(unit, clock);
    this.funds = new Funds(
      settings,
      unit,
      this.stats,
      clock,
      (flight) => this.countsAsSpend(flight),
      (flight) => flight.signer === this.chain.address,
    );
    this.retryBudget = new RetryBudget(settings.plan, unit, clock);
    this.alerts = new AlertTracker(deps, unit);
    this.#requestsLeft = settings.requestBudget;
    this.#deadlineMs = clock.nowMs() + PASS_DEADLINE_MS;

    const context = this.#context();
    this.chain = deps.openChain(context);
    this.jobs = new JobSource({
      jobs: deps.jobs,
      chain: this.chain,
      context,
      stats: this.stats,
      unit,
      otherSignersJobs: deps.otherSignersJobs,
      askOtherSigners: deps.askOtherSigners,
      codeCalls,
      scanEveryMs: this.alignMs,
      isKeyMissing: settings.missingSecret !== undefined,
      whyStalled: (sinceMs, chainMadeNoBlock) => this.#causeOfMiss(sinceMs, chainMadeNoBlock),
    });
    this.sweep = settings.sweep && new SweepSource(settings, settings.sweep, this.chain, context, this.funds);
    this.sources = [this.jobs, this.chain.registry, this.sweep].filter((source) => source !== undefined);
  }

  get requestsLeft(): number {
    return this.clock.nowMs() < this.#deadlineMs ? this.#requestsLeft : 0;
  }

  get flights(): Flight[] {
    return [...this.unit.flights.values()];
  }

  sourceOf(flight: Flight): Source | undefined {
    return this.sources.find((source) => source.scope === flight.scope);
  }

  /** A sweep's flight does not count, even if the sweep has left the config since it was signed. */
  countsAsSpend(flight: Flight): boolean {
    return this.sourceOf(flight)?.policy.countsAsSpend ?? flight.scope !== SWEEP_SCOPE;
  }

  /** For a new config: deletes the state of the sources and jobs that it no longer has. */
  freeUnusedState(): void {
    this.jobs.dropOrphans();
    const { registryScope } = this.status;
    this.status.registryScope = this.chain.registry?.scope;
    if (registryScope !== undefined && registryScope !== this.status.registryScope)
      this.alerts.review([], { scope: registryScope, describe: () => undefined });
    const jobScopes = [...this.deps.jobs, ...this.deps.otherSignersJobs].map(({ name }) => scopeOfJob(name));
    this.unit.keepOnly([...this.sources.map(({ scope }) => scope), ...jobScopes]);
  }

  keepFlight(flight: Flight): void {
    this.unit.flights.set(flight.id, flight);
    if (flight.scope) this.records(flight.scope).flightsChanged();
  }

  endFlight(flight: Flight): void {
    this.unit.flights.delete(flight.id);
    if (flight.scope) this.records(flight.scope).flightsChanged();
  }

  records(scope: string): Records {
    const records = this.#records.get(scope) ?? new Records(this.unit, scope);
    this.#records.set(scope, records);
    return records;
  }

  /** Heights are judged by the last head seen, so this makes no request. */
  hasReached(moment: Moment): boolean {
    if ("timeMs" in moment) return moment.timeMs <= this.clock.nowMs();
    return moment.height <= (this.chain.clock.lastHead()?.height ?? -1);
  }

  expectedAtMs(moment: Moment): number {
    return "timeMs" in moment ? moment.timeMs : this.chain.clock.expectedAtMs(moment.height);
  }

  clean(text: string): string {
    return oneLine(this.deps.redact(text));
  }

  commit(): void {
    this.status.awaitsCode = this.#codeCalls.isBusy();
    this.unit.commit((rows) => {
      this.stats.today.rowsWritten += rows;
    });
    this.#codeCalls.committed();
    this.#onCommit();
  }

  /** Also notes an overload, which `/health` then reports. */
  #causeOfMiss(sinceMs: number, chainMadeNoBlock: boolean): string | undefined {
    const { status, flights } = this;
    const nowMs = this.clock.nowMs();
    const cause = whyStalled(sinceMs, { status, flights, nowMs, chainMadeNoBlock });
    if (cause === OVERLOADED) status.overloadedAtMs = nowMs;
    return cause;
  }

  #context(): ChainContext {
    return {
      clock: this.clock,
      log: (event, fields) => {
        if (event === "node_fault") this.stats.totals.nodeFaults += 1;
        this.log(event, fields);
      },
      budget: {
        requestsLeft: () => this.requestsLeft,
        keptBy: (use) => requestsKept(use, this.requestsLeft),
        requestsFor: (use) => Math.max(0, this.requestsLeft - requestsKept(use, this.requestsLeft)),
        timeLeftMs: () => Math.max(0, this.#deadlineMs - this.clock.nowMs()),
        turnAway: (task, by, cost) => this.funds.turnAway(task, by, cost),
        affords: (amount) => amount <= (this.funds.leftToday() ?? amount),
        leftForJob: (job) => this.jobs.leftToday(job),
      },
      fetch: (url, init) => this.#fetch(url, init),
      state: (name, initial, scope) => this.unit.state(name, initial, scope),
      largeState: (name, initial, scope) => this.unit.largeState(name, initial, scope),
      blob: (scope) => this.unit.blob(scope),
      records: (scope) => this.records(scope),
      flights: () => this.flights,
      spendable: () => this.funds.balance?.spendable,
      announces: (kind) => this.deps.alerts.kinds.includes(kind),
      announce: (event) => this.alerts.event(event),
      signer: {
        failed: (fault) => noteFault(this, "signer", fault),
        isResting: () => this.clock.nowMs() < restsUntilMs(this, "signer"),
      },
      noteStall: (reason) => {
        this.status.stall = { reason, untilMs: this.clock.nowMs() };
      },
      pauseJobs: (reason) => {
        this.status.jobsPausedFor = this.clean(reason);
      },
      clean: (text) => this.clean(text),
    };
  }

  async #fetch(url: string, init?: RequestInit): Promise<Response> {
    this.unit.assertLease();
    if (this.clock.nowMs() >= this.#deadlineMs) throw new BudgetSpent("the pass has reached its deadline");
    if (this.#requestsLeft <= 0) throw new BudgetSpent("this invocation has made all its requests");
    this.#requestsLeft -= 1;
    this.stats.today.nodeRequests += 1;
    this.stats.totals.nodeRequests += 1;
    return this.deps.fetch(url, init);
  }
}
