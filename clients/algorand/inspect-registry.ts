import { Buffer } from "node:buffer";
import { max, sum } from "../../keeper/core/bigints.ts";
import { thatApply } from "../plan.ts";
import { type Problem, problem } from "../problem.ts";
import { readAccount } from "./node.ts";
import type { Registry } from "./registry.ts";
import { REGISTRY_PROGRAMS } from "./transactions.ts";
import { readBoxes } from "./upkeeps.ts";

/** Amounts are in µALGO. */
export async function inspectRegistry(registry: Registry) {
  const { algod, address, app, nextId } = registry;
  // The account is read on both sides of the listing, so that a run or a top-up in between does not look like a shortfall.
  const before = await readAccount(algod, address);
  const { boxes, warnings } = await readBoxes(registry);
  const after = await readAccount(algod, address);
  const escrows = sum(boxes.map(({ balance }) => balance));
  const free = max(before.amount - before.minBalance, after.amount - after.minBalance);
  return {
    creator: app.creator,
    /** This is the app's own word, which proves nothing unless `isKnownProgram`. */
    isFrozen: isFrozen(registry),
    /** Whether the app runs this release's program. Arcron's own registries run another. */
    isKnownProgram: isKnownProgram(registry),
    /** Who could take the escrows. Undefined if nobody can. */
    risk: riskToEscrows(registry, after),
    upkeeps: boxes.length,
    everRegistered: nextId,
    balance: after.amount,
    escrows,
    /** What the account lacks to pay out every escrow. */
    shortfall: max(0n, escrows - free),
    warnings: thatApply(warnings),
  };
}

/** A registry with no `frozen` key has no `update` either. */
export function isFrozen({ app }: Registry): boolean {
  return app.globals.get("frozen") !== 0n;
}

export function riskToEscrows(
  registry: Registry,
  { rekeyedTo }: { rekeyedTo?: string },
): Problem | undefined {
  // An earlier program can have rekeyed the account, before it was replaced and frozen.
  if (rekeyedTo)
    return problem("Rekeyed", `the registry's account is rekeyed to ${rekeyedTo}, who can take every escrow`);
  if (!isFrozen(registry)) {
    return problem(
      "RegistryUnfrozen",
      `the registry is not frozen, so its creator, ${registry.app.creator}, can replace its program and take every escrow`,
    );
  }
  if (isKnownProgram(registry)) return undefined;
  return problem(
    "UnknownProgram",
    "the registry says that it is frozen, but its program is not this release's, so that cannot be checked. Escrow only what you would trust to its author",
  );
}

function isKnownProgram({ app }: Registry): boolean {
  return Buffer.from(app.program).equals(REGISTRY_PROGRAMS.approvalProgram);
}
