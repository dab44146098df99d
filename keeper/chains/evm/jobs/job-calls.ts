import { NodeFault } from "../../../core/errors.ts";
import type { JobCalls, JobCheck, JobDescription, Tick } from "../../../core/ports/chain.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import { runChecks } from "../simulation/checks.ts";
import type { Call, Reader } from "../types.ts";
import type { ListedJob } from "./catalogue.ts";
import { type Decision, decide } from "./conditions.ts";

/** Of the requests left, the share that checks leave for simulating and sending what they find. */
const SHARE_KEPT = 0.4;

export class EvmJobCalls implements JobCalls<Call> {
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

  async check(ticks: Tick[]): Promise<JobCheck<Call>[]> {
    const jobs = [...new Set(ticks.map((tick) => this.#job(tick.job)))];
    const decisions = await this.#decide(jobs.filter((job) => job.check));
    for (const { name, action } of jobs) {
      if (action.kind === "call" && !action.when) decisions.set(name, { send: action.call });
    }
    return ticks.flatMap((tick) => {
      const decision = decisions.get(tick.job);
      return decision ? [this.#answer(tick, decision)] : [];
    });
  }

  async #decide(jobs: ListedJob[]): Promise<Map<string, Decision>> {
    const decisions = new Map<string, Decision>();
    if (jobs.length === 0) return decisions;
    const checks = jobs.flatMap(({ check }) => check ?? []);
    const keptRequests = Math.floor(this.#context.budget.requestsLeft() * SHARE_KEPT);
    const outcomes = await runChecks(this.#reader, checks, keptRequests);
    for (const { name, action, check } of jobs) {
      const outcome = check && outcomes.get(check);
      if (!check || !outcome) continue;
      if (outcome instanceof NodeFault)
        decisions.set(name, { failure: { cause: "keeper", reason: outcome.message } });
      else decisions.set(name, decide(action, check, outcome));
    }
    return decisions;
  }

  #answer(tick: Tick, decision: Decision): JobCheck<Call> {
    if ("note" in decision) {
      return { ...tick, outcome: "not_needed", note: decision.note && this.#context.clean(decision.note) };
    }
    if ("failure" in decision) return { ...tick, outcome: "failed", failure: decision.failure };
    const { to, data } = decision.send;
    const { value, gasLimit } = this.#job(tick.job);
    return { ...tick, outcome: "call", call: { to, data, value, gasLimit } };
  }

  #job(name: string): ListedJob {
    const job = this.#jobs.get(name);
    if (!job) throw new Error(`There is no job named ${name}`);
    return job;
  }
}
