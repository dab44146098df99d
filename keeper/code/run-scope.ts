import { formatExactDuration } from "../core/duration.ts";
import { installAccessors, type RunGlobals, withGlobals, withKeeperGlobals } from "./globals.ts";
import { CodeError } from "./limits.ts";
import type { Output } from "./output.ts";

export type SendRequest = (request: Request) => Promise<Response>;

type Timer = ReturnType<typeof setTimeout>;
type StartTimer = (callback: () => void, ms?: number) => Timer;

/** A browser's libraries set these, and workerd refuses some of their values. */
const BROWSER_OPTIONS = ["mode", "cache", "credentials", "referrer", "referrerPolicy"];

/** What code waits on once its run has ended. A rejection would spin a retry loop, and hold up the whole isolate. */
export function forever(): Promise<never> {
  return new Promise(() => {});
}

/** The lifetime of one run: its deadline, its requests and its timers, none of which outlive it. */
export class RunScope {
  readonly #ended = new AbortController();
  readonly #failed = Promise.withResolvers<never>();
  readonly #timers = new Set<Timer>();
  /** An error for each unanswered request. Its stack says where the code is waiting. */
  readonly #waiting = new Set<Error>();

  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  /** Ends the run with an error that the code cannot catch. The promise that is returned never settles. */
  fail(error: unknown): Promise<never> {
    this.#failed.reject(error);
    return forever();
  }

  async run<Result>(
    { output, send, timeoutMs }: { output: Output; send: SendRequest; timeoutMs: number },
    work: () => Promise<Result>,
  ): Promise<Result> {
    installAccessors();
    const globals: RunGlobals = {
      console: output.console(),
      fetch: (input: string | URL | Request, init?: RequestInit) => this.#fetch(send, input, init),
      setTimeout: this.#tracked(setTimeout),
      setInterval: this.#tracked(setInterval),
    };
    this.#timers.add(setTimeout(() => this.fail(this.#timedOut(timeoutMs)), timeoutMs));
    try {
      return await Promise.race([this.#failed.promise, withGlobals(globals, work)]);
    } finally {
      // A pending timer would keep the Durable Object awake and billed.
      for (const timer of this.#timers) clearTimeout(timer);
      withGlobals(globals, () => this.#ended.abort());
    }
  }

  async #fetch(send: SendRequest, input: string | URL | Request, init: RequestInit = {}): Promise<Response> {
    if (this.signal.aborted) return forever();
    const options = Object.entries(init).filter(([name]) => !BROWSER_OPTIONS.includes(name));
    const given = init.signal ?? (input instanceof Request ? input.signal : this.signal);
    const signal = AbortSignal.any([this.signal, given]);
    const request = new Request(input, { ...Object.fromEntries(options), signal });
    const place = new Error(new URL(request.url).host);
    this.#waiting.add(place);
    try {
      return await withKeeperGlobals(() => send(request));
    } catch (error) {
      if (this.signal.aborted) return forever();
      // The runtime's own error for a failed request has no line of the code in its stack.
      if (error instanceof Error) error.stack = `${error.stack}\n${place.stack}`;
      throw error;
    } finally {
      this.#waiting.delete(place);
    }
  }

  #tracked(start: StartTimer) {
    return (callback: (...values: unknown[]) => unknown, ms?: number, ...values: unknown[]) => {
      const fire = async () => callback(...values);
      const timer = start(() => fire().catch((error) => this.fail(error)), ms);
      if (this.signal.aborted) clearTimeout(timer);
      else this.#timers.add(timer);
      return timer;
    };
  }

  #timedOut(timeoutMs: number): CodeError {
    const [oldest] = this.#waiting;
    const waiting = oldest ? `, and was waiting for ${oldest.message}` : "";
    const message = `it timed out after ${formatExactDuration(timeoutMs)}${waiting}. Make it faster, or raise timeout`;
    return new CodeError(message, { cause: oldest });
  }
}
