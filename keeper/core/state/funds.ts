import { max, sum } from "../bigints.ts";
import type { Flight } from "../ports/sender.ts";
import type { Balance, Simulator } from "../ports/simulator.ts";
import type { UnitOfWork } from "../ports/store.ts";
import type { NetworkSettings } from "../settings.ts";
import { type Clock, MINUTE_MS } from "../time.ts";
import type { Stats } from "./stats.ts";

/** Waiting work is retried far more often than this. If it is not turned away again, it is no longer waiting. */
const SHORTFALL_LASTS_MS = 5 * MINUTE_MS;
/** Near the cap, work waits for each flight to free its share. Without this, every wait would be a new alert. */
const CAP_WARNING_LASTS_MS = 5 * MINUTE_MS;
/** Enough to tell whether any work is waiting, however many tasks a registry has. */
const MAX_TURNED_AWAY = 50;

export interface StoredFunds {
  balance?: Balance;
  readAtMs: number;
  /** Set until the next reading, when our own count of the balance may be wrong. */
  isDoubted?: boolean;
  /** By task, the work that the balance or `daily_spend` turned away and that has not been afforded since. */
  turnedAway?: Map<string, { by: "balance" | "daily_spend"; cost: bigint; atMs: number }>;
  /** When `daily_spend` last turned work away. */
  cappedAtMs?: number;
  /** The job whose own `daily_spend` that was. It is undefined for the network's. */
  cappedJob?: string;
}

/** The keeper's balance, and what it may still spend of it. */
export class Funds {
  readonly #stored: StoredFunds;
  readonly #settings: NetworkSettings;
  readonly #unit: UnitOfWork;
  readonly #stats: Stats;
  readonly #clock: Clock;
  readonly #countsAsSpend: (flight: Flight) => boolean;
  readonly #isFromOwnKey: (flight: Flight) => boolean;
  #isFresh = false;
  /** What the flights that settled in this pass took. */
  #justSpent = 0n;

  constructor(
    settings: NetworkSettings,
    unit: UnitOfWork,
    stats: Stats,
    clock: Clock,
    countsAsSpend: (flight: Flight) => boolean,
    isFromOwnKey: (flight: Flight) => boolean,
  ) {
    this.#stored = unit.state("funds", () => ({ readAtMs: 0 }));
    this.#settings = settings;
    this.#unit = unit;
    this.#stats = stats;
    this.#clock = clock;
    this.#countsAsSpend = countsAsSpend;
    this.#isFromOwnKey = isFromOwnKey;
  }

  get balance(): Balance | undefined {
    return this.#stored.balance;
  }

  get cappedJob(): string | undefined {
    return this.#stored.cappedJob;
  }

  get readAtMs(): number {
    return this.#stored.readAtMs;
  }

  get isDoubted(): boolean {
    return this.#stored.isDoubted === true;
  }

  /** Asks a node at most once a pass. */
  async refresh(simulator: Simulator): Promise<void> {
    if (this.#isFresh) return;
    this.#stored.balance = await simulator.balance();
    this.#stored.readAtMs = this.#clock.nowMs();
    this.#stored.isDoubted = undefined;
    this.#isFresh = true;
    for (const [task, { by, cost }] of this.#stored.turnedAway ?? []) {
      if (by === "balance" && cost <= this.available()) this.afforded(task);
    }
  }

  /** Makes the pass read the balance again, because our own count of it may be wrong. */
  doubt(): void {
    this.#stored.isDoubted = true;
  }

  /** For a new config, whose key or caps may differ. Only the work that its caps have no room for still waits. */
  forget(isServed: (task: string) => boolean, leftForJob: (task: string) => bigint | undefined): void {
    const turnedAway = [...(this.#stored.turnedAway ?? [])];
    Object.assign(this.#stored, {
      balance: undefined,
      readAtMs: 0,
      turnedAway: undefined,
      cappedAtMs: undefined,
    });
    for (const [task, { by, cost, atMs }] of turnedAway) {
      if (by !== "daily_spend" || atMs < this.#stats.today.dayMs || !isServed(task)) continue;
      if (cost > (leftForJob(task) ?? cost)) this.turnAway(task, by, cost, task);
      else if (cost > (this.leftToday() ?? cost)) this.turnAway(task, by, cost);
    }
  }

  /** Follows our own flights between readings, which saves a request for each. `height` is the flight's. */
  adjust(change: bigint, height?: number): void {
    this.#justSpent += max(-change, 0n);
    if (!this.balance) return;
    const readAt = this.balance.height;
    const isCounted = readAt === undefined || height === undefined ? this.#isFresh : height <= readAt;
    if (isCounted) return;
    // The last reading may count this flight already, so only a new reading may show the balance to be low.
    if (this.balance.spendable + change <= this.#settings.minBalance) this.doubt();
    else {
      this.balance.balance += change;
      this.balance.spendable += change;
    }
  }

  /** This is kept for each task, so that one task's success does not hide another's shortfall. */
  turnAway(task: string, by: "balance" | "daily_spend", cost: bigint, cappedJob?: string): void {
    this.#stored.turnedAway ??= new Map();
    const { turnedAway } = this.#stored;
    turnedAway.delete(task);
    turnedAway.set(task, { by, cost, atMs: this.#clock.nowMs() });
    if (by === "daily_spend") Object.assign(this.#stored, { cappedAtMs: this.#clock.nowMs(), cappedJob });
    const [oldest = task] = turnedAway.keys();
    if (turnedAway.size > MAX_TURNED_AWAY) turnedAway.delete(oldest);
  }

  afforded(task: string): void {
    this.#stored.turnedAway?.delete(task);
  }

  /** The spendable balance, less what unmined flights may take. An earlier key's flights take from that key. */
  available(): bigint {
    const unmined = this.#flights().filter((flight) => !flight.mined && this.#isFromOwnKey(flight));
    const spendable = this.balance?.spendable ?? 0n;
    // A flight that needs more than the whole balance has been paid for already, or cannot be mined.
    return spendable - sum(unmined.map(({ risk }) => risk).filter((risk) => risk <= spendable));
  }

  /** The spendable balance, less what every flight needs in the account to be accepted, after a reorg too. */
  sweepable(): bigint {
    const needs = this.#flights()
      .filter(this.#isFromOwnKey)
      .map((flight) => max(flight.risk, flight.cost ?? 0n));
    // A reading that has no height can be a block older than this pass's receipts, and may not count them yet.
    const uncounted = this.balance?.height === undefined ? this.#justSpent : 0n;
    return (this.balance?.spendable ?? 0n) - sum(needs) - uncounted;
  }

  /** What `daily_spend` still has room for. It is undefined if there is no cap. */
  leftToday(): bigint | undefined {
    if (this.#settings.dailySpend === undefined) return undefined;
    const inFlight = sum(
      this.#flights()
        .filter(this.#countsAsSpend)
        .map((flight) => flight.risk),
    );
    return this.#settings.dailySpend - this.#stats.today.spent - inFlight;
  }

  /** Whether work is waiting because the balance cannot cover it. */
  fallsShort(): boolean {
    return this.#turnedAwaySince("balance", this.#clock.nowMs() - SHORTFALL_LASTS_MS);
  }

  isLow(): boolean {
    if (!this.balance) return false;
    return (
      (!this.balance.isGasFree && this.balance.spendable < this.#settings.minBalance) || this.fallsShort()
    );
  }

  isCapped(): boolean {
    const { dayMs } = this.#stats.today;
    const isRecent =
      (this.#stored.cappedAtMs ?? -1) >= Math.max(dayMs, this.#clock.nowMs() - CAP_WARNING_LASTS_MS);
    return isRecent || this.#turnedAwaySince("daily_spend", dayMs);
  }

  #turnedAwaySince(limit: "balance" | "daily_spend", sinceMs: number): boolean {
    return [...(this.#stored.turnedAway?.values() ?? [])].some(
      ({ by, atMs }) => by === limit && atMs >= sinceMs,
    );
  }

  #flights(): Flight[] {
    return [...this.#unit.flights.values()];
  }
}
