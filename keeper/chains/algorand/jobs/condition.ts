import type { Cause, UnsentFailure } from "../../../core/ports/work.ts";
import type { AlgorandContext } from "../context.ts";
import { returnValue } from "../effects.ts";
import { classifySimulation } from "../failures.ts";
import { payerOf, simulateGroup } from "../simulator/simulate-group.ts";
import { RESERVE } from "../transfers.ts";
import type { Body } from "../types.ts";

const ARC4_TRUE = 0x80;

export type Answer =
  { kind: "true" } | { kind: "skip"; note?: string } | { kind: "failed"; failure: UnsentFailure };

/** Simulates a job's `when`, as a call from the account `from`. */
export async function askCondition(
  { algod, context, errors, address }: AlgorandContext,
  { bodies, from, revertIsFalse }: { bodies: Body[]; from: string; revertIsFalse: boolean },
): Promise<Answer> {
  const payer = await payerOf(algod, from, { spendable: from === address ? context.spendable() : undefined });
  const drafts = bodies.map((body) => ({ body, fee: 0n }));
  const simulated = await simulateGroup(algod, payer, drafts, { extraOpcodes: true });
  if (simulated.round < algod.rounds.lastReceiptRound) {
    const reason = `the node is behind our last transaction, at round ${simulated.round}`;
    algod.distrust(reason);
    return checkFailed("keeper", reason);
  }
  if (simulated.failure) {
    // A caller that can offer no fee fails, whatever the condition would have answered.
    if (payer.spendable < RESERVE.least)
      return checkFailed(
        from === address ? "keeper" : "task",
        `${from} has too little ALGO to ask its condition`,
      );
    const { cause, reason } = await errors.explain(classifySimulation(simulated, from));
    if (revertIsFalse && cause !== "keeper") return { kind: "skip", note: reason };
    return checkFailed(cause, `its condition failed: ${reason}`);
  }
  const answer = simulated.members[0] && returnValue(simulated.members[0].effects);
  if (answer?.length !== 1) return checkFailed("task", "its condition returned no bool");
  return { kind: answer[0] === ARC4_TRUE ? "true" : "skip" };
}

export function checkFailed(cause: Cause, reason: string): Answer & { kind: "failed" } {
  return { kind: "failed", failure: { kind: "check_failed", cause, reason } };
}
