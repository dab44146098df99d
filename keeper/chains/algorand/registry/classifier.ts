import {
  backsOff,
  type FailedAttempt,
  type Failure,
  feeNeededOf,
  type RetryDecision,
  txIdOf,
  wasSent,
} from "../../../core/ports/work.ts";
import { exponentialBackoff, MINUTE_MS, SECOND_MS } from "../../../core/time.ts";
import { roundsAfterFailure, roundsAfterRefusal, siteOf } from "./backoff.ts";
import { upkeepBefore } from "./execution.ts";
import type { Reader } from "./reader.ts";
import type { ExecutionDetail, Registry } from "./registry.ts";
import { extendStreak, isLost } from "./streaks.ts";
import { hasHead, MARK } from "./table.ts";
import type { Upkeep } from "./upkeep.ts";
import type { Winners } from "./winners.ts";

/** A rival's transaction that is in the pool now is in a block this many rounds later. */
const ROUNDS_FOR_A_RIVAL = 2;
/** After this many sends are refused with no rival or outage to explain it, the upkeep is the cause. */
const UNEXPLAINED_REFUSALS = 5;
const MAX_HOLD_MS = 15 * SECOND_MS;
/** The wait after a refused send is longer, since each send costs stored rows. */
const MAX_REFUSED_HOLD_MS = 5 * MINUTE_MS;

/** Reads an upkeep's box to find the cause of a failure, since one error can mean a broken upkeep or a lost race. */
export class FailureClassifier {
  readonly #registry: Registry;
  readonly #reader: Reader;
  readonly #winners: Winners;

  constructor(registry: Registry, reader: Reader, winners: Winners) {
    this.#registry = registry;
    this.#reader = reader;
    this.#winners = winners;
  }

  async classify(failedAttempts: FailedAttempt<ExecutionDetail>[]): Promise<RetryDecision[]> {
    const ids = failedAttempts.filter(needsBox).map(({ occurrence }) => BigInt(occurrence.task));
    const requests = this.#registry.context.budget.requestsLeft();
    const checked = new Set(await this.#reader.refresh(ids, requests).catch(() => []));
    return Promise.all(
      failedAttempts.map((failedAttempt) => {
        const before = upkeepBefore(failedAttempt.occurrence);
        if (failedAttempt.occurrence.detail.isRelayed)
          return this.#sendPlainly(before, failedAttempt.failure);
        if (!needsBox(failedAttempt) || checked.has(before.id))
          return this.#decide(before, failedAttempt.failure);
        this.#registry.table.mark(before.id, MARK.doubted);
        return this.#hold(before, { ...failedAttempt.failure, cause: "keeper" });
      }),
    );
  }

  async #decide(before: Upkeep, failure: Failure): Promise<RetryDecision> {
    const { table, algod } = this.#registry;
    const row = table.get(before.id);
    if (!row || !hasHead(row)) return nobodysFault(before, failure, "it was cancelled", 0);
    if (row.upkeep.nextRound !== before.nextRound) {
      const reason = "another keeper ran it first";
      if (isLost(this.#registry, before)) return nobodysFault(before, failure, reason, 0);
      const round = row.upkeep.lastServicedRound;
      const winner = { address: await this.#winners.of(before.id, round), round };
      return this.#lostRace(before, { ...failure, reason }, 0, winner);
    }
    if (failure.cause === "keeper") return this.#hold(before, failure);

    // A simulation does not see the pool. If it passed and the registry then refused, a rival is waiting there.
    const isContested = failure.cause === "race" || (failure.cause === "task" && wasSent(failure));
    if (!isContested) return this.#backOff(before, failure);
    const streak = extendStreak(this.#registry, before, "contested");
    if (streak.count >= UNEXPLAINED_REFUSALS) return this.#backOff(before, { ...failure, cause: "target" });
    table.mark(before.id, MARK.doubted);
    const retryRound = algod.rounds.height + ROUNDS_FOR_A_RIVAL;
    const reason = "another keeper's transaction is in the pool";
    if (streak.isLost) return nobodysFault(before, failure, reason, retryRound);
    if (await this.#winners.isBeingCancelled(before))
      return nobodysFault(before, failure, "its creator is cancelling it", retryRound);
    streak.isLost = true;
    return this.#lostRace(before, { ...failure, reason }, retryRound);
  }

  /** The plain `execute` that follows will show whether anything is wrong with the upkeep, or a rival has won. */
  #sendPlainly(before: Upkeep, failure: Failure): RetryDecision {
    const { context, algod } = this.#registry;
    context.log("relay_skipped", {
      round: algod.rounds.height,
      upkeep_id: before.id,
      due_round: before.nextRound,
      broadcast: wasSent(failure),
      reason: context.clean(failure.reason),
    });
    return nobodysFault(before, failure, `it was not relayed: ${failure.reason}`, before.nextRound - 1);
  }

  /** The winner is known once the box has moved. */
  #lostRace(
    before: Upkeep,
    failure: Failure,
    retryRound: number,
    winner?: { address?: string; round: number },
  ): RetryDecision {
    const { context, algod } = this.#registry;
    const { height } = algod.rounds;
    context.log("race_lost", {
      round: height,
      upkeep_id: before.id,
      target_app: before.target,
      winner: winner?.address ?? null,
      won_at_round: winner?.round ?? null,
      fee_forgone: before.feeAt(winner?.round ?? height + 2),
      spent: 0,
      broadcast: wasSent(failure),
      registry_advanced: winner !== undefined,
      tx_id: txIdOf(failure) ?? null,
      reason: failure.reason,
    });
    return {
      task: String(before.id),
      failure: { ...failure, cause: "race" },
      retryAt: { height: retryRound },
    };
  }

  #hold(before: Upkeep, failure: Failure): RetryDecision {
    const { context, algod, table } = this.#registry;
    const { height, roundMs, lastReceiptRound } = algod.rounds;
    const wasRefused = failure.kind === "refused";
    const { count, previousRound } = extendStreak(this.#registry, before, wasRefused ? "refused" : "held");
    // A target can tell a send from a simulation, and fail the send in a way that looks like the node's doing.
    const othersLand = lastReceiptRound > previousRound;
    if (wasRefused && count >= UNEXPLAINED_REFUSALS && othersLand) {
      return this.#backOff(before, { ...failure, cause: "task" });
    }

    if (wasSent(failure)) table.mark(before.id, MARK.aloneOnce);
    if (count === 1) {
      context.log("deferred", { round: height, upkeep_id: before.id, reason: context.clean(failure.reason) });
    }
    const maxWaitMs = wasRefused ? MAX_REFUSED_HOLD_MS : MAX_HOLD_MS;
    const waitMs =
      wasSent(failure) && count === 1 ? 0 : exponentialBackoff(Math.ceil(roundMs), count, maxWaitMs);
    return { task: String(before.id), failure, retryAt: { timeMs: context.clock.nowMs() + waitMs } };
  }

  #backOff(before: Upkeep, failure: Failure): RetryDecision {
    const { context, config, algod, records, table } = this.#registry;
    const { id, intervalRounds } = before;
    const { height } = algod.rounds;
    const failures = (records.backoff(String(id))?.failures ?? 0) + 1;
    const mayPayMore = failure.kind === "unprofitable" && before.feeCap > before.feeAt(height);
    const waitRounds =
      failure.cause === "target" || mayPayMore
        ? roundsAfterRefusal(failures, intervalRounds, config.refusalBackoffRounds)
        : roundsAfterFailure(failures, intervalRounds);
    table.mark(id, MARK.aloneAlways);
    context.log("execute_failed", {
      round: height,
      upkeep_id: id,
      target_app: before.target,
      failures,
      next_attempt_round: height + waitRounds,
      broadcast: wasSent(failure),
      target_refusal: failure.cause === "target",
      site: siteOf(failure.reason),
      registry_advanced: false,
      fee_needed: feeNeededOf(failure),
      reason: context.clean(failure.reason),
    });
    return { task: String(id), failure, retryAt: { height: height + waitRounds } };
  }
}

/** Such as for a cancelled upkeep, or a race that has been counted already. It is neither a failure nor a loss. */
function nobodysFault({ id }: Upkeep, failure: Failure, reason: string, retryRound: number): RetryDecision {
  return {
    task: String(id),
    failure: { ...failure, cause: "keeper", reason },
    retryAt: { height: retryRound },
  };
}

/** A simulation that got as far as the target, or as a price, has already shown the upkeep to be due. */
function needsBox({ occurrence, failure }: FailedAttempt<ExecutionDetail>): boolean {
  if (occurrence.detail.isRelayed) return false;
  if (wasSent(failure)) return backsOff(failure) || failure.cause === "race";
  return failure.cause === "race" || (failure.cause === "task" && failure.kind !== "unprofitable");
}
