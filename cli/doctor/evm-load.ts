// What an EVM network's work asks of its provider, and of its window of unmined transactions.
import { CALLS_PER_HEAD } from "../../keeper/chains/evm/heads.ts";
import { traitsOf } from "../../keeper/chains/evm/traits.ts";
import type { EvmConfig } from "../../keeper/config/types.ts";
import { formatDuration } from "../../keeper/core/duration.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../keeper/core/time.ts";
import { type Finding, fail, ok } from "./finding.ts";
import { roughly, scansPerDay, tickLister } from "./load.ts";
import { eventReadsPerDay, type Workload } from "./workload.ts";

/** A simulation, the send and its receipt. */
const CALLS_PER_RUN = 3;
/** A page of tasks, and the list of those to process. */
const CALLS_PER_VIEW = 2;
/** Once a minute, the logs of a trailing window are read again, with a block. */
const CALLS_PER_REREAD = 2;
/** However fast the chain is, it takes about this long to send a window and learn that it was mined. */
const MIN_TURN_MS = SECOND_MS;

export function examineEvmLoad(network: EvmConfig, workload: Workload): Finding[] {
  const calls = roughly(jsonRpcCallsPerDay(network, workload, network.eventsEveryMs));
  const text = `About ${calls} JSON-RPC calls a day. Providers count each call of a batch.`;
  return [ok("provider", text), ...examineCapacity(network, workload)];
}

export function jsonRpcCallsPerDay(network: EvmConfig, workload: Workload, eventsEveryMs?: number): number {
  const { passes, sends, runs, checks } = workload.load(eventsEveryMs);
  const views = network.registry ? scansPerDay(network) : 0;
  const reads = eventReadsPerDay(network, workload.blockMs, eventsEveryMs);
  const rereads = Math.min(reads, DAY_MS / MINUTE_MS);
  return (
    passes * CALLS_PER_HEAD +
    checks +
    runs * CALLS_PER_RUN +
    sends +
    views * CALLS_PER_VIEW +
    reads +
    rereads * CALLS_PER_REREAD
  );
}

/** Fails if more is due than `max_in_flight` carries before it expires. Conditions are taken to stay false. */
function examineCapacity({ maxInFlight, chainId }: EvmConfig, workload: Workload): Finding[] {
  const turnMs = Math.max(workload.blockMs, MIN_TURN_MS);
  const peak = busiestSpan(workload, turnMs);
  if (!peak) return [];
  const turns = peak.spanMs / turnMs;
  const due = `${peak.runs.toLocaleString("en")} runs are due within ${formatDuration(peak.spanMs)}`;
  const { name, sendMs } = traitsOf(chainId);
  if (sendMs && peak.runs > Math.max(1, peak.spanMs / sendMs)) {
    const text = `${due}, and ${name} takes one transaction from a key every ${formatDuration(sendMs)}, whatever max_in_flight is.`;
    return [fail("capacity", text, "Spread the jobs over time, or over several keys.")];
  }
  if (peak.runs <= maxInFlight * turns) return [];
  const carried = Math.floor(maxInFlight * turns).toLocaleString("en");
  return [
    fail(
      "capacity",
      `${due}, and max_in_flight = ${maxInFlight} carries about ${carried} in that time. The rest would be missed.`,
      `Raise max_in_flight to ${Math.ceil(peak.runs / turns)} or more, or spread the jobs over time or over several keys.`,
    ),
  ];
}

/** The span with the most runs for its length: one moment's runs before they expire, or the whole day's. */
function busiestSpan({ jobs }: Workload, turnMs: number): { runs: number; spanMs: number } | undefined {
  const ticksOf = tickLister();
  const sending = jobs.filter(({ hasCondition }) => !hasCondition);
  const alike = Map.groupBy(
    sending,
    ({ schedule, settings }) => `${schedule.text} ${settings.graceMs} ${settings.catchUp}`,
  );
  const byMoment = new Map<number, { runs: number; spanMs: number }[]>();
  const day = { runs: 0, spanMs: DAY_MS };
  for (const group of alike.values()) {
    const [{ schedule, settings }] = group as [(typeof group)[number]];
    const ticks = ticksOf(schedule);
    for (const [index, tickMs] of ticks.entries()) {
      const untilNextMs = settings.catchUp ? DAY_MS : (ticks[index + 1] ?? Number.POSITIVE_INFINITY) - tickMs;
      const spanMs = Math.max(turnMs, Math.min(settings.graceMs, untilNextMs));
      byMoment.set(tickMs, [...(byMoment.get(tickMs) ?? []), { runs: group.length, spanMs }]);
      // A job has at most one unmined run, however often it ticks.
      day.runs += group.length * Math.min(1, untilNextMs / turnMs);
    }
  }
  let peak = day.runs > 0 ? { ...day, runs: Math.round(day.runs) } : undefined;
  for (const batches of byMoment.values()) {
    let runs = 0;
    for (const batch of batches.sort((a, b) => a.spanMs - b.spanMs)) {
      runs += batch.runs;
      if (!peak || runs / batch.spanMs >= peak.runs / peak.spanMs) peak = { runs, spanMs: batch.spanMs };
    }
  }
  return peak;
}
