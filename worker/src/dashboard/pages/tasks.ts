import { html } from "hono/html";
import type { Report, TaskPage } from "../../../../keeper/core/views/types.ts";
import { adviceFor } from "../findings.ts";
import { count, counted } from "../format.ts";
import { type Html, pageLink } from "../parts/elements.ts";
import type { Page } from "../parts/layout.ts";
import { keeperNotice, particulars } from "../parts/network.ts";
import { taskFilters, taskTable } from "../parts/task-table.ts";
import { type TaskFilter, tasksPath } from "../paths.ts";

export const TASKS_PER_PAGE = 50;

export function tasksPage(report: Report, filter: TaskFilter, { tasks, total, counts }: TaskPage): Page {
  const title = `Tasks on ${report.name}`;
  const advice = filter.state ? adviceFor(report, filter.state) : "Troubled tasks come first.";
  return {
    title,
    trail: [{ text: report.name, href: tasksPath(report.name) }],
    body: html`${keeperNotice(report)}
      <div class="heading"><h1>${title}</h1><p class="quiet">${advice}</p>${particulars(report)}</div>
      <section id="tasks" class="card">
        ${taskFilters(report.name, counts, filter)}${taskTable(report, tasks)}${pager(report.name, filter, total)}
      </section>`,
  };
}

export function pagesOf(tasks: number): number {
  return Math.max(1, Math.ceil(tasks / TASKS_PER_PAGE));
}

function pager(network: string, filter: TaskFilter, total: number): Html {
  const { page = 1 } = filter;
  const pages = pagesOf(total);
  const link = (text: string, rel: string, to: number) =>
    pageLink(text, rel, tasksPath(network, { ...filter, page: to }));
  return html`<nav class="pager" aria-label="Pages">
    <span class="quiet">${counted(total, "task")}, page ${count(page)} of ${count(pages)}</span>
    ${page > 1 && link("Previous", "prev", page - 1)}
    ${page < pages && link("Next", "next", page + 1)}
  </nav>`;
}
