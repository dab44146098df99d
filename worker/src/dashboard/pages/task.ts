import { html } from "hono/html";
import { formatAmount } from "../../../../keeper/core/amount.ts";
import type { NumberedEntry } from "../../../../keeper/core/ports/store.ts";
import type { Report, TaskView } from "../../../../keeper/core/views/types.ts";
import { ADVICE } from "../findings.ts";
import { count, counted, label, lateness, runway } from "../format.ts";
import {
  amount,
  badge,
  commandButton,
  type Html,
  identifier,
  moment,
  transaction,
} from "../parts/elements.ts";
import type { Page } from "../parts/layout.ts";
import { commandPath, taskPath, tasksPath } from "../paths.ts";

export const HISTORY_PER_PAGE = 25;

/** `history` holds one entry more than a page, if there are older ones. */
export function taskPage(report: Report, task: TaskView, history: NumberedEntry[]): Page {
  const { name } = report;
  const title = task.source === "registry" ? `Task #${task.id}` : task.id;
  const shown = history.slice(0, HISTORY_PER_PAGE);
  const older = history.length > shown.length && `${taskPath(name, task.id)}?before=${shown.at(-1)?.number}`;
  return {
    title: `${title} on ${name}`,
    trail: [{ text: name, href: tasksPath(name) }],
    body: html`<header class="heading">
        <div><h1>${title} ${badge(task.state)}</h1><p class="quiet">${ADVICE[task.state] ?? label(task.schedule)}</p></div>
        ${!report.watching && buttons(name, task)}
      </header>
      ${task.reason && lastError(task)}
      <section id="details" class="card" aria-label="Details"><dl class="facts">${facts(report, task)}</dl></section>
      ${!!task.output?.length && output(task.output)}
      <section id="history" class="card">
        <header><h2>History</h2></header>
        ${historyTable(report, task, shown)}
        ${older && html`<a class="more" href="${older}">Older</a>`}
      </section>`,
  };
}

function buttons(network: string, { id, facts }: TaskView): Html {
  return html`<div class="buttons">
    ${facts.manual === true && commandButton("Run now", commandPath(network, "run", id), "The run is queued.")}
    ${commandButton("Retry now", commandPath(network, "retry-now", id), "Sent.")}
  </div>`;
}

function output(lines: string[]): Html {
  return html`<section id="output" class="card">
    <header><h2>Output <span class="quiet">of the code's last run</span></h2></header>
    <pre>${lines.join("\n")}</pre>
  </section>`;
}

function lastError({ reason, failures }: TaskView): Html {
  const streak = html`Last error <span class="quiet">${counted(failures, "failure")} in a row</span>`;
  return html`<section id="reason" class="card">
    <header><h2>${failures > 0 ? streak : "Why it is not running"}</h2></header>
    <pre>${reason}</pre>
  </section>`;
}

function facts({ heightName, coin }: Report, task: TaskView) {
  const { dueAtMs, dueHeight, retryAtMs, runwayMs, feeNeeded } = task;
  const rows: Record<string, Html | string | false | undefined> = {
    target: html`<code>${task.target}</code>`,
    call: task.call && html`<code>${task.call}</code>`,
    owner: task.owner && html`<code>${task.owner}</code>`,
    signer: task.signer,
    schedule: label(task.schedule),
    due:
      dueAtMs !== undefined &&
      html`${moment(dueAtMs)}${dueHeight !== undefined && `, at ${heightName} ${count(dueHeight)}`}`,
    next_try: retryAtMs !== undefined && moment(retryAtMs),
    runway: runwayMs !== undefined && runway(runwayMs),
    fee_needed: feeNeeded !== undefined && formatAmount(feeNeeded, coin),
  };
  for (const [key, { value, coin }] of Object.entries(task.amounts)) rows[key] = formatAmount(value, coin);
  for (const [key, value] of Object.entries(task.facts))
    rows[key] ??= typeof value === "boolean" ? (value ? "Yes" : "No") : String(value);
  return Object.entries(rows).map(
    ([key, value]) => value && html`<div><dt>${label(key)}</dt><dd>${value}</dd></div>`,
  );
}

function historyTable(report: Report, task: TaskView, entries: NumberedEntry[]): Html {
  const { coin, explorer } = report;
  if (entries.length === 0) return html`<p class="empty">This keeper has recorded nothing for it.</p>`;
  // A tick's key only repeats its time, so only the keys of queued runs are shown.
  const hasQueue = "queued" in task.facts;
  const rows = entries.map(
    ({
      number,
      atMs,
      outcome,
      run,
      reason,
      txId,
      tasks,
      lateMs,
      fee,
      earned,
      value = 0n,
    }) => html`<tr id="entry-${number}">
      <th scope="row">${moment(atMs)}${run && hasQueue && html`<small>run ${identifier(run)}</small>`}</th>
      <td>${badge(outcome)}${reason && html`<small><bdi>${reason}</bdi></small>`}</td>
      <td>${txId && transaction(txId, explorer)}${tasks.length > 1 && sharedBy(tasks)}${value > 0n && html`<small>carried ${amount(value, coin)}</small>`}</td>
      <td data-label="Late by" class="number">${lateMs !== undefined && lateness(lateMs)}</td>
      <td data-label="Fee" class="number">${fee > 0n && amount(fee, coin)}</td>
      <td data-label="Earned" class="number">${earned > 0n && amount(earned, coin)}</td>
    </tr>`,
  );
  return html`<table class="history" aria-label="History">
    <thead><tr>
      <th>When</th><th>Outcome</th><th>Transaction</th>
      <th class="number">Late by</th><th class="number">Fee</th><th class="number">Earned</th>
    </tr></thead>
    <tbody>${rows}</tbody>
  </table>`;
}

/** Explains that the row's fee and earnings are those of a transaction that several tasks shared. */
function sharedBy(tasks: string[]): Html {
  return html`<small>for ${counted(tasks.length, "task")} in all</small>`;
}
