import { html } from "hono/html";
import { formatAmount } from "../../../../keeper/core/amount.ts";
import type { NumberedEntry } from "../../../../keeper/core/ports/store.ts";
import { type Report, type TaskView, TROUBLED_STATES } from "../../../../keeper/core/views/types.ts";
import { adviceFor } from "../findings.ts";
import { count, counted, label, runway } from "../format.ts";
import { badge, commandButton, type Html, moment, pageLink, prose } from "../parts/elements.ts";
import type { Page } from "../parts/layout.ts";
import { keeperNotice, particulars } from "../parts/network.ts";
import { historyTable, queueCard } from "../parts/runs.ts";
import { commandPath, taskPath, tasksPath } from "../paths.ts";

export const HISTORY_PER_PAGE = 25;
/** Bounds the address. From further back than this many pages, Newer ends by jumping to the newest. */
const MAX_CURSORS = 50;

/**
 * `history` holds one entry more than a page, if there are older ones. It can only be read backwards, so `cursors`
 * has the start of each page on the way to this one, which is the last.
 */
export function taskPage(report: Report, task: TaskView, history: NumberedEntry[], cursors: number[]): Page {
  const { name } = report;
  const title = task.source === "registry" ? `Task #${task.id}` : task.id;
  const shown = history.slice(0, HISTORY_PER_PAGE);
  const oldest = history.length > shown.length && shown.at(-1);
  const link = (text: string, rel: string, to: number[]) =>
    pageLink(text, rel, `${taskPath(name, task.id, to.slice(-MAX_CURSORS))}#history`);
  const links = [
    cursors.length > 0 && link("Newer", "prev", cursors.slice(0, -1)),
    oldest && link("Older", "next", [...cursors, oldest.number]),
  ];
  return {
    title: `${title} on ${name}`,
    trail: [{ text: name, href: tasksPath(name) }],
    body: html`${keeperNotice(report)}
      <header class="heading">
        <div>
          <h1>${title} ${badge(task.state)}</h1>
          <p class="quiet">${task.fix ?? adviceFor(report, task.state) ?? prose(label(task.schedule))}</p>
          ${particulars(report)}
        </div>
        ${!report.watching && buttons(name, task)}
      </header>
      ${task.reason && reasonCard(task, task.reason)}
      <section id="details" class="card" aria-label="Details"><dl class="facts">${facts(report, task)}</dl></section>
      ${queueCard(report, task)}
      ${!!task.output?.length && output(task.output)}
      <section id="history" class="card">
        <header><h2>History</h2></header>
        ${historyTable(report, task, shown)}
        ${links.some(Boolean) && html`<nav class="pager" aria-label="Pages of history">${links}</nav>`}
      </section>`,
  };
}

function buttons(network: string, { id, state, facts }: TaskView): Html | false {
  const pathOf = (order: string) => `${commandPath(network, order)}?task=${encodeURIComponent(id)}`;
  // Only a change of the config brings back a job that the config disables.
  if (facts.enabled === false) return false;
  const toggle =
    state === "paused"
      ? commandButton("Resume", pathOf("resume"), `Resumed ${id}.`)
      : commandButton("Pause", pathOf("pause"), `Paused ${id}.`);
  return html`<div class="buttons">
    ${facts.manual === true && commandButton("Run now", commandPath(network, "run", id), "The run is queued.")}
    ${commandButton("Retry now", commandPath(network, "retry-now", id), "Sent.")}
    ${toggle}
  </div>`;
}

function output(lines: string[]): Html {
  return html`<section id="output" class="card">
    <header><h2>Output <span class="quiet">of the code's last run</span></h2></header>
    <pre>${lines.join("\n")}</pre>
  </section>`;
}

/** A healthy task can have a reason too, such as a condition that was false at its last check. */
function reasonCard({ state, failures }: TaskView, reason: string): Html {
  const streak = html`Last error <span class="quiet">${counted(failures, "failure")} in a row</span>`;
  const isStopped = [...TROUBLED_STATES, "paused"].includes(state);
  const title = isStopped ? "Why it is not running" : "Last check";
  return html`<section id="reason" class="card">
    <header><h2>${failures > 0 && state !== "paused" ? streak : title}</h2></header>
    <pre>${prose(reason)}</pre>
  </section>`;
}

function facts({ heightName, coin }: Report, task: TaskView) {
  const { dueAtMs, dueHeight, retryAtMs, runwayMs, feeNeeded } = task;
  const rows: Record<string, Html | string | false | undefined> = {
    target: html`<code>${task.target}</code>`,
    call: task.call && html`<code>${task.call}</code>`,
    owner: task.owner && html`<code>${task.owner}</code>`,
    signer: task.signer,
    schedule: prose(label(task.schedule)),
    due:
      dueAtMs !== undefined &&
      html`${moment(dueAtMs)}${dueHeight !== undefined && `, at ${heightName} ${count(dueHeight)}`}`,
    next_try: retryAtMs !== undefined && moment(retryAtMs),
    runway: runwayMs !== undefined && runway(runwayMs),
    fee_needed: feeNeeded !== undefined && formatAmount(feeNeeded, coin),
  };
  for (const [key, { value, coin }] of Object.entries(task.amounts)) rows[key] = formatAmount(value, coin);
  for (const [key, value] of Object.entries(task.facts))
    rows[key] ??= typeof value === "boolean" ? (value ? "Yes" : "No") : prose(String(value));
  return Object.entries(rows).map(
    ([key, value]) => value && html`<div><dt>${label(key)}</dt><dd>${value}</dd></div>`,
  );
}
