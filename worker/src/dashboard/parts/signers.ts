import { html } from "hono/html";
import type { Report } from "../../../../keeper/core/views/types.ts";
import { briefAmount, count } from "../format.ts";
import { amount, badge, type Html, identifier } from "./elements.ts";
import { balanceAge, runwayOf } from "./figures.ts";

export function signerTable(network: string, signers: Report[]): Html {
  return html`<table id="${network}/signers" class="tasks" aria-label="Signers on ${network}">
    <thead><tr>
      <th>Signer</th><th>State</th><th class="number">Spendable</th>
      <th class="number">Runway</th><th class="number">Spent today</th>
    </tr></thead>
    <tbody>${signers.map(row)}</tbody>
  </table>`;
}

function row(report: Report): Html {
  const { name, signer, address, causes, warnings, paused, flights, funds, coin, dailySpend } = report;
  const condition = paused ? "paused" : causes.length + warnings.length > 0 ? "troubled" : "healthy";
  return html`<tr id="${name}/signer/${signer}">
    <th scope="row">${signer ?? "The network's key"}${address && html`<small>${identifier(address)}</small>`}</th>
    <td>${badge(condition)}<small>${count(flights)} in flight</small></td>
    <td data-label="Spendable" class="number">${funds && html`${amount(funds.spendable, coin)}<small>${balanceAge(report)}</small>`}</td>
    <td data-label="Runway" class="number">${runwayOf(report)[0]}</td>
    <td data-label="Spent today" class="number">
      ${amount(report.today.spent, coin)}${!!dailySpend && html`<small>of ${briefAmount(dailySpend, coin)}</small>`}
    </td>
  </tr>`;
}
