import { setImmediate } from "node:timers/promises";
import { PROMPT_CRYPTO } from "./web-crypto.ts";

interface Timer {
  atMs: number;
  run?: () => void;
}

/** True time. It moves only when every promise that can settle has, so a run depends on its seed alone. */
export class Time {
  #nowMs: number;
  /** The latest first. */
  readonly #timers: Timer[] = [];

  constructor(startMs: number) {
    this.#nowMs = startMs;
  }

  readonly nowMs = () => this.#nowMs;

  readonly sleep = (ms: number) => new Promise<void>((resolve) => this.after(ms, resolve));

  after(ms: number, run: () => void): Timer {
    const timer = { atMs: this.#nowMs + Math.max(0, Math.ceil(ms)), run };
    this.#timers.splice(this.#timers.findLastIndex(({ atMs }) => atMs > timer.atMs) + 1, 0, timer);
    return timer;
  }

  cancel(timer?: Timer) {
    if (timer) timer.run = undefined;
  }

  every(ms: number, run: () => void) {
    this.after(ms, () => {
      this.every(ms, run);
      run();
    });
  }

  /** Meanwhile, `Date.now` shows the keeper's clock. */
  async runUntil(isOver: () => unknown, keepersClock: () => number) {
    const restore = this.#takeOverGlobals(keepersClock);
    try {
      while (!isOver()) {
        const { atMs, run } = this.#timers.pop();
        if (!run) continue;
        this.#nowMs = atMs;
        run();
        await setImmediate();
      }
    } finally {
      restore();
    }
  }

  /** Replaces each global that would otherwise act in real time. */
  #takeOverGlobals(keepersClock: () => number) {
    const { setTimeout, clearTimeout, Response, scheduler } = globalThis;
    const { now } = Date;
    Date.now = keepersClock;
    Object.assign(globalThis, {
      setTimeout: (run, ms) => this.after(ms, run),
      clearTimeout: (timer) => this.cancel(timer),
      Response: LightResponse,
      scheduler: { wait: this.sleep },
    });
    Object.assign(crypto.subtle, PROMPT_CRYPTO);
    return () => {
      Date.now = now;
      Object.assign(globalThis, { setTimeout, clearTimeout, Response, scheduler });
      for (const method of Object.keys(PROMPT_CRYPTO)) delete crypto.subtle[method];
    };
  }
}

/** What the stand-in for algod answers with. A real Response, with its stream, costs more than the answer. */
class LightResponse {
  constructor(body, { status = 200 } = {}) {
    Object.assign(this, { body, status });
  }
}
