import type { NetworkConfig } from "../../keeper/config/types.ts";
import { type TaskView, TROUBLED_STATES } from "../../keeper/core/views/types.ts";
import type { ChainChecks } from "./chain-checks.ts";
import { fail, ok, unanswered } from "./finding.ts";
import type { Probe } from "./probe.ts";

export async function examineRegistry(probe: Probe, { registry }: NetworkConfig, chain: ChainChecks) {
  if (registry === undefined) return { findings: [], tasks: [] };
  const { keeper } = probe;
  const listed = () => keeper.tasks({ offset: 0, limit: Number.MAX_SAFE_INTEGER }).tasks;
  const solvency = await chain
    .solvency(probe, () => keeper.once().then(listed))
    .then((finding) => [finding], unanswered("solvency"));
  // The solvency check has scanned already, where it needs the tasks.
  if (keeper.report().scannedAtMs === undefined) await keeper.once();

  const { scannedAtMs, causes } = keeper.report();
  const wrong = causes.find(({ kind }) => kind === "misconfigured");
  if (wrong) return { findings: [fail("registry", wrong.text, "Correct the config.")], tasks: [] };
  if (scannedAtMs === undefined) return { findings: unanswered("registry")(causes[0]?.text), tasks: [] };
  const tasks = listed();
  const risks = (await chain.registryRisks?.(tasks).catch(unanswered("registry code"))) ?? [];
  return { findings: [ok("registry", `${registry} has ${census(tasks)}.`), ...solvency, ...risks], tasks };
}

function census(tasks: TaskView[]): string {
  const troubled = TROUBLED_STATES.flatMap((state) => {
    const { length } = tasks.filter((task) => task.state === state);
    return length > 0 ? [`${length} ${state}`] : [];
  });
  return [`${tasks.length} task${tasks.length === 1 ? "" : "s"}`, ...troubled].join(", ");
}
