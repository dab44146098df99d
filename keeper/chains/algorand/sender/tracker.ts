import type { ChainContext } from "../../../core/ports/context.ts";
import type { Flight, Receipt, TxUpdate } from "../../../core/ports/sender.ts";
import type { SentFailure } from "../../../core/ports/work.ts";
import { exponentialBackoff, HOUR_MS, MINUTE_MS, type Moment, SECOND_MS } from "../../../core/time.ts";
import { inParallel } from "../../parallel.ts";
import type { AlgorandContext } from "../context.ts";
import { classifyPoolError } from "../failures.ts";
import type { Algod } from "../node/algod.ts";
import type { ReceiptData, Signed } from "../types.ts";
import { needsItsBlock, Receipts } from "./receipts.ts";

/** The next block is proposed as soon as the head commits, so a transaction that is sent now lands in the one after. */
const ROUNDS_TO_LAND = 2;
/** A node that still holds a flight this long after it should have landed may not be passing it on. */
const ROUNDS_TO_SUSPECT = 3;
/** For more flights than this, a block's list of ids is cheaper than asking after each. */
const MAX_ASKED_SINGLY = 3;
const BLOCKS_PER_PASS = 12;
/** Each occurrence logs about 800 bytes, and Cloudflare keeps 256 KB of an invocation's log. */
const OCCURRENCES_PER_PASS = 256;
const SOONEST_LOOK_MS = 250;
const LATEST_LOOK_MS = 15 * SECOND_MS;
/** Nodes keep about a thousand blocks, so after this long no node can say what became of a flight. */
const UNKNOWABLE_AFTER_MS = HOUR_MS;
/** If the chain has not reached a flight's first round after this long, that round was a node's invention. */
const FALSE_ROUND_AFTER_MS = 5 * MINUTE_MS;

type AlgorandFlight = Flight<Signed>;
type Update = TxUpdate<Signed, ReceiptData>;

export interface TrackingState {
  lookAtMs: number;
  looks: number;
  /** The head when the flight was last looked for. */
  lookedAtRound: number;
  /** No block up to this round holds the flight. */
  absentThrough: number;
  refusal?: SentFailure;
  /** Whether a relay's call has been asked after in the round that follows its send. */
  hadEarlyLook?: boolean;
}

/** Finds what became of flights. What it learns on the way goes in the shared state, which costs no further row. */
export class Tracker {
  readonly #algod: Algod;
  readonly #context: ChainContext;
  readonly #errors: AlgorandContext["errors"];
  readonly #receipts: Receipts;
  readonly #states: Map<string, TrackingState>;
  readonly #txIds = new Map<number, Promise<string[] | undefined>>();

  constructor({ algod, context, errors }: AlgorandContext) {
    this.#algod = algod;
    this.#context = context;
    this.#errors = errors;
    this.#receipts = new Receipts(algod, context);
    this.#states = context.state("algorand tracking", () => new Map<string, TrackingState>());
  }

  trackAt(flights: AlgorandFlight[]): Moment {
    const timeMs = Math.min(...flights.map((flight) => this.#lookAtMs(flight)));
    const rounds = flights
      .filter((flight) => this.#isOwedEarlyLook(flight))
      .map(({ signed }) => signed.firstValid + 1);
    return rounds.length > 0 && timeMs > this.#context.clock.nowMs()
      ? { height: Math.min(...rounds) }
      : { timeMs };
  }

  noteUnclearSend(flight: AlgorandFlight): void {
    const tracking = this.#tracking(flight);
    tracking.lookAtMs =
      this.#context.clock.nowMs() + exponentialBackoff(SOONEST_LOOK_MS, tracking.looks + 1, LATEST_LOOK_MS);
  }

  /**
   * One node's refusal does not bind the others. Where a second run would do harm, the task hears the reason at
   * once but the flight lives on until it expires, unless its lease shows that the work is done.
   */
  async noteRefusal(flight: AlgorandFlight, why: Pick<SentFailure, "cause" | "reason">): Promise<Update[]> {
    const { cause, reason } = await this.#errors.explain(why);
    const refusal: SentFailure = {
      kind: "refused",
      cause,
      reason: this.#context.clean(reason),
      txId: flight.id,
    };
    if (flight.signed.isRepeatSafe || cause === "race") return [this.#failed(flight, refusal)];
    this.#tracking(flight).refusal = refusal;
    return flight.refusal ? [] : [{ status: "pending", flight: { ...flight, refusal }, resend: false }];
  }

  async track(flights: AlgorandFlight[], wanted: (flight: Flight) => boolean): Promise<Update[]> {
    const { clock, budget } = this.#context;
    let occurrencesLeft = OCCURRENCES_PER_PASS;
    const due = flights.filter((flight) => {
      if (occurrencesLeft <= 0 || this.#lookAtMs(flight) > clock.nowMs()) return false;
      occurrencesLeft -= flight.occurrences.length;
      return true;
    });
    const [early, expected] = await Promise.all([
      this.#lookEarly(flights.filter((flight) => !due.includes(flight))),
      this.#findWhereExpected(due),
    ]);
    const updates = [...early, ...expected];
    const isOpen = ({ id }: AlgorandFlight) => this.#states.has(id);
    const sought = due.filter(isOpen);
    const isBurst = sought.length > MAX_ASKED_SINGLY;
    const keepsFound = (error: unknown) => {
      if (updates.length === 0) throw error;
      return [];
    };
    if (isBurst) updates.push(...(await this.#searchBlocks(sought).catch(keepsFound)));

    const unripe = new Set(isBurst ? sought.filter((flight) => this.#isEarly(flight)) : []);
    const asked = sought
      .filter((flight) => isOpen(flight) && !unripe.has(flight))
      .slice(0, budget.requestsFor("Algorand lookups"));
    const { results, errors } = await inParallel(asked, (flight) => this.#ask(flight, wanted(flight)));
    if (errors.length > 0 && results.size === 0) keepsFound(errors[0]);
    for (const flight of [...unripe, ...results.keys()].filter(isOpen)) this.#lookLater(flight);
    return [...updates, ...[...results.values()].flat()];
  }

  #lookAtMs(flight: AlgorandFlight): number {
    const { lookAtMs, lookedAtRound } = this.#tracking(flight);
    return this.#algod.rounds.height >= lookedAtRound + ROUNDS_TO_LAND ? 0 : lookAtMs;
  }

  #isOwedEarlyLook(flight: AlgorandFlight): boolean {
    const { isRelayed = false, firstValid } = flight.signed;
    const { lookedAtRound, hadEarlyLook } = this.#tracking(flight);
    return isRelayed && !hadEarlyLook && lookedAtRound <= firstValid;
  }

  /**
   * One round after its send, a relay's call may have landed idle, or been dropped at its first real trial. That is
   * the very round in which a plain `execute` must go, if it is to be no later than without a relay.
   */
  async #lookEarly(flights: AlgorandFlight[]): Promise<Update[]> {
    const { height } = this.#algod.rounds;
    const asked = flights
      .filter((flight) => this.#isOwedEarlyLook(flight) && height > flight.signed.firstValid)
      .slice(0, Math.max(1, this.#context.budget.requestsFor("Algorand lookups") >> 1));
    const { results } = await inParallel(asked, async (flight) => {
      this.#tracking(flight).hadEarlyLook = true;
      return this.#updatesFrom(flight, await this.#algod.pending(flight.id));
    });
    return [...results.values()].flat();
  }

  /**
   * Most flights land two rounds after they were signed. That one block then shows whether they did, what they did
   * and when. A few upkeeps are asked after by their ids instead, since they need no time and the reply is smaller.
   */
  async #findWhereExpected(due: AlgorandFlight[]): Promise<Update[]> {
    const isWorthABlock = due.length > MAX_ASKED_SINGLY || due.some(needsItsBlock);
    if (!isWorthABlock || this.#algod.rounds.isDevMode) return [];
    const fresh = due.filter((flight) => this.#tracking(flight).looks === 0 && !flight.refusal);
    const byRound = Map.groupBy(fresh, ({ signed }) => signed.firstValid + ROUNDS_TO_LAND);
    const count = Math.min(BLOCKS_PER_PASS, this.#context.budget.requestsFor("Algorand lookups"));
    const { results } = await inParallel([...byRound].slice(0, count), ([round, expected]) =>
      this.#receipts.findIn(round, expected),
    );
    return [...results.values()].flat().map(({ flight, receipt }) => this.#confirmed(flight, receipt));
  }

  /** Whether a flight that the blocks have not shown has yet to have its round. */
  #isEarly({ id, signed }: AlgorandFlight): boolean {
    return (
      this.#algod.rounds.height < signed.firstValid + ROUNDS_TO_LAND && this.#states.get(id)?.looks === 0
    );
  }

  async #ask(flight: AlgorandFlight, isWanted: boolean): Promise<Update[]> {
    const { firstValid, lastValid } = flight.signed;
    const pending = await this.#algod.pending(flight.id);
    const updates = await this.#updatesFrom(flight, pending);
    if (updates.length > 0) return updates;

    await this.#algod.params();
    const { height } = this.#algod.rounds;
    if (height >= lastValid) return this.#settleExpired(flight);
    const ageMs = this.#context.clock.nowMs() - flight.signedAtMs;
    if (height < firstValid && ageMs > (isWanted ? UNKNOWABLE_AFTER_MS : FALSE_ROUND_AFTER_MS)) {
      // The flight may never expire. Whoever has its bytes could land it one day, so its work is not tried again.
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

  async #updatesFrom(
    flight: AlgorandFlight,
    pending: Awaited<ReturnType<Algod["pending"]>>,
  ): Promise<Update[]> {
    if (pending?.round)
      return [this.#confirmed(flight, await this.#receipts.of(flight, pending.round, pending.effects))];
    return pending?.poolError ? this.noteRefusal(flight, classifyPoolError(pending.poolError)) : [];
  }

  /** A node behind a load balancer may simply not know of a flight, so only the blocks prove that it never landed. */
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
    // The flight may have landed, so its work is not tried again.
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
    const { results } = await inParallel(rounds, (round) => this.#txIdsIn(round));

    const landed = flights.flatMap((flight) => {
      const tracking = this.#tracking(flight);
      for (const round of rounds) {
        const txIds = results.get(round);
        if (txIds?.includes(flight.id)) return { flight, round };
        if (txIds && tracking.absentThrough === round - 1) tracking.absentThrough = round;
      }
      return [];
    });
    const updates: Update[] = [];
    for (const { flight, round } of landed)
      updates.push(this.#confirmed(flight, await this.#receipts.of(flight, round)));
    return updates;
  }

  #txIdsIn(round: number): Promise<string[] | undefined> {
    const txIds = this.#txIds.get(round) ?? this.#algod.txIds(round);
    this.#txIds.set(round, txIds);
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
    const { isDevMode, roundMs } = this.#algod.rounds;
    const lookAtMs = signedAtMs + (isDevMode ? 0 : Math.ceil(ROUNDS_TO_LAND * roundMs)) + SOONEST_LOOK_MS;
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

  #confirmed(flight: AlgorandFlight, receipt: Receipt<ReceiptData>): Update {
    this.#states.delete(flight.id);
    this.#algod.rounds.seeReceipt(receipt.height);
    return { status: "confirmed", flight, receipt };
  }

  /** A group fails as a whole, so a failure counts against none of its tasks until that task has been tried alone. */
  #failed(flight: AlgorandFlight, failure: SentFailure): Update {
    this.#states.delete(flight.id);
    const isShared = new Set(flight.occurrences.map((occurrence) => occurrence.task)).size > 1;
    const reported: SentFailure = isShared
      ? { ...failure, cause: "keeper", reason: `its group sank: ${failure.reason}` }
      : failure;
    return { status: "failed", flight, fee: 0n, failure: reported };
  }
}
