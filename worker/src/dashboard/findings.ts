import type { ChannelStatus } from "../../../keeper/alerts/types.ts";
import { TITLES } from "../../../keeper/alerts/wording.ts";
import type { Report, TaskState } from "../../../keeper/core/views/types.ts";
import type { NetworkStatus } from "../networks.ts";
import { count, counted, label } from "./format.ts";
import { taskPath, tasksPath } from "./paths.ts";
import { FREE_QUOTAS, NEARLY_SPENT } from "./quotas.ts";

const JOBS_NAMED = 5;
const IDS_NAMED = 10;

/** Something that the operator should act on. A stranger's broken task is not a finding. */
export interface Finding {
  network?: string;
  title: string;
  text: string;
  fix?: string;
  href?: string;
}

const ADVICE: Partial<Record<TaskState, string>> = {
  stalled: "Due work was not served in time. Check this keeper's balance, nodes and fee caps, then retry it.",
  starved: "It cannot pay for one run. Its creator must top it up.",
  failing: "Its call or its check reverts. Mend the cause, then retry it or wait for the next try.",
  unprofitable: "It costs more than it pays. Its creator must raise the fee.",
};

/** What to do about a task in this state. */
export function adviceFor({ paused, watching }: Report, state: TaskState): string | undefined {
  if (state === "stalled" && watching) return "No keeper serves this work, and this one only watches.";
  if (state === "stalled" && paused)
    return "Due work was not served, and the keeper is paused. Resume it first.";
  return ADVICE[state];
}

export function findingsOf(statuses: NetworkStatus[]): Finding[] {
  const reports = statuses.flatMap((status) => ("report" in status ? [status.report] : []));
  return [
    ...statuses.flatMap((status) =>
      ofNetwork(status).map((finding) => ({ ...finding, network: status.name })),
    ),
    ...ofQuotas(reports.filter(({ plan }) => plan === "free")),
  ];
}

export function ofNetwork(status: NetworkStatus): Finding[] {
  if (!("report" in status)) {
    const fix = "Read the Worker's logs. On the Free plan, see whether a daily quota is spent.";
    return [{ title: "Not answering", text: status.error, fix }];
  }
  const { report, channels } = status;
  return [...ofKeeper(report), ...ofJobs(report), ...ofStalls(report), ...channels.flatMap(ofChannel)];
}

export function tasksIn({ counts }: Report, state: TaskState): number {
  return counts.reduce((sum, row) => sum + (row.state === state ? row.count : 0), 0);
}

export function ofKeeper({ causes, warnings }: Report): Finding[] {
  return [...causes, ...warnings].map(({ kind, signer, text, fix }) => {
    const title = kind === "unreachable" ? "Not answering" : TITLES[kind];
    return { title: signer ? `${title}: signer ${signer}` : title, text, fix };
  });
}

function ofJobs(report: Report): Finding[] {
  const { failing, starved, unprofitable } = report.troubled;
  const jobs = [...failing, ...starved, ...unprofitable].filter(({ source }) => source === "jobs");
  const findings: Finding[] = jobs.slice(0, JOBS_NAMED).map(({ id, reason, fix }) => ({
    title: `Job ${id} is failing`,
    text: reason ?? "",
    fix: fix ?? ADVICE.failing,
    href: taskPath(report.name, id),
  }));
  if (jobs.length > JOBS_NAMED) {
    findings.push({
      title: "More jobs are failing",
      text: idsOf(jobs.slice(JOBS_NAMED)),
      href: tasksPath(report.name, { state: "failing" }),
    });
  }
  return findings;
}

function ofStalls(report: Report): Finding[] {
  const stalled = tasksIn(report, "stalled");
  if (stalled === 0) return [];
  return [
    {
      title: `${counted(stalled, "task")} stalled`,
      text: idsOf(report.troubled.stalled),
      fix: adviceFor(report, "stalled"),
      href: tasksPath(report.name, { state: "stalled" }),
    },
  ];
}

function idsOf(tasks: { id: string }[]): string {
  const ids = tasks.slice(0, IDS_NAMED).map(({ id }) => id);
  return `Tasks: ${ids.join(", ")}${tasks.length > ids.length ? ", …" : ""}`;
}

function ofChannel({ name, problem }: ChannelStatus): Finding[] {
  return problem ? [{ title: `${label(name)} is not accepting alerts`, ...problem }] : [];
}

function ofQuotas(reports: Report[]): Finding[] {
  return FREE_QUOTAS.flatMap(({ name, limit, used }) => {
    const total = reports.reduce((sum, { today }) => sum + used(today), 0);
    if (total < NEARLY_SPENT * limit) return [];
    return {
      title: "A Free quota is nearly spent",
      text: `${name}: ${count(total)} of ${count(limit)} today. Past it, the keeper stops until 00:00 UTC.`,
      fix: 'Run fast jobs less often, or move to Workers Paid and set plan = "paid".',
    };
  });
}
