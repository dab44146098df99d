import type { LogFields } from "../ports/context.ts";
import type { PassContext } from "../state/pass-context.ts";
import { keeperProblems } from "../views/health.ts";
import { taskProblems } from "../views/task-problems.ts";

// Event and field names are those of Arcron's bot, so that its operators' monitoring keeps working.

export function logStarted(network: PassContext): void {
  const { chain, funds, settings } = network;
  network.log("started", {
    chain: chain.kind,
    keeper: chain.address ?? null,
    ...chain.registry?.logFields(),
    jobs: network.deps.jobs.length,
    watch_only: !chain.sender,
    spendable: funds.balance?.spendable ?? null,
    backoff_state: "sqlite",
    align_seconds: settings.alignSeconds,
  });
}

export function logScan(network: PassContext): void {
  const { backed_off: _, ...fields } = census(network);
  network.log("scan", fields);
}

export function logHeartbeat(network: PassContext): void {
  const { status, funds } = network;
  network.log("heartbeat", {
    ...census(network),
    executed_session: status.sinceStart.executed,
    scans: status.sinceStart.scans,
    balance: funds.balance?.balance ?? null,
    spendable: funds.balance?.spendable ?? null,
  });
  if (funds.isLow()) logLowBalance(network);
}

/** Announces what has gone wrong or recovered. The registry's tasks are many, so they wait for a scan. */
export function reviewProblems(network: PassContext, hasWorkNow: boolean): void {
  const { alerts, status, chain, clock } = network;
  const { causes, warnings } = keeperProblems(network);
  const fresh = alerts.review([...warnings, ...causes]);
  if (fresh.some((problem) => problem.kind === "low_balance")) logLowBalance(network);
  alerts.review(taskProblems(network, network.jobs), network.jobs);

  if (!chain.registry || status.reviewOwedSinceMs === undefined) return;
  // Tasks that the next pass will serve are not worth an alert, unless the backlog outlasts a boundary.
  if (hasWorkNow && clock.nowMs() - status.reviewOwedSinceMs < network.alignMs) return;
  alerts.review(taskProblems(network, chain.registry), chain.registry);
  status.reviewOwedSinceMs = undefined;
}

function logLowBalance({ funds, chain, settings, log }: PassContext): void {
  if (!funds.balance) return;
  const { balance, spendable } = funds.balance;
  const { least: oneRun } = chain.transfers.reserve;
  log("low_balance", {
    balance,
    min_balance: balance - spendable,
    spendable,
    executions_remaining: oneRun > 0n ? spendable / oneRun : null,
    warn_below: settings.minBalance,
  });
}

function census(network: PassContext): LogFields {
  const counts = { tasks: 0, due: 0, skipped: 0, backed_off: 0 };
  for (const source of network.sources) {
    const records = network.records(source.scope);
    for (const { id, standing } of source.tasks()) {
      const backoff = records.backoff(id);
      const isBackedOff = backoff !== undefined && !network.hasReached(backoff.retryAt);
      const isDue = standing === "due" || standing === "overdue";
      counts.tasks += 1;
      if (isBackedOff) counts.backed_off += 1;
      if (isDue) counts[isBackedOff ? "skipped" : "due"] += 1;
    }
  }
  const { heightName, clock, registry } = network.chain;
  return { [heightName]: clock.lastHead()?.height, ...registry?.logFields(), ...counts };
}
