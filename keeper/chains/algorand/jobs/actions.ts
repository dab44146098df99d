import type { AlgorandJob } from "../../../config/types.ts";
import { BadInput } from "../../../core/bad-input.ts";
import type {
  Actions,
  Decision,
  JobDescription,
  LimitedAmount,
  Run,
  TriggerInput,
} from "../../../core/ports/jobs.ts";
import { inParallel } from "../../parallel.ts";
import type { AlgorandContext } from "../context.ts";
import { MAX_GROUP_SIZE } from "../transactions.ts";
import type { Body, Call } from "../types.ts";
import { askCondition, checkFailed } from "./condition.ts";

export type DescribedJob = AlgorandJob & { description: JobDescription };

/** Decides what each run of a job sends. All of a run's calls go in one group, so they succeed or fail together. */
export class AlgorandActions implements Actions<Call> {
  readonly #jobs: Map<string, DescribedJob>;
  readonly #shared: AlgorandContext;

  constructor(jobs: Map<string, DescribedJob>, shared: AlgorandContext) {
    this.#jobs = jobs;
    this.#shared = shared;
  }

  describe(job: string): JobDescription {
    return this.#job(job).description;
  }

  async decide(runs: Run[]): Promise<Decision<Call>[]> {
    let checksLeft = this.#shared.context.budget.requestsFor("Algorand checks");
    const taken = runs.filter(({ job }) => !this.#job(job).when || checksLeft-- > 0);
    const { results, errors } = await inParallel(taken, (run) => this.#decide(run));
    if (errors.length > 0 && results.size === 0) throw errors[0];
    return taken.flatMap((run) => results.get(run) ?? []);
  }

  accept(run: Run, calls: unknown[]): Decision<Call> {
    const { action } = this.#job(run.job);
    const bodies = orBadInput(() => (action.kind === "code" ? action.bodies(calls) : []));
    if (bodies instanceof BadInput) return { run, ...checkFailed("task", bodies.message) };
    if (bodies.length <= MAX_GROUP_SIZE) return send(run, bodies);
    const reason = `its calls come to ${bodies.length} transactions, and a group holds ${MAX_GROUP_SIZE}`;
    return { run, ...checkFailed("task", reason) };
  }

  misfit(job: string, trigger: TriggerInput): string | undefined {
    const filled = orBadInput(() => fill(this.#job(job), trigger));
    return filled instanceof BadInput ? filled.message : undefined;
  }

  async #decide(run: Run): Promise<Decision<Call>> {
    const job = this.#job(run.job);
    const { address } = this.#shared;
    if (address === undefined)
      return { run, kind: "skip", note: "not checked, since a watcher needs an address to check from" };
    const filled = orBadInput(() => fill(job, run.trigger));
    if (filled instanceof BadInput) return { run, ...checkFailed("task", filled.message) };
    if (job.when) {
      const { from = address, revertIsFalse } = job.when;
      const answer = await askCondition(this.#shared, { bodies: filled.condition, from, revertIsFalse });
      if (answer.kind !== "true") return { run, ...answer };
    }
    return send(run, filled.bodies, filled.amounts);
  }

  #job(name: string): DescribedJob {
    const job = this.#jobs.get(name);
    if (!job) throw new Error(`no job is named ${name}`);
    return job;
  }
}

/** The job's transactions, with the run's fields in their arguments. Throws `BadInput` if a field does not fit. */
function fill({ action, when }: AlgorandJob, trigger: TriggerInput) {
  const steps = action.kind === "steps" ? action.steps : [];
  const filled = steps.map(({ bodies, dailyAmount }) => ({ bodies: bodies(trigger), dailyAmount }));
  const amounts = filled.flatMap(({ bodies: [body], dailyAmount }, index): LimitedAmount[] =>
    dailyAmount !== undefined && body?.type === "transfer"
      ? [{ limit: `${index} ${body.asset ?? "ALGO"}`, amount: body.amount, dailyAmount }]
      : [],
  );
  return { bodies: filled.flatMap(({ bodies }) => bodies), amounts, condition: when?.bodies(trigger) ?? [] };
}

/** Two deployments that share a key agree on the lease, so the chain lets only one of them send the run. */
function send(run: Run, bodies: Body[], amounts: LimitedAmount[] = []): Decision<Call> {
  const call = { bodies, leases: [`edgekeeper job ${run.job} ${run.key}`] };
  return { run, kind: "send", calls: [call], ...(amounts.length > 0 && { amounts }) };
}

function orBadInput<Value>(read: () => Value): Value | BadInput {
  try {
    return read();
  } catch (error) {
    if (error instanceof BadInput) return error;
    throw error;
  }
}
