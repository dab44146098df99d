// Steady work whose fee pays for a relay, with one and without.
import { printTable } from "../support/table.ts";
import { RELAY_RUNNERS } from "./runners.ts";
import { onStage } from "./stage.ts";
import { measureLateness, registerSpread, STEADY_WORK } from "./steady.ts";

const FEE = 10_000n;

export function run(): Promise<void> {
  return onStage(async (stage) => {
    const entries = await Promise.all(RELAY_RUNNERS.map((name) => registerSpread(stage, name, FEE)));
    const rows = await Promise.all(entries.map((entry) => measureLateness(stage, entry)));
    printTable(
      `${STEADY_WORK}, each paying ${FEE} µALGO. Target: 99% in the due round, with a relay. ${stage.where}`,
      // Two Workers run at once here, and their CPU time cannot be told apart.
      rows.map(({ "CPU, ms": _cpuMs, ...row }) => row),
    );
  });
}
