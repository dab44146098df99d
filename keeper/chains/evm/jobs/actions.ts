import { NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Actions, Decision, JobDescription, Run } from "../../../core/ports/jobs.ts";
import { runChecks } from "../simulation/checks.ts";
import type { Call, Reader } from "../types.ts";
import type { ListedJob } from "./catalogue.ts";
import { type Answer, decide } from "./conditions.ts";

export class EvmActions implements Actions<Call> {
  readonly #jobs: Map<string, ListedJob>;
  readonly #context: ChainContext;
  readonly #reader: Reader;

  constructor(jobs: Map<string, ListedJob>, context: ChainContext, reader: Reader) {
    this.#jobs = jobs;
    this.#context = context;
    this.#reader = reader;
  }

  describe(name: string): JobDescription {
    return this.#job(name).description;
  }

  async decide(runs: Run[]): Promise<Decision<Call>[]> {
    const jobs = [...new Set(runs.map((run) => this.#job(run.job)))];
    const decisions = await this.#ask(jobs.filter((job) => job.check));
    for (const { name, action } of jobs) {
      if (action.kind === "call" && !action.when) decisions.set(name, { send: action.call });
    }
    return runs.flatMap((run) => {
      const decision = decisions.get(run.job);
      return decision ? [this.#answer(run, decision)] : [];
    });
  }

  async #ask(jobs: ListedJob[]): Promise<Map<string, Answer>> {
    const decisions = new Map<string, Answer>();
    if (jobs.length === 0) return decisions;
    const checks = jobs.flatMap(({ check }) => check ?? []);
    const keptRequests = this.#context.budget.keptBy("EVM checks");
    const outcomes = await runChecks(this.#reader, checks, keptRequests);
    for (const { name, action, check } of jobs) {
      const outcome = check && outcomes.get(check);
      if (!check || !outcome) continue;
      if (outcome instanceof NodeFault)
        decisions.set(name, { failure: { kind: "check_failed", cause: "keeper", reason: outcome.message } });
      else decisions.set(name, decide(action, check, outcome));
    }
    return decisions;
  }

  #answer(run: Run, decision: Answer): Decision<Call> {
    if ("note" in decision) {
      return { run, kind: "skip", note: decision.note && this.#context.clean(decision.note) };
    }
    if ("failure" in decision) return { run, kind: "failed", failure: decision.failure };
    const { to, data } = decision.send;
    const { value, gasLimit } = this.#job(run.job);
    return { run, kind: "send", calls: [{ to, data, value, gasLimit }] };
  }

  #job(name: string): ListedJob {
    const job = this.#jobs.get(name);
    if (!job) throw new Error(`There is no job named ${name}`);
    return job;
  }
}
