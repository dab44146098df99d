import type { RunOutcome, TriggerInput } from "../../ports/jobs.ts";
import type { RunQueue } from "../../ports/store.ts";
import type { OpenRun, Trigger } from "./trigger.ts";

/** Events, webhooks and runs by hand. Each run is stored when it arrives, so this trigger only reads the queue. */
export class QueueTrigger implements Trigger {
  readonly isQueue = true;
  readonly #job: string;
  readonly #queue: RunQueue;

  constructor(job: string, queue: RunQueue) {
    this.#job = job;
    this.#queue = queue;
  }

  advance(): undefined {
    return undefined;
  }

  /** Grace counts from when the run was queued, so that the events of an outage are still answered after it. */
  open(): OpenRun[] {
    return this.#queue
      .waiting(this.#job)
      .map(({ key, dueMs, queuedAtMs }) => ({ trigger: this, key, dueMs, openedAtMs: queuedAtMs }));
  }

  input(key: string): TriggerInput {
    return this.#queue.input(this.#job, key);
  }

  close(key: string, outcome: RunOutcome, nowMs: number): void {
    this.#queue.end(this.#job, key, outcome, nowMs);
  }

  nextAt(): undefined {
    return undefined;
  }

  reopen(key: string | undefined, _lastMissed: string | undefined, nowMs: number): string | undefined {
    const waiting = this.#queue.waiting(this.#job).find((run) => run.key === (key ?? run.key));
    return waiting?.key ?? this.#queue.reopen(this.#job, key, nowMs);
  }
}
