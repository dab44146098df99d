// `daily_amount` bounds what a transfer may move in a UTC day when an event or a webhook chooses the amount.
import { sum } from "../bigints.ts";
import type { LimitedAmount } from "../ports/jobs.ts";
import type { UnsentFailure } from "../ports/work.ts";
import { DAY_MS, startOfPeriodMs } from "../time.ts";
import type { JobState } from "./state.ts";

/** `pending` are the amounts of the job's runs that are in flight, or about to be. */
export function overDailyAmount(
  state: JobState,
  amounts: LimitedAmount[],
  pending: LimitedAmount[],
  nowMs: number,
): UnsentFailure | undefined {
  for (const { limit, amount, dailyAmount } of amounts) {
    const held = sum(pending.filter((other) => other.limit === limit).map((other) => other.amount));
    const left = dailyAmount - (movedToday(state, nowMs).get(limit) ?? 0n) - held;
    if (amount <= left) continue;
    const reason = `it would move ${amount}, and daily_amount has room for ${left} more before 00:00 UTC`;
    return { kind: "not_sent", cause: "task", reason };
  }
  return undefined;
}

export function countMoved(state: JobState, amounts: LimitedAmount[], nowMs: number): void {
  for (const { limit, amount } of amounts) {
    const moved = movedToday(state, nowMs);
    moved.set(limit, (moved.get(limit) ?? 0n) + amount);
  }
}

function movedToday(state: JobState, nowMs: number): Map<string, bigint> {
  const dayMs = startOfPeriodMs(nowMs, DAY_MS);
  // The day only moves forwards, so that a clock that steps back over midnight grants no second day.
  if (!state.moved || dayMs > state.moved.dayMs) state.moved = { dayMs, amounts: new Map() };
  return state.moved.amounts;
}
