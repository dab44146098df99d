import { html } from "hono/html";
import { added } from "../../../../keeper/core/views/merge.ts";
import type { Report } from "../../../../keeper/core/views/types.ts";
import { briefAmount, count, counted, lateness, runway } from "../format.ts";
import { FREE_QUOTAS, NEARLY_SPENT } from "../quotas.ts";
import { lastDay } from "./charts.ts";
import { amount, type Html, moment } from "./elements.ts";

export function figures(report: Report): Html {
  const { coin, flights } = report;
  const { earned, fees, value, executions, lateMs } = added(lastDay(report));
  const pace = executions > 0 ? `${lateness(lateMs / executions)} late on average, ` : "";
  const parts = Object.entries({ Earned: earned, Fees: fees, Value: value }).map(
    ([name, part]) => html`<span class="part">${name} ${amount(part, coin)}</span> `,
  );
  return html`<dl class="figures">
    ${!report.signers && [balance(report), figure("Runway", ...runwayOf(report))]}
    ${figure("Net, 24 hours", amount(earned - fees - value, coin), html`${parts}`)}
    ${figure("Runs, 24 hours", count(executions), `${pace}${count(flights)} in flight`)}
  </dl>`;
}

function balance(report: Report): Html {
  const { funds, coin, minBalance } = report;
  if (!funds) return figure("Spendable balance", "–", "No balance read");
  const note = html`<span class="part">${balanceAge(report)}</span>
    <span class="part">Warns below ${amount(minBalance, coin)}</span>`;
  return figure("Spendable balance", amount(funds.spendable, coin), note);
}

export function balanceAge({ fundsReadAtMs }: Report): Html {
  return fundsReadAtMs === undefined ? html`Read at an unknown time` : html`Read ${moment(fundsReadAtMs)}`;
}

/** How long one account's balance lasts, and what that rests on. Without a rate, it is counted in runs. */
export function runwayOf(report: Report): [estimate: string, basis: string] {
  const { funds, runwayMs } = report;
  if (!funds) return ["–", ""];
  if (runwayMs === 0) return ["None", "The account is empty"];
  if (runwayMs !== undefined) return [runway(runwayMs), "At the rate of the last day"];
  const { earned, fees, value, executions } = added(lastDay(report));
  const burnt = fees + value - earned;
  if (executions === 0) return ["–", "No recent run to judge by"];
  if (burnt <= 0n) return ["Steady", "Recent runs have paid for themselves"];
  return [counted((funds.spendable * BigInt(executions)) / burnt, "run"), "At the recent cost of a run"];
}

function figure(name: string, value: Html | string, note: Html | string): Html {
  return html`<div><dt>${name}</dt><dd>${value}<small>${note}</small></dd></div>`;
}

export function usage({ plan, today, dailySpend, coin, signers }: Report): Html {
  const quotas = FREE_QUOTAS.map(({ name, limit, used }) =>
    plan === "free"
      ? gauge(name, `${count(used(today))} of ${count(limit)}`, used(today) / limit)
      : gauge(name, count(used(today))),
  );
  const spend =
    !signers &&
    dailySpend &&
    gauge(
      "Spend cap",
      `${briefAmount(today.spent, coin)} of ${briefAmount(dailySpend, coin)}`,
      Number(today.spent) / Number(dailySpend),
    );
  return html`<div class="usage">
    <h3>${plan === "free" ? "Free quotas today" : "Usage today"}</h3>
    <dl>${quotas}${spend || ""}${gauge("Node requests", count(today.nodeRequests))}</dl>
  </div>`;
}

function gauge(name: string, text: string, share?: number): Html {
  const meter =
    share !== undefined &&
    html`<meter value="${share.toFixed(3)}" high="${NEARLY_SPENT}" optimum="0" aria-label="${name}"></meter>`;
  return html`<div><dt>${name}</dt><dd>${text}${meter}</dd></div>`;
}
