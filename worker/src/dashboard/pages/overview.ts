import { html } from "hono/html";
import type { Overview } from "../../../../durable-objects/network-object.ts";
import { type Report, TROUBLED_STATES } from "../../../../keeper/core/views/types.ts";
import type { NetworkStatus } from "../../networks.ts";
import { findingsOf, ofNetwork, tasksIn } from "../findings.ts";
import { count, counted } from "../format.ts";
import { charts } from "../parts/charts.ts";
import { badge, commandButton, type Html } from "../parts/elements.ts";
import { figures, usage } from "../parts/figures.ts";
import type { Page } from "../parts/layout.ts";
import { findingList, particulars } from "../parts/network.ts";
import { signerTable } from "../parts/signers.ts";
import { taskFilters, taskTable } from "../parts/task-table.ts";
import { commandPath, tasksPath } from "../paths.ts";

export function overviewPage(statuses: NetworkStatus<Overview>[]): Page {
  const answered = statuses.filter((status) => "report" in status);
  const reports = answered.map(({ report }) => report);
  const findings = findingsOf(statuses);
  const well = findings.length === 0;
  const title = well ? "All is well" : `${counted(findings.length, "thing")} to look at`;
  return {
    title,
    body: html`<section id="verdict" class="verdict ${well ? "well" : "unwell"}">
        <h1>${title}</h1>
        ${well ? reassurance(reports) : findingList(findings)}
      </section>
      ${answered.map(panel)}`,
  };
}

/** When there are no findings, any troubled task belongs to a stranger. */
function reassurance(reports: Report[]): Html {
  const tasks = reports.reduce((sum, report) => sum + report.tasks, 0);
  const troubled = reports
    .flatMap((report) => TROUBLED_STATES.map((state) => tasksIn(report, state)))
    .reduce((sum, each) => sum + each, 0);
  const paused = reports.reduce((sum, report) => sum + tasksIn(report, "paused"), 0);
  const theirs = troubled === 1 ? "needs its creator" : "need their creators";
  return html`<p class="quiet">
    ${counted(tasks, "task")} on ${counted(reports.length, "network")}${paused > 0 && `, with ${count(paused)} paused`}.
    ${troubled > 0 ? `${count(troubled)} ${theirs}, and nothing needs you.` : "Nothing needs you."}
  </p>`;
}

function panel(status: { name: string } & Overview): Html {
  const { report, tasks: worst, history } = status;
  const { name, paused, watching } = report;
  const condition = ofNetwork(status).length > 0 ? "troubled" : watching ? "watching" : "healthy";
  const toggle = paused
    ? commandButton("Resume", commandPath(name, "resume"), `Resumed ${name}.`)
    : commandButton("Pause", commandPath(name, "pause"), `Paused ${name}.`);
  const more = html`<a class="more" href="${tasksPath(name)}">All ${counted(worst.total, "task")}</a>`;
  return html`<section id="${name}/panel" class="card" aria-label="${name}">
    <header>
      <div><h2>${name} ${badge(paused ? "paused" : condition)}</h2>${particulars(report)}</div>
      ${(paused || !watching) && toggle}
    </header>
    ${figures(report)}
    ${report.signers && signerTable(report.name, report.signers)}
    <div class="trends">${charts(report, history)}${usage(report)}</div>
    ${taskFilters(name, worst.counts, {})}
    ${taskTable(report, worst.tasks)}
    ${worst.total > worst.tasks.length && more}
  </section>`;
}
