// Decides what each run sends: it asks the run's condition, and then builds its calls.
import { BadInput } from "../../../core/bad-input.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Actions, Decision, JobDescription, Run, TriggerInput } from "../../../core/ports/jobs.ts";
import type { Cause } from "../../../core/ports/work.ts";
import type { Outcome } from "../node/queries.ts";
import { type Check, runChecks } from "../simulation/checks.ts";
import type { Call, Reader, ReceiptData } from "../types.ts";
import type { PlannedCall } from "./action.ts";
import { allowedCalls } from "./actions/code.ts";
import { movedNothing } from "./actions/transfer.ts";
import type { ListedJob } from "./catalogue.ts";
import { readAnswer } from "./condition.ts";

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
    const checks = runs.map((run) => orBadInput(() => this.#checkFor(run.job, run.trigger)));
    const asked = new Set(checks.filter((check): check is Check => !!check && !(check instanceof BadInput)));
    const keptRequests = this.#context.budget.keptBy("EVM checks");
    const outcomes = asked.size > 0 ? await runChecks(this.#reader, [...asked], keptRequests) : undefined;
    return runs.flatMap((run, index) => {
      const check = checks[index];
      if (check instanceof BadInput) return failed(run, "task", check.message);
      if (!check) return this.#send(run, "task", () => this.#job(run.job).action.calls(run.trigger, "0x"));
      const outcome = outcomes?.get(check);
      return outcome ? this.#answer(run, check, outcome) : [];
    });
  }

  accept(run: Run, calls: unknown[]): Decision<Call> {
    const { action } = this.#job(run.job).settings;
    if (action.kind !== "code") throw new Error(`The job ${run.job} runs no code`);
    return this.#send(run, "task", () => allowedCalls(calls, action));
  }

  misfit(name: string, input: TriggerInput): string | undefined {
    const { action } = this.#job(name);
    const result = orBadInput(() => {
      this.#checkFor(name, input);
      // A condition that returns a payload supplies the call's arguments itself.
      if (!action.condition?.hasPayload) action.calls(input, "0x");
    });
    return result instanceof BadInput ? result.message : undefined;
  }

  whyIneffective(name: string, step: number, { logs }: ReceiptData): string | undefined {
    const { action } = this.#job(name).settings;
    const item = action.kind === "calls" ? action.calls[step] : action;
    const token = item && "transfer" in item ? item.transfer.token : undefined;
    return token && movedNothing(token, logs) ? "the token logged no transfer, so nothing moved" : undefined;
  }

  #checkFor(name: string, input: TriggerInput): Check | undefined {
    const check = this.#job(name).action.condition?.check;
    return typeof check === "function" ? check(input) : check;
  }

  #answer(run: Run, check: Check, outcome: Outcome | NodeFault): Decision<Call> {
    if (outcome instanceof NodeFault) return failed(run, "keeper", outcome.message);
    const { action, settings } = this.#job(run.job);
    const hasPayload = action.condition?.hasPayload ?? false;
    const answer = readAnswer({ ...action.condition, hasPayload }, check, outcome, settings.errors);
    switch (answer.kind) {
      case "true":
        return this.#send(run, hasPayload ? "target" : "task", () =>
          action.calls(run.trigger, answer.payload),
        );
      case "false":
        return { run, kind: "skip", note: answer.note && this.#context.clean(answer.note) };
      case "failed":
        return failed(run, answer.cause, answer.reason);
    }
  }

  /** `cause` says whose fault it is if the calls cannot be built. */
  #send(run: Run, cause: Cause, plan: () => PlannedCall[]): Decision<Call> {
    const planned = orBadInput(plan);
    if (planned instanceof BadInput) return failed(run, cause, planned.message);
    const { gasLimit, errors } = this.#job(run.job).settings;
    const calls = planned.map(({ moves: _, ...call }) => ({
      ...call,
      gasLimit: call.gasLimit ?? gasLimit,
      abi: call.abi ? [...call.abi, ...(errors ?? [])] : errors,
    }));
    const amounts = planned.flatMap(({ moves }, index) => (moves ? { ...moves, limit: String(index) } : []));
    return {
      run,
      kind: "send",
      calls: calls.map((call, index) =>
        index + 1 < calls.length ? { ...call, followedBy: calls.slice(index + 1) } : call,
      ),
      amounts: amounts.length > 0 ? amounts : undefined,
    };
  }

  #job(name: string): ListedJob {
    const job = this.#jobs.get(name);
    if (!job) throw new Error(`There is no job named ${name}`);
    return job;
  }
}

function failed(run: Run, cause: Cause, reason: string): Decision<Call> {
  return { run, kind: "failed", failure: { kind: "check_failed", cause, reason } };
}

function orBadInput<Value>(read: () => Value): Value | BadInput {
  try {
    return read();
  } catch (error) {
    if (error instanceof BadInput) return error;
    throw error;
  }
}
