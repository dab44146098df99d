import { max, sum } from "../bigints.ts";
import type { Flight } from "../ports/sender.ts";
import type { Balance, Simulator } from "../ports/simulator.ts";
import type { UnitOfWork } from "../ports/store.ts";
import type { NetworkSettings } from "../settings.ts";
import type { Clock } from "../time.ts";
import type { Stats } from "./stats.ts";

export const SWEEP_SCOPE = "sweep";

interface Stored {
  funds?: Balance;
  readAtMs: number;
  /** The cost of work that the balance could not cover. */
  needed?: bigint;
  /** The day on which `daily_spend` last turned work away. */
  cappedOnDayMs?: number;
}

/** The keeper's balance, and what it may still spend of it. */
export class Funds {
  readonly stored: Stored;
  readonly #settings: NetworkSettings;
  readonly #unit: UnitOfWork;
  readonly #stats: Stats;
  readonly #clock: Clock;
  #isFresh = false;

  constructor(settings: NetworkSettings, unit: UnitOfWork, stats: Stats, clock: Clock) {
    this.stored = unit.memo<Stored>("purse", () => ({ readAtMs: 0 }));
    this.#settings = settings;
    this.#unit = unit;
    this.#stats = stats;
    this.#clock = clock;
  }

  get funds(): Balance | undefined {
    return this.stored.funds;
  }

  /** Asks a node at most once a pass. */
  async refresh(simulator: Simulator): Promise<void> {
    if (this.#isFresh) return;
    this.stored.funds = await simulator.funds();
    this.stored.readAtMs = this.#clock.nowMs();
    this.#isFresh = true;
    if (this.available() >= (this.stored.needed ?? 0n)) this.stored.needed = undefined;
  }

  /** For a new config, whose key or caps may differ. */
  forget(): void {
    Object.assign(this.stored, {
      funds: undefined,
      readAtMs: 0,
      needed: undefined,
      cappedOnDayMs: undefined,
    });
  }

  /** Follows our own flights between readings, which saves a request for each. */
  adjust(change: bigint): void {
    if (!this.funds || this.#isFresh) return;
    this.funds.balance = max(0n, this.funds.balance + change);
    this.funds.spendable = max(0n, this.funds.spendable + change);
  }

  /** The spendable balance, less what unmined flights may take. */
  available(): bigint {
    const unmined = this.#flights().filter((flight) => !flight.mined);
    return (this.funds?.spendable ?? 0n) - sum(unmined.map((flight) => flight.risk));
  }

  /** The spendable balance, less what every flight needs there to be accepted, after a reorg too. */
  sweepable(): bigint {
    const needs = this.#flights().map((flight) => max(flight.risk, flight.cost ?? 0n));
    return (this.funds?.spendable ?? 0n) - sum(needs);
  }

  /** What `daily_spend` has room for. Nothing, if there is no cap. */
  leftToday(): bigint | undefined {
    if (this.#settings.dailySpend === undefined) return undefined;
    const inTheAir = this.#flights().filter((flight) => flight.scope !== SWEEP_SCOPE);
    return this.#settings.dailySpend - this.#stats.today.spent - sum(inTheAir.map((flight) => flight.risk));
  }

  isLow(): boolean {
    if (!this.funds) return false;
    return this.funds.spendable < this.#settings.minBalance || this.stored.needed !== undefined;
  }

  isCapped(): boolean {
    return this.stored.cappedOnDayMs === this.#stats.today.dayMs;
  }

  #flights(): Flight[] {
    return [...this.#unit.flights.values()];
  }
}
