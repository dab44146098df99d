import type { Problem } from "../notices.ts";
import type { PassContext } from "../state/pass-context.ts";
import { isBlind, keeperProblems } from "./health.ts";
import { statedTasks, viewOf } from "./tasks.ts";
import {
  LISTED_PER_STATE,
  type Report,
  type TaskState,
  TROUBLED_STATES,
  type TroubledState,
} from "./types.ts";

export function report(network: PassContext): Report {
  const { settings, chain, status, funds, stats } = network;
  const { counts, troubled } = survey(network);
  const { causes, warnings } = keeperProblems(network);
  const blind = isBlind(network);
  // A stranger's task may fail without the keeper being at fault. One of the operator's own may not.
  const own = network.sources.filter(({ policy }) => !policy.untrusted).map(({ name }) => name);
  const isUnserved = counts.some(
    ({ source, state }) => state === "stalled" || (own.includes(source) && isTroubled(state)),
  );
  return {
    name: settings.name,
    signer: settings.signer,
    chain: chain.kind,
    heightName: chain.heightName,
    coin: settings.coin,
    address: chain.address,
    registry: chain.registry?.scope.replace("registry:", ""),
    explorer: settings.explorer,
    plan: settings.plan,
    watching: !chain.sender,
    paused: status.paused || status.jobsPausedFor !== undefined,
    head: chain.clock.lastHead(),
    scannedAtMs: status.scannedAtMs,
    service: blind ? "blind" : isUnserved ? "unserved" : "served",
    causes: blind && causes.length === 0 ? [notScanning(network)] : causes,
    warnings,
    tasks: counts.reduce((total, { count }) => total + count, 0),
    counts,
    troubled,
    flights: network.unit.flights.size,
    funds: funds.balance,
    fundsReadAtMs: funds.readAtMs || undefined,
    minBalance: settings.minBalance,
    dailySpend: settings.dailySpend,
    runwayMs: runwayMsOf(network),
    today: stats.today,
    totals: stats.totals,
    hours: stats.hours,
  };
}

function runwayMsOf({ funds: { balance }, stats }: PassContext): number | undefined {
  if (!balance) return undefined;
  return balance.spendable === 0n && !balance.isGasFree ? 0 : stats.runwayMs(balance.spendable);
}

function survey(network: PassContext): Pick<Report, "counts" | "troubled"> {
  const counts = new Map<string, Report["counts"][number]>();
  const troubled: Report["troubled"] = { stalled: [], starved: [], failing: [], unprofitable: [] };
  for (const task of statedTasks(network)) {
    const { source, state } = task;
    const key = `${source.name} ${state}`;
    const counted = counts.get(key) ?? { source: source.name, state, count: 0 };
    counts.set(key, counted);
    counted.count += 1;
    if (!isTroubled(state) || troubled[state].length >= LISTED_PER_STATE) continue;
    const view = viewOf(network, task);
    if (view) troubled[state].push(view);
  }
  return { counts: [...counts.values()], troubled };
}

function isTroubled(state: TaskState): state is TroubledState {
  return TROUBLED_STATES.some((troubled) => troubled === state);
}

function notScanning({ status }: PassContext): Problem {
  const [fault] = status.faults.values();
  const since =
    status.scannedAtMs === undefined ? "yet" : `since ${new Date(status.scannedAtMs).toISOString()}`;
  return {
    kind: "nodes_down",
    text: `No scan has finished ${since}${fault ? `: ${fault.reason}` : "."}`,
    fix: fault
      ? "Check the nodes in rpc."
      : "If it lasts, check the cron trigger and today's Cloudflare quotas.",
  };
}
