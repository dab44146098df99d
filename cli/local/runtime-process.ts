import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Operation } from "../../worker/src/operation.ts";
import type { FromRuntime, Setup } from "./messages.ts";
import { fileSizeFault } from "./state-faults.ts";

const RUNTIME = new URL("./runtime.ts", import.meta.url);
const ENDED = "The Workers runtime has ended.";

// These settings save memory, and none sets a limit, so a large registry still fits. bench/run-memory.ts measures them.
const NODE_FLAGS = [
  "--optimize-for-size",
  "--max-semi-space-size=1",
  // The only WebAssembly here is the parser in `fetch`, and optimising it takes tens of megabytes.
  "--no-wasm-tier-up",
  "--no-wasm-dynamic-tiering",
];
const THRIFTY_ENV = {
  // worker/src/local.ts calls `gc`.
  MINIFLARE_WORKERD_V8_FLAGS: "--expose-gc --max-semi-space-size=4",
  // glibc would keep a pool of freed memory for each thread.
  MALLOC_ARENA_MAX: "1",
};

/** Starts `runtime.ts` as a child process, and sends it requests. */
export class RuntimeProcess {
  /** Resolves once the process and its workerd are gone, to a sentence that says so and gives any known cause. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #asked = new Map<number, PromiseWithResolvers<unknown>>();
  #nextId = 0;
  #stateDir?: string;

  constructor(onLine: (line: string) => void) {
    this.#child = fork(RUNTIME, {
      detached: true,
      execArgv: NODE_FLAGS,
      env: { ...THRIFTY_ENV, ...process.env },
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    this.#child.on("message", (message: FromRuntime) => {
      if ("line" in message) onLine(message.line);
      else this.#settle(message);
    });
    this.ended = once(this.#child, "exit").then(([, signal]) => {
      if (signal) this.#endGroup();
      for (const id of this.#asked.keys()) this.#settle({ id, error: ENDED });
      return this.#explain(ENDED);
    });
  }

  /** Resolves to workerd's own address. */
  start(setup: Setup): Promise<string> {
    this.#stateDir = setup.stateDir;
    return this.#ask({ setup }) as Promise<string>;
  }

  operate(operation: Operation): Promise<boolean> {
    return this.#ask({ operation }) as Promise<boolean>;
  }

  /** Ends workerd in whatever it is doing. */
  async end(): Promise<void> {
    if (this.#child.connected) this.#child.disconnect();
    await this.ended;
  }

  #ask(request: { setup: Setup } | { operation: Operation }): Promise<unknown> {
    const id = this.#nextId++;
    const answer = Promise.withResolvers();
    this.#asked.set(id, answer);
    this.#child.send({ id, ...request }, (error) => error && this.#settle({ id, error: error.message }));
    return answer.promise;
  }

  #settle(reply: Exclude<FromRuntime, { line: string }>): void {
    const answer = this.#asked.get(reply.id);
    this.#asked.delete(reply.id);
    if ("error" in reply) answer?.reject(new Error(this.#explain(reply.error)));
    else answer?.resolve(reply.result);
  }

  /** A request that workerd's end cuts short fails with only "fetch failed". */
  #explain(error: string): string {
    return (this.#stateDir && fileSizeFault(this.#stateDir)) ?? error;
  }

  /** A runtime that was killed has left its workerd behind, in its process group. */
  #endGroup(): void {
    try {
      process.kill(-Number(this.#child.pid), "SIGKILL");
    } catch {
      // The group is already empty.
    }
  }
}
