import type { OccurrenceInFlight, TaskRecords } from "../ports/context.ts";
import type { JobDescription, Run, RunOutcome } from "../ports/jobs.ts";
import type { Failure } from "../ports/work.ts";
import type { JobSettings } from "../settings.ts";
import type { Moment } from "../time.ts";
import type { CodeAction } from "./code-action.ts";
import type { JobState, RunDetail, RunProgress } from "./state.ts";
import type { OpenRun, Trigger } from "./triggers/trigger.ts";

/** How many of a backlog's ticks may be unmined at once. */
const MAX_CATCH_UP_FLIGHTS = 16;

export interface JobParts {
  settings: JobSettings;
  description: JobDescription;
  state: JobState;
  triggers: Trigger[];
  records: TaskRecords;
  code?: CodeAction;
  /** Whether the network only watches because its secret is not set yet. */
  isKeyMissing: boolean;
}

export interface Plans {
  openAtMs?: number;
  /** The time of a tick that was tried early in vain. */
  awaitedStampMs?: number;
  next?: Moment;
}

/** One job's open runs: when each expires, which may be tried now, and how each is closed. It makes no request. */
export class Job {
  readonly name: string;
  readonly settings: JobSettings;
  readonly description: JobDescription;
  readonly state: JobState;
  readonly triggers: Trigger[];
  readonly code?: CodeAction;
  readonly #records: TaskRecords;
  readonly #isKeyMissing: boolean;

  constructor({ settings, description, state, triggers, records, code, isKeyMissing }: JobParts) {
    this.name = settings.name;
    this.settings = settings;
    this.description = description;
    this.state = state;
    this.triggers = triggers;
    this.code = code;
    this.#records = records;
    this.#isKeyMissing = isKeyMissing;
  }

  /** Whether each run first asks if there is anything to do. A later check then stands in for an earlier one. */
  get isConditional(): boolean {
    return this.description.condition !== undefined || this.code !== undefined || this.settings.skipOnRevert;
  }

  /**
   * Whether a tick may be tried before its block, when that block cannot be stamped too early. Code is not, because it
   * runs once for each run and reads the head's own state. A job that stands by is in no hurry.
   */
  get mayRunEarly(): boolean {
    return this.code === undefined && this.settings.standbyMs === undefined;
  }

  /** Whether the job must first be handed over to this signer. */
  get isAwaited(): boolean {
    return this.state.awaitingSinceMs !== undefined;
  }

  get isPaused(): boolean {
    return this.#records.pausedBy(this.name) !== undefined;
  }

  /** When the job's last pause ended. It is 0 if there has been none, and infinite while one is on. */
  get pausedUntilMs(): number {
    if (this.isPaused) return Number.POSITIVE_INFINITY;
    return Math.max(0, ...Object.values(this.#records.pauses(this.name)).map(({ atMs }) => atMs));
  }

  get flights(): readonly (OccurrenceInFlight & { detail: RunDetail })[] {
    return this.#records.inFlight(this.name) as (OccurrenceInFlight & { detail: RunDetail })[];
  }

  get failures(): number {
    return this.#records.backoff(this.name)?.failures ?? 0;
  }

  open(): OpenRun[] {
    return this.triggers.flatMap((trigger) => trigger.open());
  }

  find(key: string): OpenRun | undefined {
    return this.open().find((run) => run.key === key);
  }

  /** The open runs that have no flight. */
  unsent(): OpenRun[] {
    const sent = new Set(this.flights.map(({ detail }) => detail.run));
    return this.open().filter(({ key }) => !sent.has(key));
  }

  runOf({ trigger, key, dueMs }: OpenRun): Run {
    return { job: this.name, key, dueMs, trigger: trigger.input(key) };
  }

  progress(key: string): Readonly<RunProgress> {
    return this.state.runs?.get(key) ?? {};
  }

  update(key: string, changes: RunProgress): void {
    this.state.runs ??= new Map();
    this.state.runs.set(key, { ...this.progress(key), ...changes });
  }

  /**
   * The last moment at which a run may be sent. This is the only rule for "too late". A run gives way to the next
   * one unless it has started, and then the next one waits for it.
   */
  expiresMs({ trigger, key, openedAtMs, replacedAtMs }: OpenRun): number {
    const { catchUp, graceMs, standbyMs = 0 } = this.settings;
    const graceEndsMs = (this.progress(key).restartedAtMs ?? openedAtMs) + graceMs + standbyMs;
    const givesWayMs = replacedAtMs === undefined || this.#hasStarted(key) ? undefined : replacedAtMs - 1;
    return Math.min(
      catchUp && !trigger.isQueue ? Number.POSITIVE_INFINITY : graceEndsMs,
      givesWayMs ?? Number.POSITIVE_INFINITY,
    );
  }

  /** The runs to try now. Runs that have not failed go first, so that failing ones cannot crowd them out. */
  runsToTry(nowMs: number, senderRoom: number): OpenRun[] {
    const retryAtMs = (run: OpenRun) => this.progress(run.key).retryAtMs ?? 0;
    const ready = this.#candidates().filter((run) => retryAtMs(run) <= nowMs);
    ready.sort((a, b) => retryAtMs(a) - retryAtMs(b));
    const [first] = ready;
    if (!first) return [];
    return ready
      .filter(({ trigger }) => trigger === first.trigger)
      .slice(0, this.#room(first.trigger, senderRoom));
  }

  /** When the job's open runs next want attention, and when its next tick comes. Ticks open `leadMs` early. */
  plans(senderRoom: number, leadMs: number): Plans {
    const codeAtMs = this.code?.attentionAtMs();
    if (codeAtMs !== undefined) return { openAtMs: codeAtMs };
    const free = this.triggers.filter((trigger) => this.#room(trigger, senderRoom) > 0);
    const next = free.flatMap((trigger) => trigger.nextAt() ?? []).at(0);
    const waiting = this.#candidates().filter((run) => free.includes(run.trigger));
    if (waiting.length === 0) {
      const awaiting = this.unsent().find((run) => free.includes(run.trigger) && this.#awaitsBlock(run));
      return awaiting ? { awaitedStampMs: awaiting.dueMs } : { next };
    }
    const { standby } = this.state;
    if (standby) return { openAtMs: standby.sinceMs + (this.settings.standbyMs ?? 0), next };
    const readyAtMs = (run: OpenRun) =>
      this.progress(run.key).retryAtMs ?? Math.min(run.dueMs, run.openedAtMs) - leadMs;
    return { openAtMs: Math.min(...waiting.map(readyAtMs)) };
  }

  /** An early attempt can only succeed. After any other result, the run waits for the block of its own time. */
  awaitBlock({ key }: OpenRun): void {
    this.update(key, { awaitsBlock: true, plan: undefined });
  }

  /** Frees the runs whose block has come. */
  noteChainTime(timeMs: number): void {
    if (!this.state.runs) return;
    for (const run of this.open()) {
      if (this.#awaitsBlock(run) && run.dueMs <= timeMs) this.update(run.key, { awaitsBlock: undefined });
    }
  }

  /** Notes that the condition is true, and says whether to leave the run to the first deployment for now. */
  standsBy(key: string, nowMs: number): boolean {
    const { standbyMs } = this.settings;
    if (standbyMs === undefined || this.progress(key).isForced) return false;
    const { standby } = this.state;
    // After a long gap between checks, the condition may have been false meanwhile.
    const sinceMs = standby && nowMs - standby.checkedAtMs <= 2 * standbyMs ? standby.sinceMs : nowMs;
    this.state.standby = { sinceMs, checkedAtMs: nowMs };
    return nowMs - sinceMs < standbyMs;
  }

  /** Closes a run that ran, or that had no need to. */
  served(run: OpenRun, outcome: "executed" | "skipped", nowMs: number, txIds?: string[]): void {
    const { state } = this;
    this.#close(run, outcome, nowMs, txIds && { txIds });
    Object.assign(state, { servedAtMs: nowMs, obstacle: undefined, standby: undefined });
    if (outcome === "executed")
      Object.assign(state, { lastRunMs: nowMs, paidFailures: undefined, note: undefined });
    if (state.missed && run.dueMs >= state.missed.dueMs) state.missed.isPast = true;
    this.#records.clear(this.name);
  }

  /** Closes a run that will not be served. */
  giveUp(run: OpenRun, outcome: Exclude<RunOutcome, "executed">, nowMs: number, failure?: Failure): void {
    this.#close(run, outcome, nowMs, failure && { failure });
  }

  /** Remembers the latest run that was missed, which an operator can retry. An older one may end after it. */
  noteMissed(missed: NonNullable<JobState["missed"]>): void {
    const { missed: known } = this.state;
    const isOlder = known !== undefined && !known.isPast && known.dueMs > missed.dueMs;
    this.state.missed = isOlder ? { ...known, atMs: missed.atMs } : missed;
  }

  /** For an operator's retry: opens the run again if need be, and frees it from its expiry, waits and standby. */
  force(key: string | undefined, nowMs: number): void {
    const { state } = this;
    const lastMissed = state.missed?.isPast ? undefined : state.missed?.key;
    state.paidFailures = undefined;
    for (const trigger of this.triggers) {
      const opened = trigger.reopen(key, lastMissed, nowMs);
      if (opened === undefined) continue;
      const { plan } = this.progress(opened);
      state.runs?.delete(opened);
      this.update(opened, { restartedAtMs: nowMs, isForced: true, retryAtMs: -1, plan });
      state.standby = undefined;
      return;
    }
  }

  #close(run: OpenRun, outcome: RunOutcome, nowMs: number, result: Parameters<CodeAction["ended"]>[1]): void {
    run.trigger.close(run.key, outcome, nowMs);
    this.state.runs?.delete(run.key);
    if (this.state.runs?.size === 0) this.state.runs = undefined;
    this.code?.ended(run.key, result);
  }

  #awaitsBlock({ key }: OpenRun): boolean {
    return this.progress(key).awaitsBlock ?? false;
  }

  #hasStarted(key: string): boolean {
    const isInFlight = this.flights.some(({ detail }) => detail.run === key);
    return isInFlight || this.progress(key).plan !== undefined || this.code?.deciding === key;
  }

  /** A run with stored calls goes alone, so that its calls are not interleaved with another run's. */
  #candidates(): OpenRun[] {
    const started = this.code?.deciding ?? [...(this.state.runs ?? [])].find(([, { plan }]) => plan)?.[0];
    const unsent = this.unsent().filter((run) => !this.#awaitsBlock(run));
    const isOpen = started !== undefined && this.find(started) !== undefined;
    return isOpen ? unsent.filter(({ key }) => key === started) : unsent;
  }

  /** How many more of this trigger's runs may be sent now. */
  #room(trigger: Trigger, senderRoom: number): number {
    // A watcher would use a queued run up, and no later run does its work. So the run waits for the key.
    if (trigger.isQueue && this.#isKeyMissing) return 0;
    const { flights, description } = this;
    const unmined = flights.filter((flight) => !flight.mined).length;
    // A check waits until the last call is final. Before that, it could be true again after a reorg.
    const sharesItsCheck = this.isConditional && !(trigger.isQueue && this.#checksEachRun(description));
    if (sharesItsCheck) return 1 - flights.length;
    // One job takes at most half of the sender's places, so that a flood of its runs starves no other job.
    const share = Math.max(1, Math.floor((senderRoom + unmined) / 2));
    if (trigger.isQueue) return share - unmined;
    // Without this limit, the ticks of a halted chain would all land, and be paid for, in its next block.
    if (!this.settings.catchUp || this.failures > 0) return 1 - unmined;
    return Math.min(MAX_CATCH_UP_FLIGHTS, share) - unmined;
  }

  #checksEachRun({ condition, checksEachRun = false }: JobDescription): boolean {
    return this.code === undefined && (condition === undefined || checksEachRun);
  }
}
