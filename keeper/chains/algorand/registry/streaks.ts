import type { Registry } from "./registry.ts";
import type { Upkeep } from "./upkeep.ts";

/** `contested` by a rival that has not shown itself, `refused` by a node, or `held` for any other reason. */
type Kind = "contested" | "refused" | "held";

/** Failed attempts at one occurrence, in a row and of one kind, that have not been put down to the upkeep. */
export interface Streak {
  kind: Kind;
  dueRound: number;
  count: number;
  /** The head at the attempt before the last. */
  previousRound: number;
  lastRound: number;
  /** Whether this occurrence has been logged as a lost race, in this streak or an earlier one. */
  isLost?: boolean;
}

export function extendStreak(registry: Registry, { id, nextRound }: Upkeep, kind: Kind): Streak {
  const streaks = streaksOf(registry);
  const { height } = registry.algod.rounds;
  const last = streaks.get(id);
  const { count = 0, lastRound = height } = last?.dueRound === nextRound && last.kind === kind ? last : {};
  const wasLost = last?.dueRound === nextRound ? last.isLost : undefined;
  const streak = {
    kind,
    dueRound: nextRound,
    count: count + 1,
    previousRound: lastRound,
    lastRound: height,
    isLost: wasLost,
  };
  streaks.set(id, streak);
  return streak;
}

export function isLost(registry: Registry, { id, nextRound }: Upkeep): boolean {
  const streak = streaksOf(registry).get(id);
  return streak?.dueRound === nextRound && streak.isLost === true;
}

/** Forgets the streaks of occurrences that are over. */
export function pruneStreaks(registry: Registry): void {
  const streaks = streaksOf(registry);
  for (const [id, { dueRound }] of streaks) {
    if (registry.table.get(id)?.upkeep.nextRound !== dueRound) streaks.delete(id);
  }
}

function streaksOf({ context, scope }: Registry): Map<bigint, Streak> {
  return context.state("arcron streaks", () => new Map(), scope);
}
