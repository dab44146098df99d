import type { UnitOfWork } from "../ports/store.ts";
import type { NetworkSettings } from "../settings.ts";
import { type Clock, DAY_MS } from "../time.ts";

/** A failure costs a request and a share of a few rows, so this many take about a tenth of a Free day's rows. */
const FAILURES_PER_DAY = { free: 4_000, paid: 100_000 };
/** The budget saves up to this much, which is enough to try a thousand new tasks at once. */
const MAX_SAVED = { free: 1_200, paid: 30_000 };

/** How many more failures of strangers' tasks the keeper will pay for. It refills evenly through the day. */
export class RetryBudget {
  readonly #stored: { left: number; atMs: number };

  constructor(plan: NetworkSettings["plan"], unit: UnitOfWork, clock: Clock) {
    const nowMs = clock.nowMs();
    const stored = unit.state("retry budget", () => ({ left: MAX_SAVED[plan], atMs: nowMs }));
    const refill = (Math.max(0, nowMs - stored.atMs) / DAY_MS) * FAILURES_PER_DAY[plan];
    this.#stored = Object.assign(stored, {
      left: Math.min(stored.left + refill, MAX_SAVED[plan]),
      atMs: nowMs,
    });
  }

  get left(): number {
    return Math.floor(this.#stored.left);
  }

  charge(failures: number): void {
    // One more is charged for the pass itself, and for the rows that the failures share.
    if (failures > 0) this.#stored.left = Math.max(0, this.#stored.left - failures - 1);
  }
}
