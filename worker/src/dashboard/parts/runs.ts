// A task's runs: those that wait, and those in its history.
import { html } from "hono/html";
import type { NumberedEntry } from "../../../../keeper/core/ports/store.ts";
import type { Report, TaskView } from "../../../../keeper/core/views/types.ts";
import { count, counted, lateness } from "../format.ts";
import { amount, badge, dateAndTime, type Html, identifier, moment, prose, transaction } from "./elements.ts";

export function queueCard(report: Report, task: TaskView): Html | false {
  const { queue = [], facts } = task;
  const unlisted = Number(facts.queued) - queue.length;
  const rows = queue.map(
    ({ key, dueMs, stage, failures, retryAtMs = 0 }) => html`<tr id="run/${encodeURIComponent(key)}">
      <th scope="row">${causeOf(report, task, key)}</th>
      <td>${badge(stage)}${failures > 0 && html`<small>${counted(failures, "failure")}</small>`}</td>
      <td data-label="Came">${moment(dueMs)}</td>
      <td data-label="Next try">${retryAtMs > Date.now() && moment(retryAtMs)}</td>
    </tr>`,
  );
  return (
    queue.length > 0 &&
    html`<section id="queue" class="card">
      <header><h2>Queue <span class="quiet">${counted(Number(facts.queued), "run")}, oldest first</span></h2></header>
      <table aria-label="Queue">
        <thead><tr><th>Run</th><th>State</th><th>Came</th><th>Next try</th></tr></thead>
        <tbody>${rows}</tbody>
      </table>
      ${unlisted > 0 && html`<p class="empty">And ${count(unlisted)} more.</p>`}
    </section>`
  );
}

export function historyTable(report: Report, task: TaskView, entries: NumberedEntry[]): Html {
  if (entries.length === 0) return html`<p class="empty">This keeper has recorded nothing for it.</p>`;
  const money = (name: string, value = 0n) =>
    html`<td data-label="${name}" class="number">${value > 0n && amount(value, report.coin)}</td>`;
  const rows = entries.map((entry) => {
    const { number, atMs, outcome, run, reason, txId, tasks, lateMs } = entry;
    return html`<tr id="entry-${number}">
      <th scope="row">${moment(atMs)}${run && html`<small>${causeOf(report, task, run)}</small>`}</th>
      <td>${badge(outcome)}${reason && html`<small><bdi>${prose(reason)}</bdi></small>`}</td>
      <td>${txId && transaction(txId, report.explorer)}${tasks.length > 1 && sharedBy(tasks)}</td>
      <td data-label="Late by" class="number">${lateMs !== undefined && lateness(lateMs)}</td>
      ${money("Fee", entry.fee)}${money("Value", entry.value)}${money("Earned", entry.earned)}
    </tr>`;
  });
  return html`<table class="history" aria-label="History">
    <thead><tr>
      <th>When, and why</th><th>Outcome</th><th>Transaction</th><th class="number">Late by</th>
      <th class="number">Fee</th><th class="number">Value</th><th class="number">Earned</th>
    </tr></thead>
    <tbody>${rows}</tbody>
  </table>`;
}

/** Why a run happened, which its key tells. A webhook's sender chooses its key, so that can have any form. */
function causeOf({ heightName }: Report, { facts }: TaskView, key: string): Html {
  const shown = identifier(key);
  if (key.startsWith("manual-")) return html`By hand, ${shown}`;
  if (facts.trigger === "webhook") return html`Webhook ${shown}`;
  if (/^\d{13}$/.test(key)) return html`Tick of ${dateAndTime(Number(key))}`;
  const [, height] = /^block:(\d+)$/.exec(key) ?? [];
  if (height) return html`Due at ${heightName} ${count(Number(height))}`;
  const [, eventHeight] = /^(\d+)(?::\d+)+$/.exec(key) ?? [];
  return eventHeight
    ? html`Event ${shown} in ${heightName} ${count(Number(eventHeight))}`
    : html`Run ${shown}`;
}

/** Explains that the row's fee and earnings are those of a transaction that several tasks shared. */
function sharedBy(tasks: string[]): Html {
  return html`<small>for ${counted(tasks.length, "task")} in all</small>`;
}
