import { messageOf } from "../errors.ts";
import type { CodeAnswer, CodeRequest, RunCode } from "../ports/code.ts";

/** One request to a job's code. It lives in memory, so after a crash the code is simply asked again. */
export interface CodeCall {
  request: CodeRequest;
  askedAtMs: number;
  answer?: CodeAnswer;
}

/** A pass's view of the running code. What the pass asks or takes has no effect until its state is committed. */
export interface CodeCalls {
  of(job: string): CodeCall | undefined;
  ask(request: CodeRequest, nowMs: number): void;
  forget(job: string): void;
  /** Whether any code will be running, or have an answer waiting, once the pass is committed. */
  isBusy(): boolean;
  committed(): void;
}

/** Runs jobs' code between passes. No pass waits for it, so code that hangs holds up nothing else. */
export class CodeRunner {
  readonly #calls = new Map<string, CodeCall>();
  readonly #runCode: RunCode;
  readonly #onAnswer: () => void;

  constructor(runCode: RunCode, onAnswer: () => void) {
    this.#runCode = runCode;
    this.#onAnswer = onAnswer;
  }

  get isIdle(): boolean {
    return this.#calls.size === 0;
  }

  forPass(): CodeCalls {
    const changes = new Map<string, CodeCall | undefined>();
    return {
      of: (job) => (changes.has(job) ? changes.get(job) : this.#calls.get(job)),
      ask: (request, askedAtMs) => changes.set(request.job, { request, askedAtMs }),
      forget: (job) => changes.set(job, undefined),
      isBusy: () =>
        [...changes.values()].some(Boolean) || [...this.#calls.keys()].some((job) => !changes.has(job)),
      committed: () => {
        for (const [job, call] of changes) {
          if (call) void this.#run(call);
          else this.#calls.delete(job);
        }
        changes.clear();
      },
    };
  }

  async #run(call: CodeCall): Promise<void> {
    this.#calls.set(call.request.job, call);
    try {
      call.answer = await this.#runCode(call.request);
    } catch (error) {
      call.answer = { kind: "error", message: `the code could not be run: ${messageOf(error)}`, output: [] };
    }
    this.#onAnswer();
  }
}
