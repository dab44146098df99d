import type { Time } from "./time.ts";

/** What has really happened, and when. The checks of alerts compare the keeper's claims with it. */
export class Facts {
  readonly #time: Time;
  readonly #lastMs = new Map<string, number>();
  readonly #ongoing = new Map<string, number>();

  constructor(time: Time) {
    this.#time = time;
  }

  mark(fact: string) {
    this.#lastMs.set(fact, this.#time.nowMs());
  }

  /** The fact holds until the returned function is called. Two periods of one fact may overlap. */
  begin(fact: string) {
    const count = (change: number) => {
      this.#ongoing.set(fact, (this.#ongoing.get(fact) ?? 0) + change);
      this.mark(fact);
    };
    count(1);
    return () => void count(-1);
  }

  holds(fact: string) {
    return this.#ongoing.get(fact) > 0;
  }

  /** Whether one of these facts held at some moment of the last `ms`. */
  within(ms: number, ...facts: string[]) {
    return facts.some((fact) => this.holds(fact) || this.#lastMs.get(fact) >= this.#time.nowMs() - ms);
  }

  ever(...facts: string[]) {
    return facts.some((fact) => this.#lastMs.has(fact));
  }
}
