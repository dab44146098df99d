import { z } from "zod";
import { formatAmount } from "../../keeper/core/amount.ts";
import { TASK_STATES, TROUBLED_STATES } from "../../keeper/core/views/types.ts";
import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import { formatInstant } from "../support/instant.ts";
import { columns, paint, plain, printResult } from "../support/output.ts";
import { type NetworkHealth, readHealth } from "./health.ts";
import { RemoteKeeper } from "./keeper.ts";
import type { RemoteOptions } from "./options.ts";

/** Of a registry's tasks, only this many of each state that needs attention are listed. */
const LISTED_PER_STATE = 10;

const Task = z.looseObject({
  id: z.string(),
  source: z.string(),
  state: z.string(),
  due_at: z.string().optional(),
  reason: z.string().optional(),
});
const TaskPage = z.object({ tasks: z.array(Task), next: z.string().optional() });
const Check = z.object({
  networks: z.tuple([z.object({ service: z.string(), counts: z.record(z.string(), z.int()) })]),
});

type NetworkStatus = NetworkHealth & z.infer<typeof Check>["networks"][0] & { tasks: z.infer<typeof Task>[] };

/** Resolves to the exit code. */
export async function status(options: RemoteOptions): Promise<number> {
  const keeper = new RemoteKeeper(options, { onlyReads: true });
  const networks = await Promise.all((await readHealth(keeper)).map((health) => readStatus(keeper, health)));
  const ok = networks.every((network) => network.ok && network.service === "served");
  printResult(options, { ok, networks }, () => networks.map(statusText).join("\n\n"));
  return ok ? 0 : EXIT_BAD_ANSWER;
}

async function readStatus(keeper: RemoteKeeper, health: NetworkHealth): Promise<NetworkStatus> {
  const { name } = health;
  // A network whose object has failed has no figures, and its cause is all that there is to say.
  if (!health.coin) return { ...health, service: "blind", counts: {}, tasks: [] };
  const [check] = (await keeper.get(`/check?${new URLSearchParams({ network: name })}`, Check)).networks;
  const tasks: NetworkStatus["tasks"] = [];
  // The list has the jobs first.
  for await (const page of keeper.pages(name, "tasks?limit=500", TaskPage)) {
    tasks.push(...page.tasks.filter(({ source }) => source === "jobs"));
    if (page.tasks.at(-1)?.source !== "jobs") break;
  }
  for (const state of [...TROUBLED_STATES, "paused"].filter((each) => check.counts[each])) {
    const path = `/networks/${encodeURIComponent(name)}/tasks?state=${state}&limit=${LISTED_PER_STATE}`;
    tasks.push(...(await keeper.get(path, TaskPage)).tasks.filter(({ source }) => source !== "jobs"));
  }
  return { ...health, ...check, tasks };
}

function statusText(network: NetworkStatus): string {
  const {
    name,
    ok,
    service,
    coin,
    signers,
    scanned_at: scannedAt,
    causes,
    warnings,
    counts,
    tasks,
  } = network;
  const verdict = !ok ? "unhealthy" : service === "served" ? "healthy" : "due work is not being served";
  const scanned = scannedAt ? `, scanned at ${formatInstant(Date.parse(scannedAt))}` : "";
  const accounts = (signers ?? [{ ...network, name: undefined }]).flatMap(
    ({ name, address, balance, flights }) => {
      if (!address || !coin) return [];
      const holds = balance === undefined ? "an unread balance" : formatAmount(BigInt(balance), coin);
      return `${name ? `Signer ${name}` : "Account"}: ${address} has ${holds}, and ${flights} in flight`;
    },
  );
  const problems = [...causes, ...warnings].map(({ text, fix }) => (fix ? `${text} Fix: ${fix}` : text));
  const counted = TASK_STATES.filter((state) => counts[state]).map((state) => `${counts[state]} ${state}`);
  const rows = tasks.map(({ id, state, due_at: dueAt, reason = "" }) =>
    [`    ${id}`, state, dueAt ? formatInstant(Date.parse(dueAt)) : "", reason].map(plain),
  );
  return [
    `${paint("bold", plain(name))}: ${paint(verdict === "healthy" ? "green" : "red", verdict)}${scanned}`,
    ...[...problems, ...accounts, `Tasks: ${counted.join(", ") || "none"}`].map((line) => `  ${plain(line)}`),
    columns(rows),
  ]
    .join("\n")
    .trimEnd();
}
