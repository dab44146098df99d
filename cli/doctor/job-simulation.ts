import pLimit from "p-limit";
import { formatAmount } from "../../keeper/core/amount.ts";
import type { CodeAnswer, RunCode } from "../../keeper/core/ports/code.ts";
import type { Decision, Run, TriggerInput } from "../../keeper/core/ports/jobs.ts";
import type { Failure, Work } from "../../keeper/core/ports/work.ts";
import type { JobSettings } from "../../keeper/core/settings.ts";
import type { PassContext } from "../../keeper/core/state/pass-context.ts";
import { fixFor } from "../../keeper/core/views/fixes.ts";
import { decisionOfCode } from "../simulate/code-decision.ts";
import { type Finding, fail, ok, warn } from "./finding.ts";
import type { Probe } from "./probe.ts";

const CODE_AT_ONCE = 8;

/** Decides and simulates one run of each job, with the keeper's own code. */
export class JobSimulation {
  readonly #probe: Probe;
  readonly #runCode: RunCode | undefined;
  readonly #payloads: Map<string, unknown>;
  readonly #found = new Map<string, Finding>();
  /** For a job that calls through another contract, whom its targets see as the caller. */
  readonly #callers = new Map<string, string>();
  readonly #codeAnswers = new Map<string, CodeAnswer | undefined>();

  constructor(probe: Probe, runCode: RunCode | undefined, payloads: Map<string, unknown>) {
    this.#probe = probe;
    this.#runCode = runCode;
    this.#payloads = payloads;
  }

  /** A finding for each job, by name. It takes as many passes as the request budget calls for. */
  async run(jobs: JobSettings[]): Promise<Map<string, Finding>> {
    if (jobs.length === 0) return this.#found;
    const runs = await this.#probe.inPass((pass) => this.#sampleRuns(pass, jobs));
    // Code can outlast a pass, so it runs between two.
    await pLimit(CODE_AT_ONCE).map(runs, async ([{ name, code }, run]) => {
      if (!code) return;
      this.#codeAnswers.set(
        name,
        await this.#runCode?.({ job: name, kind: "decide", run, storage: new Map() }),
      );
    });
    for (let open = runs; open.length > 0; open = open.filter(([{ name }]) => !this.#found.has(name))) {
      const before = this.#found.size;
      await this.#probe.inPass((pass) => this.#simulate(pass, new Map(open)));
      if (this.#found.size === before) break;
    }
    for (const [name, finding] of this.#found) {
      if (this.#callers.has(name)) finding.caller = this.#callers.get(name);
    }
    return this.#found;
  }

  /** A run for each job that needs no input from its trigger. */
  async #sampleRuns({ chain }: PassContext, jobs: JobSettings[]): Promise<[JobSettings, Run][]> {
    const { height } = await chain.clock.head();
    const dueMs = Date.now();
    const callers = await chain.actions.callers?.(jobs.map(({ name }) => name));
    return jobs.flatMap((job): [JobSettings, Run][] => {
      const caller = callers?.get(job.name);
      if (typeof caller === "object") {
        this.#found.set(job.name, failed(job, "Its route", caller, "Check the job's via."));
        return [];
      }
      if (caller) this.#callers.set(job.name, caller);
      const { kind } = job.trigger;
      const trigger: TriggerInput = { kind, height, ...EMPTY_INPUTS[kind] };
      const readsInput =
        kind in EMPTY_INPUTS &&
        (job.code ||
          chain.actions.describe(job.name).checksEachRun ||
          chain.actions.misfit?.(job.name, trigger));
      if (!readsInput) return [[job, { job: job.name, key: String(dueMs), dueMs, trigger, caller }]];
      const text = `What it sends depends on the ${kind}, so it was not tried. \`edgekeeper simulate ${job.name}\` takes a sample.`;
      this.#noteOk(job, text);
      return [];
    });
  }

  async #simulate(pass: PassContext, runs: Map<JobSettings, Run>): Promise<void> {
    const { chain, settings } = pass;
    const jobs = new Map([...runs.keys()].map((job) => [job.name, job]));
    const plain = [...runs].flatMap(([job, run]) => (job.code ? [] : run));
    const decisions = [
      ...(plain.length > 0 ? await chain.actions.decide(plain) : []),
      ...[...runs].flatMap(
        ([job, run]) =>
          (job.code && decisionOfCode(chain.actions, run, this.#codeAnswers.get(job.name))) || [],
      ),
    ];
    const work: Work[] = [];
    const several = new Set<string>();
    for (const decision of decisions) {
      const { job: task, key } = decision.run;
      if (decision.kind !== "send") this.#noteUnsent(pass, jobs.get(task), decision);
      else
        work.push({
          occurrences: [{ task, key, detail: {} }],
          call: decision.calls[0],
          caps: jobs.get(task)?.caps,
        });
      if (decision.kind === "send" && decision.calls.length > 1) several.add(task);
    }
    if (work.length === 0) return;

    const { txs, failedAttempts } = await chain.simulator.simulate(work);
    for (const { occurrences, cost, payload } of txs) {
      const each = formatAmount(cost / BigInt(occurrences.length), settings.coin);
      for (const { task } of occurrences) {
        const price = several.has(task) ? `and the first call would cost up to ${each}` : `for up to ${each}`;
        this.#found.set(
          task,
          ok(`job ${task}`, `${callOf(pass, jobs.get(task))} would succeed now, ${price}.`),
        );
        this.#payloads.set(task, payload);
      }
    }
    for (const { occurrence, failure } of failedAttempts)
      this.#noteFailure(pass, jobs.get(occurrence.task), failure);
  }

  #noteUnsent(
    pass: PassContext,
    job: JobSettings | undefined,
    decision: Exclude<Decision, { kind: "send" }>,
  ): void {
    if (!job) return;
    if (decision.kind === "failed") {
      this.#found.set(
        job.name,
        failed(job, job.code ? "Its code" : "Its condition", decision.failure, this.#callerOf(pass, job)),
      );
      return;
    }
    const note = decision.note ? ` (${decision.note})` : "";
    const text = job.code
      ? `Its code ran, with empty storage, and sends nothing now${note}.`
      : `Its condition is false now${note}, so ${callOf(pass, job)} was not tried.`;
    this.#noteOk(job, text);
  }

  #noteFailure(pass: PassContext, job: JobSettings | undefined, failure: Failure): void {
    if (!job) return;
    const call = callOf(pass, job);
    if (job.skipOnRevert && failure.kind === "simulation_reverted") {
      this.#noteOk(job, `${call} reverts now, which skip_on_revert takes as not due: ${failure.reason}`);
      return;
    }
    this.#found.set(job.name, failed(job, call, failure, this.#callerOf(pass, job)));
  }

  #callerOf({ chain }: PassContext, { name }: JobSettings): string | undefined {
    return this.#callers.get(name) ?? chain.address;
  }

  #noteOk({ name }: JobSettings, text: string): void {
    this.#found.set(name, ok(`job ${name}`, text));
  }
}

const EMPTY_INPUTS: Partial<Record<TriggerInput["kind"], Partial<TriggerInput>>> = {
  event: { event: {} },
  webhook: { body: "{}" },
};

function callOf({ chain }: PassContext, job: JobSettings | undefined): string {
  if (!job || job.code) return "What its code returned";
  const { call, target } = chain.actions.describe(job.name);
  return `${call} on ${target}`;
}

function failed({ name, code }: JobSettings, what: string, failure: Failure, caller?: string): Finding {
  const fix = fixFor(failure, { name, caller, runsCode: code !== undefined });
  return failure.cause === "keeper"
    ? warn(`job ${name}`, `${what} could not go ahead: ${failure.reason}`, fix)
    : fail(`job ${name}`, `${what} fails now: ${failure.reason}`, fix);
}
