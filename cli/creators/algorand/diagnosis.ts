// Why an upkeep is not running, and what would mend it.
import type { Upkeep } from "../../../keeper/chains/algorand/registry/upkeep.ts";
import { max } from "../../../keeper/core/bigints.ts";
import type { Diagnosis } from "../diagnosis.ts";
import { counted } from "../proposal.ts";
import { algo, type Registry } from "./session.ts";
import { type Estimate, simulateCall, simulateExecute } from "./simulation.ts";
import type { Stored } from "./upkeeps.ts";

/** Diagnoses an upkeep from its box alone. */
export function diagnose(upkeep: Upkeep, round: number): Diagnosis {
  if (upkeep.isStarved) {
    const reason = `its escrow, ${algo(upkeep.balance)}, is under its fee, ${algo(upkeep.fee)}`;
    return {
      state: "starved",
      reason,
      fix: `Add to it with \`edgekeeper upkeep top-up ${upkeep.id} AMOUNT\``,
    };
  }
  const lateRounds = round - upkeep.nextRound;
  if (lateRounds < 0)
    return { state: "waiting", reason: `it is next due in ${counted(-lateRounds, "round")}` };
  return { state: "due", reason: `it has been due for ${counted(lateRounds, "round")}` };
}

/** Diagnoses an upkeep that is due and funded, by simulating its `execute`. */
export async function diagnoseDue(registry: Registry, upkeep: Upkeep): Promise<Diagnosis> {
  const { round } = registry.params;
  const pays = upkeep.feeAt(round + 1);
  const { spendable } = await registry.node.account(registry.address);
  if (spendable < pays) {
    return {
      state: "failing",
      reason: "the registry's account is too short to pay its fee",
      fix: "Anyone can mend that, with `edgekeeper registry fund`",
    };
  }
  const trouble = troubleIn(await simulateExecute(registry, upkeep), upkeep, pays);
  if (trouble) return trouble;
  const diagnosis = diagnose(upkeep, round);
  if (round - upkeep.nextRound <= 2 * upkeep.intervalRounds) return diagnosis;
  return {
    state: "stalled",
    reason: `${diagnosis.reason} and would succeed, but no keeper runs it`,
    fix: "Start one with `edgekeeper run`, or register it again with a higher fee",
  };
}

/** Also simulates an upkeep that is not due yet. A failure is then only a warning, since the target may be waiting too. */
export async function diagnoseClosely(registry: Registry, { upkeep, callArgs }: Stored): Promise<Diagnosis> {
  const diagnosis = diagnose(upkeep, registry.params.round);
  if (diagnosis.state === "due") return diagnoseDue(registry, upkeep);
  const estimate = await simulateCall(registry, upkeep.creator, upkeep.target, callArgs);
  const trouble = troubleIn(estimate, upkeep, max(upkeep.fee, upkeep.feeCap));
  return trouble
    ? { ...diagnosis, reason: `${diagnosis.reason}. If it ran now, ${trouble.reason}` }
    : diagnosis;
}

function troubleIn({ cost, failure }: Estimate, { target }: Upkeep, pays: bigint): Diagnosis | undefined {
  if (failure !== undefined) {
    const fix = "Mend the target, or cancel the upkeep for a full refund. Failed runs cost nothing";
    return { state: "failing", reason: `its call to app ${target} fails: ${failure}`, fix };
  }
  if (cost <= pays) return undefined;
  const fix = `A fee cannot be changed: cancel it, and register it again with a --fee above ${algo(cost)}`;
  return {
    state: "unprofitable",
    reason: `a run costs its keeper ${algo(cost)} and pays ${algo(pays)}`,
    fix,
  };
}
