// From open runs to the calls that serve them.
import type { Actions, Decision, LimitedAmount, Run } from "../ports/jobs.ts";
import type { Prepared } from "../ports/source.ts";
import type { Occurrence, UnsentFailure } from "../ports/work.ts";
import { MINUTE_MS } from "../time.ts";
import { overDailyAmount } from "./daily-amounts.ts";
import type { Job } from "./job.ts";
import type { RunDetail } from "./state.ts";
import type { OpenRun } from "./triggers/trigger.ts";

/** Calls that have waited this long with none of them sent no longer reflect the chain, and are decided again. */
const STALE_AFTER_MS = MINUTE_MS;

/** A watcher has no flights to limit it, so it tries a queue in steps of about half this size. */
const WATCHER_ROOM = 64;

export interface Preparation {
  actions: Actions;
  /** How many more flights the sender has room for. A watcher has no sender. */
  senderRoom: number | undefined;
  wallMs(): number;
  skip(job: Job, run: OpenRun, note: string): void;
}

interface Candidate {
  job: Job;
  run: OpenRun;
}

export async function prepareRuns(jobs: Job[], preparation: Preparation): Promise<Prepared> {
  const { actions, senderRoom, wallMs } = preparation;
  const ready = jobs.filter((job) => job.code?.runHandler() ?? true);
  const candidates = takeTurns(
    ready.map((job) => job.runsToTry(wallMs(), senderRoom ?? WATCHER_ROOM).map((run) => ({ job, run }))),
  );
  for (const candidate of candidates) dropStalePlan(candidate, wallMs());

  const asked = new Map<Candidate, Run>();
  for (const candidate of candidates) {
    const { job, run } = candidate;
    if (!job.code && !job.progress(run.key).plan) asked.set(candidate, job.runOf(run));
  }
  const answers = asked.size > 0 ? await actions.decide([...asked.values()]) : [];
  const decisions = new Map(answers.map((decision) => [decision.run, decision]));
  const coded = candidates.filter(({ job, run }) => job.code && !job.progress(run.key).plan);
  const callers = await actions.callers?.(coded.map(({ job }) => job.name));

  const batch = new Batch(preparation);
  for (const candidate of candidates) {
    const { job, run } = candidate;
    const question = asked.get(candidate);
    if (question) batch.add(candidate, decisions.get(question));
    else if (job.progress(run.key).plan) batch.addPlanned(candidate);
    else if (senderRoom === undefined) preparation.skip(job, run, "a watcher runs no code");
    else batch.add(candidate, askCode(candidate, callers?.get(job.name)));
  }
  return batch.prepared;
}

function askCode({ job, run }: Candidate, caller: string | UnsentFailure | undefined): Decision | undefined {
  if (typeof caller === "object") return { run: job.runOf(run), kind: "failed", failure: caller };
  return job.code?.decide({ ...job.runOf(run), ...(caller && { caller }) });
}

/** Each job's first run, then each job's second, so that one long queue does not come before the other jobs. */
function takeTurns<Item>(lists: Item[][]): Item[] {
  const turns = lists.flatMap((list) => list.map((item, turn) => ({ item, turn })));
  return turns.sort((a, b) => a.turn - b.turn).map(({ item }) => item);
}

/** Once a call has landed, the run is never decided again. */
function dropStalePlan({ job, run }: Candidate, nowMs: number): void {
  const { plan } = job.progress(run.key);
  if (!plan || plan.txIds.length > 0) return;
  if (nowMs - plan.decidedAtMs < STALE_AFTER_MS && plan.fingerprint === job.description.fingerprint) return;
  job.code?.rollBack();
  job.update(run.key, { plan: undefined });
}

/** Collects one pass's work and failures. */
class Batch {
  readonly prepared: Prepared = { work: [], failedAttempts: [] };
  readonly #preparation: Preparation;
  readonly #offered = new Map<Job, LimitedAmount[]>();
  /** Jobs with a run of several calls in this batch. Their other runs wait until it has ended. */
  readonly #occupied = new Set<Job>();

  constructor(preparation: Preparation) {
    this.#preparation = preparation;
  }

  add(candidate: Candidate, decision: Decision | undefined): void {
    const { job, run } = candidate;
    const { skip, senderRoom, wallMs } = this.#preparation;
    if (!decision || this.#occupied.has(job)) return;
    job.state.uncheckedSinceMs = undefined;
    if (decision.kind === "skip") {
      const condition = `its condition is false${decision.note ? `: ${decision.note}` : ""}`;
      // One false check answers for a whole backlog of ticks. Code is told each tick's time, so it is asked about each.
      const answered =
        run.trigger.isQueue || job.code
          ? [run]
          : job.unsent().filter(({ trigger }) => trigger === run.trigger);
      for (const each of answered)
        skip(job, each, job.code ? `its code skipped: ${decision.note}` : condition);
      return;
    }
    if (decision.kind === "failed") {
      job.state.standby = undefined;
      this.prepared.failedAttempts.push({ occurrence: occurrenceOf(candidate), failure: decision.failure });
      return;
    }
    if (job.standsBy(run.key, wallMs())) {
      job.code?.rollBack();
      return;
    }

    const { calls, amounts } = decision;
    if (job.code || calls.length > 1) {
      const { fingerprint } = job.description;
      job.update(run.key, { plan: { calls, amounts, txIds: [], decidedAtMs: wallMs(), fingerprint } });
      this.#occupied.add(job);
    }
    this.#offer(candidate, calls[0], 0, amounts);
    // A watcher cannot tell whether anybody sent the call, only whether it would have failed.
    if (senderRoom === undefined) job.giveUp(run, "skipped", wallMs());
  }

  addPlanned(candidate: Candidate): void {
    const { job, run } = candidate;
    const { plan } = job.progress(run.key);
    if (!plan) return;
    const step = plan.txIds.length;
    if (plan.fingerprint === job.description.fingerprint) {
      this.#offer(candidate, plan.calls[step], step, step === 0 ? plan.amounts : undefined);
      return;
    }
    // The new config may not allow the remaining calls, and the calls that have landed cannot be taken back.
    const reason = `the job changed after ${step} of its ${plan.calls.length} calls`;
    const failure = { kind: "check_failed", cause: "task", reason } as const;
    this.prepared.failedAttempts.push({ occurrence: occurrenceOf(candidate, step), failure });
  }

  #offer(candidate: Candidate, call: unknown, step: number, amounts: LimitedAmount[] | undefined): void {
    const { job } = candidate;
    const occurrence = occurrenceOf(candidate, step, amounts);
    if (amounts) {
      const offered = this.#offered.get(job) ?? job.flights.flatMap(({ detail }) => detail.amounts ?? []);
      const failure = overDailyAmount(job.state, amounts, offered, this.#preparation.wallMs());
      if (failure) return void this.prepared.failedAttempts.push({ occurrence, failure });
      this.#offered.set(job, [...offered, ...amounts]);
    }
    const { caps } = job.settings;
    this.prepared.work.push({ occurrences: [occurrence], call, caps, isFailing: job.failures > 0 });
  }
}

/** Each of a run's calls has a key of its own, because each succeeds once. */
function occurrenceOf({ job, run }: Candidate, step = 0, amounts?: LimitedAmount[]): Occurrence<RunDetail> {
  const { key, dueMs } = run;
  const { fingerprint, proxies } = job.description;
  const detail = { run: key, dueMs, fingerprint, ...(amounts && { amounts }), ...(proxies && { proxies }) };
  return { task: job.name, key: step === 0 ? key : `${key}#${step}`, detail };
}
