import { LEASE_MS } from "../core/budget.ts";
import { LeaseLost } from "../core/errors.ts";
import type { Clock } from "../core/time.ts";
import type { SqlDriver } from "./driver.ts";

export interface Lease {
  /** Throws `LeaseLost` if the lease has expired or passed on. */
  assert(): void;
  release(): void;
}

/**
 * Hands out one lease at a time. A holder that is replaced without releasing, because it ran out of time or
 * its whole instance was, is shut out by the stored fencing number.
 */
export class LeaseManager {
  readonly #sql: SqlDriver;
  readonly #clock: Clock;
  readonly #name: string;
  #fence?: number;
  #holder?: { expiresAtMs: number };

  constructor(sql: SqlDriver, clock: Clock, name: string) {
    this.#sql = sql;
    this.#clock = clock;
    this.#name = name;
  }

  take(): Lease | undefined {
    const nowMs = this.#clock.nowMs();
    if (this.#holder && nowMs < this.#holder.expiresAtMs) return undefined;
    // After a release there is no holder to shut out, so the fencing number is used again, which saves a row.
    if (this.#holder || this.#fence !== this.#storedFence()) this.#fence = this.#raiseFence();

    const fence = this.#fence;
    const holder = { expiresAtMs: nowMs + LEASE_MS };
    this.#holder = holder;
    return {
      assert: () => {
        const held = this.#holder === holder && this.#clock.nowMs() < holder.expiresAtMs;
        if (!held || fence !== this.#storedFence()) throw new LeaseLost(`lease ${fence} has ended`);
      },
      release: () => {
        if (this.#holder === holder) this.#holder = undefined;
      },
    };
  }

  #storedFence(): number {
    return Number(this.#sql.run("SELECT fence FROM fences WHERE lease = ?", this.#name)[0]?.fence ?? 0);
  }

  #raiseFence(): number {
    const fence = this.#storedFence() + 1;
    this.#sql.run(
      "INSERT INTO fences VALUES (?, ?) ON CONFLICT DO UPDATE SET fence = excluded.fence",
      this.#name,
      fence,
    );
    return fence;
  }
}
