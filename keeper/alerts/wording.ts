import type { ChannelAlert } from "./types.ts";

export const TITLES: Record<ChannelAlert["kind"], string> = {
  registered: "Registered",
  executed: "Executed",
  cancelled: "Cancelled",
  stranger: "A stranger's task",
  swept: "Swept",
  run_dry: "Run dry",
  short_runway: "Short runway",
  short_fee_runway: "Deposit at risk",
  unserviced: "Unserviced",
  low_balance: "Low balance",
  job_failing: "Job failing",
  missed_tick: "Missed tick",
  stuck_transaction: "Stuck transaction",
  spend_cap: "Spend cap reached",
  relay_unused: "Relay not in use",
  sweep_failing: "Sweep failing",
  nodes_down: "Nodes down",
  signer_down: "Signer down",
  paused: "Paused",
  misconfigured: "Misconfigured",
  alerts_dropped: "Alerts dropped",
};

// Together these fit one Discord message, and a line fits a Slack block even if all of it needs escaping.
const MAX_HEADING = 140;
const MAX_LINE = 500;
const MAX_FOOTER = 140;
const MAX_LINK = 300;
const TASKS_NAMED = 20;

/** What a chat shows for one alert, or for many alike. `lines` can quote a stranger. */
export interface Paragraph {
  heading: string;
  lines: string[];
  footer: string;
  link?: string;
}

export function paragraphOf(alert: ChannelAlert): Paragraph {
  return {
    heading: headingOf(alert, alert.task && `task ${alert.task}`),
    lines: linesOf(alert),
    footer: footerOf(alert),
    link: linkOf(alert),
  };
}

/** Summarises alerts of one kind and status, and quotes only the newest. */
export function summaryOf(alerts: ChannelAlert[], newest: ChannelAlert): Paragraph {
  const tasks = [...new Set(alerts.flatMap(({ task }) => task ?? []))];
  const unnamed = tasks.length > TASKS_NAMED ? ` and ${tasks.length - TASKS_NAMED} more` : "";
  const named = `Tasks: ${oneLine(tasks.slice(0, TASKS_NAMED).join(", "), MAX_LINE / 2)}${unnamed}`;
  const lines = linesOf({ ...newest, text: `Latest: ${newest.text}` });
  return {
    heading: headingOf(newest, `${alerts.length} alerts`),
    lines: tasks.length > 0 ? [named, ...lines] : lines,
    footer: footerOf(newest),
  };
}

function headingOf({ status, kind, network, signer }: ChannelAlert, subject: string | undefined): string {
  const title = {
    event: `🔹 ${TITLES[kind]}`,
    problem: `🔴 ${TITLES[kind]}`,
    recovered: `🟢 Recovered: ${TITLES[kind].toLowerCase()}`,
  }[status];
  return oneLine(
    [title, network, signer && `signer ${signer}`, subject].filter(Boolean).join(" · "),
    MAX_HEADING,
  );
}

function linesOf({ text, fix, status }: ChannelAlert): string[] {
  const lines = fix && status !== "recovered" ? [text, `Fix: ${fix}`] : [text];
  // Every service refuses an empty block.
  return lines.map((line) => oneLine(line, MAX_LINE) || "…");
}

/** The footer gives the time, because an alert may have waited for its channel. */
function footerOf({ atMs, id }: ChannelAlert): string {
  const time = new Date(atMs).toISOString().slice(0, 19).replace("T", " ");
  return oneLine(`${time} UTC · ${id}`, MAX_FOOTER);
}

function linkOf({ link }: ChannelAlert): string | undefined {
  const href = link && URL.parse(link)?.href;
  return href && /^https?:/.test(href) && href.length <= MAX_LINK ? href : undefined;
}

function oneLine(text: string, most: number): string {
  const line = text
    .replace(/[\s\p{Cc}\p{Cf}]+/gu, " ")
    .trim()
    // Each channel also turns mentions off. This covers a bridge that copies the text to another service.
    .replaceAll("@", "@\u200b");
  return (line.length > most ? `${line.slice(0, most - 1)}…` : line).toWellFormed();
}
