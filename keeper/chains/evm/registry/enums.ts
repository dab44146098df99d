// The registry's enums, in the order of contracts/evm/src/interfaces/Types.sol.

export const CycleState = { READY: 0, STARTED: 1, FINISHED: 2, SUSPENDED: 3 } as const;
export const TaskState = { PENDING: 0, ACTIVE: 1, CANCELLED: 2 } as const;
export const TaskType = { UST: 0, GST: 1 } as const;
export const RemovalReason = { ERROR: 0, GAS_CONFIG_UPDATE: 1 } as const;

export const Outcome = {
  RUNNABLE: 0,
  SUCCEEDED: 1,
  FAILED: 2,
  UNKNOWN_TASK: 3,
  EXPIRED: 4,
  CANCELLED: 5,
  PENDING: 6,
  NO_CYCLE: 7,
  INADMISSIBLE: 8,
  RAN_THIS_BLOCK: 9,
  NOT_DUE: 10,
  BACKING_OFF: 11,
  UNDERFUNDED: 12,
  BASE_FEE_ABOVE_CAP: 13,
  PREDICATE_FALSE: 14,
  PREDICATE_BROKEN: 15,
  TICK_MISSED: 16,
  JUST_CHANGED: 17,
} as const;

const OUTCOME_WORDS: Record<number, string> = {
  [Outcome.RUNNABLE]: "it can run in the next block",
  [Outcome.SUCCEEDED]: "it ran",
  [Outcome.FAILED]: "its call reverted",
  [Outcome.UNKNOWN_TASK]: "it is no longer registered",
  [Outcome.EXPIRED]: "it has expired",
  [Outcome.CANCELLED]: "it was cancelled, and its last cycle is over",
  [Outcome.PENDING]: "it starts with the next cycle",
  [Outcome.NO_CYCLE]: "the registry is between cycles, or switched off",
  [Outcome.INADMISSIBLE]: "its gas amount or gas price cap is outside the registry's limits",
  [Outcome.RAN_THIS_BLOCK]: "it has already run in this block",
  [Outcome.NOT_DUE]: "its next tick has not come",
  [Outcome.BACKING_OFF]: "its call keeps reverting, so the registry makes it wait",
  [Outcome.UNDERFUNDED]: "its owner's gas balance does not cover one run",
  [Outcome.BASE_FEE_ABOVE_CAP]: "the base fee is above its gas price cap",
  [Outcome.PREDICATE_FALSE]: "its predicate is false",
  [Outcome.PREDICATE_BROKEN]: "its predicate reverts, or does not return a bool",
  [Outcome.TICK_MISSED]: "its last tick passed its deadline, and the next has not come",
  [Outcome.JUST_CHANGED]: "its owner changed it less than a minute ago",
};

export function outcomeInWords(outcome: number): string {
  return OUTCOME_WORDS[outcome] ?? `the registry answered ${outcome}`;
}
