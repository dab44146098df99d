import { formatDuration } from "../duration.ts";
import type { CodeAnswer, Handlers, JobStorage } from "../ports/code.ts";
import type { ChainContext } from "../ports/context.ts";
import type { Actions, Decision, Run } from "../ports/jobs.ts";
import type { Failure } from "../ports/work.ts";
import type { CodeSettings } from "../settings.ts";
import { SECOND_MS } from "../time.ts";
import type { CodeCalls } from "./code-runner.ts";
import type { JobState } from "./state.ts";

/** The code's own runtime reports a timeout first. This margin covers a runtime that is stuck in a busy loop. */
const ANSWER_MARGIN_MS = 5 * SECOND_MS;

export interface CodeState {
  storage: JobStorage;
  /** What the code last wrote to its console. */
  output: string[];
  /** The decision whose calls are being sent. */
  decided?: { run: Run; calls: unknown[]; handlers: Handlers; storageBefore: JobStorage };
}

/** Asks one job's code what to send. The code is asked about one thing at a time, so its storage has one writer. */
export class CodeAction {
  readonly #job: string;
  readonly #settings: CodeSettings;
  readonly #jobState: JobState;
  readonly #calls: CodeCalls;
  readonly #actions: Actions;
  readonly #context: ChainContext;

  constructor(
    job: string,
    settings: CodeSettings,
    jobState: JobState,
    calls: CodeCalls,
    actions: Actions,
    context: ChainContext,
  ) {
    this.#job = job;
    this.#settings = settings;
    this.#jobState = jobState;
    this.#calls = calls;
    this.#actions = actions;
    this.#context = context;
  }

  /** The key of the run that the code is deciding, or has just decided. */
  get deciding(): string | undefined {
    const request = this.#calls.of(this.#job)?.request;
    return request?.kind === "decide" ? request.run.key : undefined;
  }

  get output(): string[] {
    return this.#state.output;
  }

  /** When a pass next has something to do for the code. It is undefined while the code is idle. */
  attentionAtMs(): number | undefined {
    const call = this.#calls.of(this.#job);
    if (!call) return this.#jobState.owedHandler && 0;
    return call.answer ? call.askedAtMs : call.askedAtMs + this.#settings.timeoutMs + ANSWER_MARGIN_MS;
  }

  /** Calls the handler that is owed, or stores its answer. Returns whether the code is free to decide a run. */
  runHandler(): boolean {
    if (!this.#jobState.owedHandler) return true;
    const { run, result } = this.#jobState.owedHandler;
    const state = this.#state;
    const call = this.#calls.of(this.#job);
    if (!call || call.request.kind === "decide") {
      this.#calls.ask(
        { job: this.#job, run, storage: state.storage, ...result },
        this.#context.clock.nowMs(),
      );
      return false;
    }
    const answer = this.#takeAnswer();
    if (!answer) return false;
    this.#jobState.owedHandler = undefined;
    if (answer.kind !== "error") state.storage = answer.storage;
    else
      this.#context.log("handler_failed", {
        job: this.#job,
        run: run.key,
        reason: this.#context.clean(answer.message),
      });
    return true;
  }

  /** Asks the code, and returns undefined until it has answered. Its storage is kept together with the decision. */
  decide(run: Run): Decision | undefined {
    const state = this.#state;
    if (this.deciding !== run.key) {
      this.#calls.ask(
        { job: this.#job, kind: "decide", run, storage: state.storage },
        this.#context.clock.nowMs(),
      );
      return undefined;
    }
    const answer = this.#takeAnswer();
    if (!answer) return undefined;
    if (answer.kind === "error") {
      return {
        run,
        kind: "failed",
        failure: { kind: "check_failed", cause: "task", reason: answer.message },
      };
    }
    if (answer.kind !== "calls" || answer.calls.length === 0) {
      state.storage = answer.storage;
      return { run, kind: "skip", note: answer.kind === "skip" ? answer.note : "its code returned no call" };
    }
    const decision = this.#actions.accept?.(run, answer.calls);
    if (!decision) throw new Error("this chain takes no calls from code");
    if (decision.kind === "failed") {
      return {
        ...decision,
        failure: { kind: "check_failed", cause: "task", reason: decision.failure.reason },
      };
    }
    // Remembering the decision costs two stored rows, so it is done only if something will need it.
    const { calls, handlers } = answer;
    const isNeeded = handlers.onSuccess || handlers.onFailure || !isSame(state.storage, answer.storage);
    state.decided = isNeeded ? { run, calls, handlers, storageBefore: state.storage } : undefined;
    state.storage = answer.storage;
    return decision;
  }

  /** Undoes the storage writes of a decision none of whose calls has landed. */
  rollBack(): void {
    const state = this.#state;
    if (state.decided) state.storage = state.decided.storageBefore;
  }

  /** Takes note of how a run ended: with the ids of its transactions, with a failure, or as skipped. */
  ended(key: string, result: { txIds: string[] } | { failure: Failure } | undefined): void {
    const state = this.#state;
    if (this.deciding === key) this.#calls.forget(this.#job);
    if (state.decided?.run.key !== key) return;
    const { run, calls, handlers } = state.decided;
    state.decided = undefined;
    if (!result) return;
    if ("txIds" in result && handlers.onSuccess)
      this.#jobState.owedHandler = { run, result: { kind: "success", ...result } };
    if ("failure" in result && handlers.onFailure)
      this.#jobState.owedHandler = { run, result: { kind: "failure", calls, ...result } };
  }

  #takeAnswer(): CodeAnswer | undefined {
    if ((this.attentionAtMs() ?? 0) > this.#context.clock.nowMs() && !this.#calls.of(this.#job)?.answer) {
      return undefined;
    }
    const message = `its code gave no answer within its timeout, ${formatDuration(this.#settings.timeoutMs)}`;
    const answer = this.#calls.of(this.#job)?.answer ?? { kind: "error", message, output: [] };
    this.#calls.forget(this.#job);
    this.#state.output = answer.output;
    return answer;
  }

  get #state(): CodeState {
    return this.#context.largeState(
      "code",
      () => ({ storage: new Map(), output: [] }),
      scopeOfJob(this.#job),
    );
  }
}

function isSame(a: JobStorage, b: JobStorage): boolean {
  return a.size === b.size && [...a].every(([key, value]) => b.get(key) === value);
}

export function scopeOfJob(name: string): string {
  return `job:${name}`;
}
