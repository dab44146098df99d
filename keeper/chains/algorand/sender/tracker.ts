import { sum } from "../../../core/bigints.ts";
import type { ChainContext } from "../../../core/ports/context.ts";
import type { Flight, TxUpdate } from "../../../core/ports/sender.ts";
import type { SentFailure } from "../../../core/ports/work.ts";
import { exponentialBackoff, HOUR_MS, MINUTE_MS, SECOND_MS } from "../../../core/time.ts";
import { inParallel } from "../../parallel.ts";
import { classifyPoolError } from "../failures.ts";
import type { Algod } from "../node/algod.ts";
import type { Effects, ReceiptData, Signed } from "../types.ts";

/** The block after the head was proposed when the head was made, so what is sent now misses it. */
const ROUNDS_TO_LAND = 2;
/** A node that still holds a flight this long after it should have landed may not be passing it on. */
const ROUNDS_TO_SUSPECT = 3;
/** For more flights than this, a block's list of ids is cheaper than asking after each. */
const MAX_ASKED_SINGLY = 3;
const BLOCKS_PER_PASS = 12;
/** Each logs about 800 bytes, and Cloudflare keeps 256 KB of an invocation's log. */
const OCCURRENCES_PER_PASS = 256;
const SOONEST_LOOK_MS = 250;
const LATEST_LOOK_MS = 15 * SECOND_MS;
/** Nodes keep about a thousand blocks. After this, none can say what became of a flight. */
const UNKNOWABLE_AFTER_MS = HOUR_MS;
/** A chain that is still short of a flight's first round after this long is not merely seen through a stale node. */
const FALSE_ROUND_AFTER_MS = 5 * MINUTE_MS;

type AlgorandFlight = Flight<Signed>;
type Update = TxUpdate<Signed, ReceiptData>;

export interface TrackingState {
  lookAtMs: number;
  looks: number;
  /** The head when it was last looked for. */
  lookedAtRound: number;
  /** No block up to here holds it. */
  absentThrough: number;
  refusal?: SentFailure;
}

/** Finds what became of flights. What it learns on the way is kept in a memo, which costs no row of its own. */
export class Tracker {
  readonly #algod: Algod;
  readonly #context: ChainContext;
  readonly #states: Map<string, TrackingState>;
  readonly #blocks = new Map<number, Promise<string[] | undefined>>();

  constructor(algod: Algod, context: ChainContext) {
    this.#algod = algod;
    this.#context = context;
    this.#states = context.state("algorand tracking", () => new Map<string, TrackingState>());
  }

  lookAtMs(flight: AlgorandFlight): number {
    const { lookAtMs, lookedAtRound } = this.#tracking(flight);
    return this.#algod.rounds.height >= lookedAtRound + ROUNDS_TO_LAND ? 0 : lookAtMs;
  }

  noteUnclearSend(flight: AlgorandFlight): Update[] {
    const tracking = this.#tracking(flight);
    tracking.lookAtMs =
      this.#context.clock.nowMs() + exponentialBackoff(SOONEST_LOOK_MS, tracking.looks + 1, LATEST_LOOK_MS);
    return [];
  }

  /**
   * One node's refusal does not bind the others. Where a second run would do harm, the flight lives on until it
   * expires, unless its own lease shows that the work is done.
   */
  noteRefusal(flight: AlgorandFlight, why: Pick<SentFailure, "cause" | "reason">): Update[] {
    const refusal: SentFailure = { kind: "refused", ...why, txId: flight.id };
    if (flight.signed.isRepeatSafe || refusal.cause === "race") return [this.#failed(flight, refusal)];
    this.#tracking(flight).refusal = refusal;
    return [];
  }

  async track(flights: AlgorandFlight[], wanted: (flight: Flight) => boolean): Promise<Update[]> {
    const { clock, budget } = this.#context;
    let occurrencesLeft = OCCURRENCES_PER_PASS;
    const due = flights.filter((flight) => {
      if (occurrencesLeft <= 0 || this.lookAtMs(flight) > clock.nowMs()) return false;
      occurrencesLeft -= flight.occurrences.length;
      return true;
    });
    const updates = due.length > MAX_ASKED_SINGLY ? await this.#searchBlocks(due) : [];
    const ended = new Set(updates.map((item) => item.flight));
    const open = due.filter((flight) => !ended.has(flight));

    const asked = open
      .filter((flight) => !this.#isEarly(flight, due))
      .slice(0, budget.requestsFor("Algorand lookups"));
    const { results, errors } = await inParallel(asked, (flight) => this.#ask(flight, wanted(flight)));
    if (errors.length > 0 && updates.length + results.size === 0) throw errors[0];
    updates.push(...[...results.values()].flat());
    for (const flight of open) {
      if (this.#states.has(flight.id) && (results.has(flight) || this.#isEarly(flight, due)))
        this.#lookLater(flight);
    }
    return updates;
  }

  /** In a burst, the blocks have just shown that it has not had its round yet. */
  #isEarly({ id, signed }: AlgorandFlight, due: AlgorandFlight[]): boolean {
    const tracking = this.#states.get(id);
    const isOnTime = this.#algod.rounds.height < signed.firstValid + ROUNDS_TO_LAND;
    return due.length > MAX_ASKED_SINGLY && isOnTime && tracking?.looks === 0;
  }

  async #ask(flight: AlgorandFlight, isWanted: boolean): Promise<Update[]> {
    const { firstValid, lastValid } = flight.signed;
    const pending = await this.#algod.pending(flight.id);
    if (pending?.round) return [this.#confirmed(flight, pending.round, pending.effects)];
    const dropped = pending?.poolError ? this.noteRefusal(flight, classifyPoolError(pending.poolError)) : [];
    if (dropped.length > 0) return dropped;

    await this.#algod.params();
    const { height } = this.#algod.rounds;
    if (height >= lastValid) return this.#settleExpired(flight);
    const ageMs = this.#context.clock.nowMs() - flight.signedAtMs;
    if (height < firstValid && ageMs > (isWanted ? UNKNOWABLE_AFTER_MS : FALSE_ROUND_AFTER_MS)) {
      // It may never expire. Whoever has its bytes could land it one day, so it is not tried again.
      return [
        this.#failed(flight, {
          kind: "dropped",
          txId: flight.id,
          cause: "race",
          reason: `the chain has not reached its round, ${firstValid}`,
        }),
      ];
    }
    const isInPool = pending !== undefined && !pending.poolError;
    if (isInPool && height < firstValid + ROUNDS_TO_LAND + ROUNDS_TO_SUSPECT) return [];
    this.#algod.distrust("a transaction has not landed");
    return isWanted ? [{ status: "pending", flight, resend: true }] : [];
  }

  /** A node behind a load balancer may simply not know of it, so only the blocks prove that it never landed. */
  async #settleExpired(flight: AlgorandFlight): Promise<Update[]> {
    const expired: SentFailure = {
      kind: "expired",
      cause: "keeper",
      reason: "it expired before it landed",
      txId: flight.id,
    };
    const { refusal = expired } = this.#tracking(flight);
    const found = await this.#searchBlocks([flight]);
    if (found.length > 0) return found;
    const { lastValid, isRepeatSafe } = flight.signed;
    if (isRepeatSafe || this.#tracking(flight).absentThrough >= lastValid)
      return [this.#failed(flight, refusal)];
    if (this.#context.clock.nowMs() - flight.signedAtMs < UNKNOWABLE_AFTER_MS) return [];
    // It may have run, so it is not tried again.
    return [
      this.#failed(flight, {
        kind: "dropped",
        txId: flight.id,
        cause: "race",
        reason: "no node can say whether it landed",
      }),
    ];
  }

  async #searchBlocks(flights: AlgorandFlight[]): Promise<Update[]> {
    await this.#algod.params();
    const first = Math.min(...flights.map((flight) => this.#tracking(flight).absentThrough)) + 1;
    const last = Math.min(
      this.#algod.rounds.height,
      Math.max(...flights.map(({ signed }) => signed.lastValid)),
    );
    const count = Math.min(last - first + 1, BLOCKS_PER_PASS);
    const rounds = Array.from({ length: count }, (_, index) => first + index);
    const { results } = await inParallel(rounds, (round) => this.#txIds(round));

    return flights.flatMap((flight) => {
      const tracking = this.#tracking(flight);
      for (const round of rounds) {
        const txIds = results.get(round);
        if (txIds?.includes(flight.id)) return this.#confirmed(flight, round);
        if (txIds && tracking.absentThrough === round - 1) tracking.absentThrough = round;
      }
      return [];
    });
  }

  #txIds(round: number): Promise<string[] | undefined> {
    const txIds = this.#blocks.get(round) ?? this.#algod.txIds(round);
    this.#blocks.set(round, txIds);
    return txIds;
  }

  #lookLater(flight: AlgorandFlight): void {
    const { roundMs, height } = this.#algod.rounds;
    const tracking = this.#tracking(flight);
    tracking.looks += 1;
    tracking.lookedAtRound = height;
    tracking.lookAtMs = this.#context.clock.nowMs() + Math.max(SOONEST_LOOK_MS, Math.ceil(roundMs));
  }

  #tracking({ id, signed, signedAtMs }: AlgorandFlight): TrackingState {
    const lookAtMs = signedAtMs + Math.ceil(ROUNDS_TO_LAND * this.#algod.rounds.roundMs) + SOONEST_LOOK_MS;
    const { firstValid } = signed;
    const tracking = this.#states.get(id) ?? {
      lookAtMs,
      looks: 0,
      lookedAtRound: firstValid,
      absentThrough: firstValid,
    };
    this.#states.set(id, tracking);
    return tracking;
  }

  #confirmed(flight: AlgorandFlight, height: number, effects?: Effects): Update {
    this.#states.delete(flight.id);
    this.#algod.rounds.seeReceipt(height);
    const { txIds, signed } = flight;
    const data = { txIds, fees: signed.fees, effects: txIds.length === 1 ? effects : undefined };
    const receipt = { txId: flight.id, height, fee: sum(signed.fees), value: signed.value, data };
    return { status: "confirmed", flight, receipt };
  }

  /** A group sinks as one, so no member of it is blamed until it has been tried alone. */
  #failed(flight: AlgorandFlight, failure: SentFailure): Update {
    this.#states.delete(flight.id);
    const isShared = new Set(flight.occurrences.map((occurrence) => occurrence.task)).size > 1;
    const ruled: SentFailure = isShared
      ? { ...failure, cause: "keeper", reason: `its group sank: ${failure.reason}` }
      : failure;
    return { status: "failed", flight, fee: 0n, failure: ruled };
  }
}
