// Why an upkeep is not running.
import { max } from "../../keeper/core/bigints.ts";
import type { Diagnosis } from "../problem.ts";
import { counted } from "../words.ts";
import { readAccount } from "./node.ts";
import type { Registry } from "./registry.ts";
import { type Estimate, simulateCall, simulateExecute } from "./simulation.ts";
import type { Stored, UpkeepBox } from "./upkeeps.ts";
import { algo } from "./words.ts";

/** Diagnoses an upkeep from its box alone. */
export function diagnose(box: UpkeepBox, round: number): Diagnosis {
  if (box.isStarved) {
    const message = `its escrow, ${algo(box.balance)}, is under its fee, ${algo(box.fee)}`;
    return { state: "starved", code: "Starved", message, details: { id: box.id } };
  }
  const lateRounds = round - box.nextRound;
  if (lateRounds < 0)
    return {
      state: "waiting",
      code: "NotDue",
      message: `it is next due in ${counted(-lateRounds, "round")}`,
    };
  return { state: "due", code: "Due", message: `it has been due for ${counted(lateRounds, "round")}` };
}

/** Diagnoses an upkeep that is due and funded, by simulating its `execute`. */
export async function diagnoseDue(registry: Registry, box: UpkeepBox): Promise<Diagnosis> {
  const { round } = registry.params;
  const pays = box.feeAt(round + 1);
  const { spendable } = await readAccount(registry.algod, registry.address);
  if (spendable < pays)
    return {
      state: "failing",
      code: "RegistryShort",
      message: "the registry's account is too short to pay its fee",
    };
  const trouble = troubleIn(await simulateExecute(registry, box), box, pays);
  if (trouble) return trouble;
  const diagnosis = diagnose(box, round);
  if (round - box.nextRound <= 2 * box.intervalRounds) return diagnosis;
  return {
    state: "stalled",
    code: "Stalled",
    message: `${diagnosis.message} and would succeed, but no keeper runs it`,
  };
}

/** Also simulates an upkeep that is not due yet. A failure is then only a warning, since the target may be waiting too. */
export async function diagnoseClosely(registry: Registry, { box, callArgs }: Stored): Promise<Diagnosis> {
  const diagnosis = diagnose(box, registry.params.round);
  if (diagnosis.state === "due") return diagnoseDue(registry, box);
  const estimate = await simulateCall(registry, box.creator, box.target, callArgs);
  const trouble = troubleIn(estimate, box, max(box.fee, box.feeCap));
  return trouble
    ? { ...diagnosis, message: `${diagnosis.message}. If it ran now, ${trouble.message}` }
    : diagnosis;
}

export function diagnoseAbsent({ nextId }: Registry, id: bigint): Diagnosis {
  return id < nextId
    ? { state: "ended", code: "Ended", message: "its creator cancelled it" }
    : { state: "unknown", code: "NeverRegistered", message: "no such upkeep was ever registered" };
}

function troubleIn({ cost, failure }: Estimate, { target }: UpkeepBox, pays: bigint): Diagnosis | undefined {
  if (failure !== undefined)
    return { state: "failing", code: "TargetFails", message: `its call to app ${target} fails: ${failure}` };
  if (cost <= pays) return undefined;
  const message = `a run costs its keeper ${algo(cost)} and pays ${algo(pays)}`;
  return { state: "unprofitable", code: "Unprofitable", message, details: { cost: algo(cost) } };
}
