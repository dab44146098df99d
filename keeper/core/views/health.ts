import { formatAmount } from "../amount.ts";
import { formatDuration } from "../duration.ts";
import type { Problem } from "../notices.ts";
import type { PassContext } from "../state/pass-context.ts";
import type { Fault } from "../state/status.ts";
import { MINUTE_MS } from "../time.ts";
import { STUCK_AFTER_MS } from "./tasks.ts";

/** When the last scan is this many boundaries old, the keeper can no longer say how its tasks stand. */
const BLIND_AFTER_BOUNDARIES = 3;
/** The keeper counts as overloaded for this long after it last missed a run for want of room. */
const OVERLOAD_LASTS_MS = 3 * MINUTE_MS;

const OUTAGES = {
  node: { what: "No node has answered", fix: "Check the provider and its quota, or add a fallback to rpc." },
  relay: {
    what: "No relay has answered",
    fix: "Check the relay, or add a fallback to send_rpc. Calls are sent nowhere else.",
  },
  budget: {
    what: "No pass has had the requests or the time to finish",
    fix: "Raise batch_size or request_budget, or use a faster node.",
  },
  bug: {
    what: "The keeper itself has been failing",
    fix: "Report this, with the stack in the scan_failed log line.",
  },
};

/** What is wrong with the keeper itself. Causes make it unhealthy, and warnings do not. */
export function keeperProblems(network: PassContext): { causes: Problem[]; warnings: Problem[] } {
  const noFunds = unfunded(network);
  const causes = [
    misconfigured(network) ?? overloaded(network),
    nodesDown(network) ?? undelivered(network),
    signerDown(network),
    noFunds,
    paused(network),
  ];
  const warnings = [
    noFunds ? undefined : lowBalance(network),
    capped(network),
    stuck(network),
    ...network.sources.map((source) => source.warning?.()),
  ];
  return {
    causes: causes.filter((problem) => problem !== undefined),
    warnings: warnings.filter((problem) => problem !== undefined),
  };
}

export function isBlind({ status, clock, alignMs }: PassContext): boolean {
  if (status.scannedAtMs === undefined) return true;
  return clock.nowMs() - status.scannedAtMs >= BLIND_AFTER_BOUNDARIES * alignMs;
}

export function unfunded({ funds, chain, settings }: PassContext): Problem | undefined {
  if (!funds.balance || !chain.sender) return undefined;
  const { spendable, isGasFree } = funds.balance;
  const canPay = isGasFree || (spendable > 0n && spendable >= chain.transfers.reserve.least);
  if (canPay && !funds.fallsShort()) return undefined;
  return {
    kind: "low_balance",
    text: `The keeper's spendable balance, ${formatAmount(spendable, settings.coin)}, cannot pay for its work.`,
    fix: `Fund ${chain.address}.`,
  };
}

function lowBalance({ funds, chain, settings }: PassContext): Problem | undefined {
  if (!funds.balance || !funds.isLow()) return undefined;
  const [spendable, floor] = [funds.balance.spendable, settings.minBalance].map((amount) =>
    formatAmount(amount, settings.coin),
  );
  return {
    kind: "low_balance",
    text: `The keeper's spendable balance, ${spendable}, is under min_balance, ${floor}.`,
    fix: `Fund ${chain.address}.`,
  };
}

function misconfigured({ settings, status }: PassContext): Problem | undefined {
  const fault = [...status.faults.values()].find(({ fatal }) => fatal);
  if (fault) return { kind: "misconfigured", text: fault.reason, fix: "Mend the config, and deploy again." };
  if (!settings.missingSecret) return undefined;
  return {
    kind: "misconfigured",
    text: `The secret ${settings.missingSecret} is not set, so nothing is being executed.`,
    fix: `Run \`wrangler secret put ${settings.missingSecret}\`, or set watch_only = true.`,
  };
}

function nodesDown(network: PassContext): Problem | undefined {
  const { status, clock } = network;
  for (const fault of status.faults.values()) {
    if (fault.fatal || fault.origin === "signer" || !isOutage(network, fault)) continue;
    const { what, fix } = OUTAGES[fault.origin ?? "node"];
    const text = `${what} for ${formatDuration(clock.nowMs() - fault.sinceMs)}: ${fault.reason}`;
    return { kind: "nodes_down", text, fix };
  }
  return undefined;
}

function signerDown(network: PassContext): Problem | undefined {
  const fault = [...network.status.faults.values()].find(
    (each) => each.origin === "signer" && (each.needsOperator || isOutage(network, each)),
  );
  return fault && { kind: "signer_down", text: `The keeper cannot sign. ${fault.reason}`, fix: fault.fix };
}

/** Public services fail often and briefly. Only an outage that outlasts a boundary is reported. */
function isOutage({ clock, alignMs }: PassContext, { count, sinceMs }: Fault): boolean {
  return count > 1 && clock.nowMs() - sinceMs >= alignMs;
}

function overloaded({ status, clock }: PassContext): Problem | undefined {
  if (clock.nowMs() - (status.overloadedAtMs ?? 0) > OVERLOAD_LASTS_MS) return undefined;
  return {
    kind: "misconfigured",
    text: "Runs are being missed, because more work is due than max_in_flight carries.",
    fix: "Raise max_in_flight, run the jobs less often, or split them between keys.",
  };
}

/** Nodes that answer everything else can still refuse or lose what is sent to them. */
function undelivered({ status, clock }: PassContext): Problem | undefined {
  if (!status.undelivered) return undefined;
  const { count, sinceMs, lastMs, lastSignedAtMs = lastMs, reason } = status.undelivered;
  // Flights that were lost in one brief fault can end minutes apart, so the streak is timed by when they were signed.
  if (lastSignedAtMs - sinceMs < STUCK_AFTER_MS || clock.nowMs() - lastMs > STUCK_AFTER_MS) return undefined;
  return {
    kind: "nodes_down",
    text: `The last ${count} transactions reached no block: ${reason}`,
    fix: "Check that the nodes take transactions, or add a fallback to rpc, or to send_rpc if that is set.",
  };
}

function paused({ status, settings }: PassContext): Problem | undefined {
  const resume = `POST /networks/${settings.name}/resume.`;
  if (status.jobsPausedFor) {
    const fix = `Make sure that nothing else uses the key, then ${resume}`;
    return { kind: "paused", text: `Jobs are paused: ${status.jobsPausedFor}`, fix };
  }
  return status.paused
    ? { kind: "paused", text: "The operator has paused this network.", fix: resume }
    : undefined;
}

function capped({ funds, settings, deps }: PassContext): Problem | undefined {
  if (!funds.isCapped()) return undefined;
  const job = deps.jobs.find(({ name }) => name === funds.cappedJob);
  const { dailySpend } = job ?? settings;
  if (dailySpend === undefined) return undefined;
  const what = job ? `Job ${job.name} is waiting: it would pass its own` : "Work is waiting: it would pass";
  return {
    kind: "spend_cap",
    text: `${what} daily_spend, ${formatAmount(dailySpend, settings.coin)}.`,
    fix: "Raise daily_spend, or wait for 00:00 UTC.",
  };
}

function stuck({ flights, clock }: PassContext): Problem | undefined {
  const flight = flights.find(
    ({ mined, signedAtMs }) => !mined && clock.nowMs() - signedAtMs > STUCK_AFTER_MS,
  );
  if (!flight) return undefined;
  return {
    kind: "stuck_transaction",
    text: `A transaction has been unmined for ${formatDuration(clock.nowMs() - flight.signedAtMs)}.`,
    fix: "Check that the nodes are in sync, and that the fee caps allow today's prices.",
    txId: flight.txIds.at(-1),
  };
}
