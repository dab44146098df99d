// What it costs to look for events, at each interval that an operator might choose.
import { formatDuration, formatExactDuration } from "../../keeper/core/duration.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS } from "../../keeper/core/time.ts";
import { jsonRpcCallsPerDay } from "./evm-load.ts";
import { type Finding, ok, warn } from "./finding.ts";
import { freeShareOf, roughly, type Use, useOf } from "./load.ts";
import { eventReadsPerDay, type Workload } from "./workload.ts";

const CHOICES_MS = [5 * SECOND_MS, 15 * SECOND_MS, MINUTE_MS, 5 * MINUTE_MS];
/** An algod keeps about 1,000 rounds, and this leaves room for an outage. */
const MAX_ALGORAND_INTERVAL_MS = 30 * MINUTE_MS;

/** `others` is the use of the config's other networks, which share the plan's quotas. */
export function examineEvents(workload: Workload, others: Use[]): Finding[] {
  const { network, blockMs } = workload;
  const { eventsEveryMs, chain } = network;
  if (eventReadsPerDay(network, blockMs) === 0) return [];
  const block = chain === "evm" ? "block" : "round";
  const intervals = new Set([undefined, ...CHOICES_MS.filter((ms) => ms > blockMs), eventsEveryMs]);
  const choices = [...intervals]
    .map((everyMs) => {
      const use = useOf(workload.load(everyMs));
      const share = freeShareOf([use, ...others]);
      const choice = everyMs ? `events_every = "${formatExactDuration(everyMs)}"` : `Every ${block}`;
      const calls =
        network.chain === "evm"
          ? `, ${roughly(jsonRpcCallsPerDay(network, workload, everyMs))} JSON-RPC calls`
          : "";
      const verdict = share < 1 ? "fits" : "does not fit";
      const cost = `${roughly(use.requests)} Durable Object requests, ${roughly(use.rows)} rows${calls}`;
      return {
        everyMs,
        text: `${choice}: ${cost} a day. ${Math.ceil(share * 100)}% of the Free plan, so it ${verdict}.`,
      };
    })
    .sort((a, b) => (a.everyMs ?? 0) - (b.everyMs ?? 0));

  const interval = eventsEveryMs ? `every ${formatDuration(eventsEveryMs)}` : `in every ${block}`;
  const note =
    chain === "evm"
      ? "One read serves every event job."
      : `At any interval each round is read, which takes ${roughly(DAY_MS / blockMs)} node requests a day.`;
  const text = `It looks for events ${interval}. ${note} The runs themselves cost more.`;
  const isRisky = chain === "algorand" && (eventsEveryMs ?? 0) > MAX_ALGORAND_INTERVAL_MS;
  const finding = isRisky
    ? warn(
        "events",
        `${text} A node keeps about 1,000 rounds, so events may be missed.`,
        'Set events_every = "30m" or less.',
      )
    : ok("events", text);
  return [{ ...finding, choices: choices.map((choice) => choice.text) }];
}
