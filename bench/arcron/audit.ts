import type { AlgorandDevnet } from "../../devnet/algorand.ts";

/** The due round that each of a registry's CATCH_UP upkeeps has now, and how to reckon the later ones. */
export type Plan = Map<bigint, { nextRound: number; intervalRounds: number }>;

export async function planOf(chain: AlgorandDevnet, registry: bigint, ids: bigint[]): Promise<Plan> {
  const plan: Plan = new Map();
  for (const id of ids) {
    const box = await chain.upkeep(registry, id);
    plan.set(id, { nextRound: Number(box?.nextRound), intervalRounds: Number(box?.intervalRounds) });
  }
  return plan;
}

/** Each execution in the chain's own blocks, with how many rounds after it was due it landed. */
export async function audit(chain: AlgorandDevnet, registry: bigint, plan: Plan, fromRound: number) {
  const byUpkeep = Map.groupBy(await chain.executions(registry, fromRound), ({ upkeep }) => upkeep);
  return [...plan].flatMap(([id, { nextRound, intervalRounds }]) =>
    (byUpkeep.get(id) ?? []).map(({ round, feeSpent }, run) => {
      const dueRound = nextRound + run * intervalRounds;
      return { round, dueRound, lateRounds: round - dueRound, feeSpent };
    }),
  );
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}
