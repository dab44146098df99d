import type { Backoff, OccurrenceInFlight, Pause, Pauses, TaskRecords } from "../ports/context.ts";
import type { UnitOfWork } from "../ports/store.ts";
import { backsOff, type RetryDecision } from "../ports/work.ts";
import type { Moment } from "../time.ts";

/** A wait that is not the task's fault, and so does not lengthen its backoff. */
export interface Hold {
  until: Moment;
  reason?: string;
}

export interface StoredRecords {
  backoffs: Map<string, Backoff>;
  holds: Map<string, Hold>;
  pauses?: Map<string, Pauses>;
}

/** What the pass knows of one source's tasks: which have failed, which wait or are paused, and which are in flight. */
export class Records implements TaskRecords {
  readonly #unit: UnitOfWork;
  readonly #scope: string;
  #loaded?: StoredRecords;
  #inFlight?: Map<string, OccurrenceInFlight[]>;

  constructor(unit: UnitOfWork, scope: string) {
    this.#unit = unit;
    this.#scope = scope;
  }

  backoff(task: string): Backoff | undefined {
    return this.#stored.backoffs.get(task);
  }

  backoffs(): Iterable<[string, Backoff]> {
    return this.#stored.backoffs;
  }

  hold(task: string): Hold | undefined {
    return this.#stored.holds.get(task);
  }

  putOnHold(task: string, hold: Hold): void {
    this.#stored.holds.set(task, hold);
  }

  apply({ task, failure, retryAt }: RetryDecision): void {
    if (!backsOff(failure)) {
      this.putOnHold(task, { until: retryAt, reason: failure.reason });
      return;
    }
    const failures = (this.backoff(task)?.failures ?? 0) + 1;
    this.#stored.backoffs.set(task, { failures, last: failure, retryAt });
  }

  clear(task: string): void {
    this.#stored.backoffs.delete(task);
    this.#stored.holds.delete(task);
  }

  liftHolds(isOver: (hold: Hold) => boolean): void {
    for (const [task, hold] of this.#stored.holds) if (isOver(hold)) this.#stored.holds.delete(task);
  }

  pausedBy(task: string): keyof Pauses | undefined {
    const pauses = this.#stored.pauses?.get(task);
    return pauses?.config?.isOn ? "config" : pauses?.operator?.isOn ? "operator" : undefined;
  }

  pauses(task: string): Pauses {
    return this.#stored.pauses?.get(task) ?? {};
  }

  setPause(task: string, by: keyof Pauses, pause: Pause): void {
    this.#stored.pauses ??= new Map();
    this.#stored.pauses.set(task, { ...this.pauses(task), [by]: pause });
  }

  forgetPauses(task: string): void {
    this.#stored.pauses?.delete(task);
  }

  inFlight(task: string): readonly OccurrenceInFlight[] {
    this.#inFlight ??= this.#indexFlights();
    return this.#inFlight.get(task) ?? [];
  }

  flightsChanged(): void {
    this.#inFlight = undefined;
  }

  get #stored(): StoredRecords {
    this.#loaded ??= this.#unit.largeState(
      "records",
      () => ({ backoffs: new Map(), holds: new Map() }),
      this.#scope,
    );
    return this.#loaded;
  }

  #indexFlights(): Map<string, OccurrenceInFlight[]> {
    const occurrences = [...this.#unit.flights.values()]
      .filter((flight) => flight.scope === this.#scope)
      .flatMap(({ occurrences, mined, signedAtMs }) =>
        occurrences.map((occurrence) => ({ ...occurrence, mined, signedAtMs })),
      );
    return Map.groupBy(occurrences, (occurrence) => occurrence.task);
  }
}
