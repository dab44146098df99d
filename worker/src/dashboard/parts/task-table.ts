import { html } from "hono/html";
import {
  type Report,
  TASK_STATES,
  type TaskPage,
  type TaskView,
} from "../../../../keeper/core/views/types.ts";
import { count, label } from "../format.ts";
import { type TaskFilter, taskPath, tasksPath } from "../paths.ts";
import { amount, badge, type Html, identifier, moment, prose } from "./elements.ts";

/** The search, and how many of its matches are in each state. */
export function taskFilters(
  network: string,
  counts: TaskPage["counts"],
  { state, search }: TaskFilter,
): Html {
  const states = TASK_STATES.filter((each) => each === state || counts[each] > 0);
  const all = TASK_STATES.reduce((sum, each) => sum + counts[each], 0);
  const chips = [undefined, ...states].map((each) => {
    const href = tasksPath(network, { state: each, search });
    const [word, tasks] = each ? [each, counts[each]] : ["all", all];
    return html`<a id="${network}/chip/${word}" class="chip ${word}" href="${href}" aria-current="${String(each === state)}">
      ${label(word)} <b>${count(tasks)}</b>
    </a>`;
  });
  return html`<div class="filters">
    <nav aria-label="Tasks on ${network} by state">${chips}</nav>
    <form role="search" action="${tasksPath(network)}">
      ${state && html`<input type="hidden" name="state" value="${state}">`}
      <input type="search" name="search" value="${search}" maxlength="100"
        placeholder="Search id, target, owner or call" aria-label="Search tasks on ${network}">
    </form>
  </div>`;
}

export function taskTable(report: Report, tasks: TaskView[]): Html {
  if (tasks.length === 0) {
    return html`<p class="empty">${report.tasks > 0 ? "No task matches." : "No tasks yet."}</p>`;
  }
  return html`<table id="${report.name}/tasks" class="tasks" aria-label="Tasks on ${report.name}">
    <thead><tr><th>Task</th><th>State</th><th>Schedule</th><th>Due</th><th class="number">Funds</th></tr></thead>
    <tbody>${tasks.map((task) => row(report.name, task))}</tbody>
  </table>`;
}

function row(network: string, task: TaskView): Html {
  const { id, source, state, target, call, schedule, reason, amounts, signer, facts } = task;
  const nextAtMs = task.retryAtMs ?? task.dueAtMs;
  return html`<tr id="${network}/task/${id}">
    <th scope="row">
      <a href="${taskPath(network, id)}">${source === "registry" ? `#${id}` : id}</a>
      <small>${call ? `${call} on` : "calls"} ${identifier(target)}</small>
      ${signer && html`<small>signed by ${signer}</small>`}
    </th>
    <td>${badge(state)}${reason && html`<small class="reason"><bdi>${prose(reason)}</bdi></small>`}</td>
    <td>${prose(label(schedule))}${!!facts.queued && html`<small>${count(Number(facts.queued))} queued</small>`}</td>
    <td data-label="Due">${nextAtMs !== undefined && moment(nextAtMs)}</td>
    <td data-label="Funds" class="number">${amounts.balance && amount(amounts.balance.value, amounts.balance.coin)}</td>
  </tr>`;
}
