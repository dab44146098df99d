// Decides what each run sends: it asks the run's condition, and then builds its calls.
import type { Address } from "viem";
import { BadInput } from "../../../core/bad-input.ts";
import { NodeFault } from "../../../core/errors.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Actions, Decision, JobDescription, Run, TriggerInput } from "../../../core/ports/jobs.ts";
import type { Cause, UnsentFailure } from "../../../core/ports/work.ts";
import type { Outcome } from "../node/queries.ts";
import { type Check, runChecks } from "../simulation/checks.ts";
import type { Call, Reader, ReceiptData } from "../types.ts";
import { moduleCallFailed } from "../via/module-calls.ts";
import { mayMakeSeveralCalls, Routes } from "../via/routes.ts";
import { wrapCalls } from "../via/wrap.ts";
import type { PlannedCall } from "./action.ts";
import { allowedCalls } from "./actions/code.ts";
import { movedNothing } from "./actions/transfer.ts";
import { actionOf, type ListedJob } from "./catalogue.ts";
import { readAnswer } from "./condition.ts";

export class EvmActions implements Actions<Call> {
  readonly #jobs: Map<string, ListedJob>;
  readonly #context: ChainContext;
  readonly #reader: Reader;
  readonly #routes: Routes;

  constructor(jobs: Map<string, ListedJob>, context: ChainContext, reader: Reader) {
    this.#jobs = jobs;
    this.#context = context;
    this.#reader = reader;
    this.#routes = new Routes(reader);
  }

  describe(name: string): JobDescription {
    return this.#job(name).description;
  }

  async callers(names: string[]): Promise<Map<string, Address | UnsentFailure>> {
    const routed = names.map((name) => this.#job(name).settings).filter(({ via }) => via);
    if (routed.length > 0) await this.#routes.read(routed, this.#context.clock.nowMs());
    return new Map(
      routed.flatMap((job) => {
        const route = this.#routes.of(job);
        return route ? [[job.name, "caller" in route ? route.caller : route]] : [];
      }),
    );
  }

  async decide(runs: Run[]): Promise<Decision<Call>[]> {
    const callers = await this.callers([...new Set(runs.map(({ job }) => job))]);
    const checks = runs.map((run) => {
      const caller = callers.get(run.job);
      return typeof caller === "object"
        ? undefined
        : orBadInput(() => this.#checkFor(run.job, run.trigger, caller));
    });
    const asked = new Set(checks.filter((check): check is Check => !!check && !(check instanceof BadInput)));
    const keptRequests = this.#context.budget.keptBy("EVM checks");
    const contracts = new Set([...callers.values()].filter((caller) => typeof caller === "string"));
    const outcomes =
      asked.size > 0 ? await runChecks(this.#reader, [...asked], keptRequests, contracts) : undefined;
    return runs.flatMap((run, index): Decision<Call> | [] => {
      const [check, caller] = [checks[index], callers.get(run.job)];
      if (typeof caller === "object") return { run, kind: "failed", failure: caller };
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

  whyProxyFailed(
    safes: string[],
    { logs, from = this.#reader.heads.account }: ReceiptData,
  ): string | undefined {
    return moduleCallFailed(safes, from, logs)
      ? "it passed in simulation, and then the Safe logged that the inner call failed"
      : undefined;
  }

  whyIneffective(name: string, step: number, { logs, isPresumed }: ReceiptData): string | undefined {
    if (isPresumed) return undefined;
    const { settings } = this.#job(name);
    // The rest of a batch has run, and trying the batch again would repeat it.
    if (settings.via && mayMakeSeveralCalls(settings)) return undefined;
    const { action } = settings;
    const item = action.kind === "calls" ? action.calls[step] : action;
    const token = item && "transfer" in item ? item.transfer.token : undefined;
    return token && movedNothing(token, logs) ? "the token logged no transfer, so nothing moved" : undefined;
  }

  #checkFor(name: string, input: TriggerInput, caller?: Address): Check | undefined {
    const { action, settings } = this.#job(name);
    const check = (caller ? actionOf(settings, caller) : action).condition?.check;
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
    const { settings } = this.#job(run.job);
    const { gasLimit, errors, via } = settings;
    const route = this.#routes.of(settings);
    if (route && "reason" in route) return { run, kind: "failed", failure: route };
    const own = planned.map(({ moves: _, ...call }) => ({
      ...call,
      gasLimit: call.gasLimit ?? gasLimit,
      abi: call.abi ? [...call.abi, ...(errors ?? [])] : errors,
    }));
    const calls = via && route ? wrapCalls(own, via, route) : own;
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
