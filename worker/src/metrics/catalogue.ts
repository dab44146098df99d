import type { ChannelStatus } from "../../../keeper/alerts/types.ts";
import { SOURCE_NAMES } from "../../../keeper/core/ports/source.ts";
import { OUTCOMES } from "../../../keeper/core/ports/store.ts";
import { SECOND_MS } from "../../../keeper/core/time.ts";
import { type Report, TASK_STATES } from "../../../keeper/core/views/types.ts";
import type { Sample } from "./exposition.ts";

interface Metric {
  name: string;
  help: string;
  read(report: Report, channels: ChannelStatus[]): Sample[];
}

/** Every label comes from the config or from a fixed list. No task id or text from a chain is one. */
export const NETWORK_METRICS: Metric[] = [
  plain("healthy", "Whether the keeper is alive, configured and funded.", (r) => r.causes.length === 0),
  plain("served", "Whether due work is being served, by anyone.", (r) => r.service === "served"),
  plain("paused", "Whether sending is paused.", (r) => r.paused),
  plain("watching", "Whether the keeper only watches.", (r) => r.watching),
  {
    name: "problem",
    help: "Present for each kind of trouble that the keeper itself has.",
    read: ({ causes, warnings }) =>
      [...new Set([...causes, ...warnings].map(({ kind }) => kind))].map((kind) => ({
        labels: { kind },
        value: 1,
      })),
  },
  {
    name: "tasks",
    help: "Tasks, by source and state.",
    read: ({ counts }) =>
      SOURCE_NAMES.flatMap((source) =>
        TASK_STATES.map((state) => ({
          labels: { source, state },
          value: counts.find((row) => row.source === source && row.state === state)?.count ?? 0,
        })),
      ),
  },
  plain("flights", "Transactions sent and not yet settled.", (r) => r.flights),
  plain("head_height", "The newest round or block seen.", (r) => r.head?.height),
  seconds("last_scan_timestamp_seconds", "When the last full scan ended.", (r) => r.scannedAtMs),

  perSigner(coins("balance_coins", "The keeper's balance.", (r) => r.funds?.balance)),
  perSigner(coins("spendable_coins", "The balance, less what the chain locks.", (r) => r.funds?.spendable)),
  perSigner(coins("min_balance_coins", "The min_balance setting.", (r) => r.minBalance)),
  perSigner(
    seconds("runway_seconds", "How long the balance lasts. Absent unless it is falling.", (r) => r.runwayMs),
  ),

  {
    name: "outcomes_total",
    help: "How attempts at due work ended.",
    read: ({ totals }) =>
      OUTCOMES.map((outcome) => ({ labels: { outcome }, value: totals.outcomes[outcome] })),
  },
  seconds("lateness_seconds_total", "Time from due to run, summed over executions.", (r) => r.totals.lateMs),
  coins("earned_coins_total", "What registries have paid the keeper.", (r) => r.totals.earned),
  coins("fees_coins_total", "Transaction fees paid.", (r) => r.totals.fees),
  plain("node_requests_total", "Requests made to nodes.", (r) => r.totals.nodeRequests),
  plain("node_faults_total", "Times that no node gave a usable answer.", (r) => r.totals.nodeFaults),

  plain("today_passes", "Passes since 00:00 UTC, each a Durable Object request.", (r) => r.today.passes),
  plain("today_rows_written", "Rows written since 00:00 UTC.", (r) => r.today.rowsWritten),
  seconds("today_busy_seconds", "Time spent in passes since 00:00 UTC.", (r) => r.today.busyMs),
  perSigner(
    coins("today_spent_coins", "What has counted against daily_spend since 00:00 UTC.", (r) => r.today.spent),
  ),
  perSigner(coins("daily_spend_coins", "The daily_spend setting.", (r) => r.dailySpend)),

  perChannel("alerts_waiting", "Alerts that a channel has yet to accept.", (c) => c.waiting),
  perChannel("alert_delivery_failures", "Failed tries since a channel last accepted one.", (c) => c.failures),
];

/** What is not known has no sample, because a zero would be a claim. */
function plain(name: string, help: string, pick: (report: Report) => number | boolean | undefined): Metric {
  return { name, help, read: (report) => sample(pick(report), 1) };
}

function seconds(name: string, help: string, pickMs: (report: Report) => number | undefined): Metric {
  return { name, help, read: (report) => sample(pickMs(report), SECOND_MS) };
}

function coins(name: string, help: string, pick: (report: Report) => bigint | undefined): Metric {
  return {
    name,
    help,
    read: (report) => sample(pick(report), 10 ** report.coin.decimals, { coin: report.coin.symbol }),
  };
}

/** For what belongs to one account. The network's own key has no `signer` label. */
function perSigner({ read, ...metric }: Metric): Metric {
  const readOne = (report: Report): Sample[] =>
    read(report, []).map(({ labels, value }) => ({
      labels: report.signer ? { signer: report.signer, ...labels } : labels,
      value,
    }));
  return { ...metric, read: (report) => (report.signers ?? [report]).flatMap(readOne) };
}

function perChannel(name: string, help: string, pick: (channel: ChannelStatus) => number): Metric {
  return {
    name,
    help,
    read: (_, channels) => channels.map((each) => ({ labels: { channel: each.name }, value: pick(each) })),
  };
}

function sample(value: number | bigint | boolean | undefined, perUnit: number, labels = {}): Sample[] {
  return value === undefined ? [] : [{ labels, value: Number(value) / perUnit }];
}
