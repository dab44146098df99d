import { expect, test } from "vitest";
import { riskToEscrows } from "../../clients/algorand/inspect-registry.ts";
import { REGISTRY_PROGRAMS } from "../../clients/algorand/transactions.ts";

const OURS = REGISTRY_PROGRAMS.approvalProgram;
const FOREIGN = Uint8Array.of(0x0a, 0x81, 0x01);

test.each([
  ["our program, frozen", OURS, { frozen: 1n }, undefined, undefined],
  ["our program, not frozen", OURS, { frozen: 0n }, undefined, "RegistryUnfrozen"],
  ["our program, frozen, on a rekeyed account", OURS, { frozen: 1n }, "THIEF", "Rekeyed"],
  ["another program that says it is frozen", FOREIGN, { frozen: 1n }, undefined, "UnknownProgram"],
  ["another program that does not say", FOREIGN, {}, undefined, "UnknownProgram"],
])("the risk to escrows under %s", (_, program, globals, rekeyedTo, code) => {
  const app = { creator: "CREATOR", program, globals: new Map(Object.entries(globals)) };
  expect(riskToEscrows({ app }, { rekeyedTo })?.code).toBe(code);
});
