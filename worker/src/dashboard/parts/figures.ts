import { html } from "hono/html";
import type { Report } from "../../../../keeper/core/views/types.ts";
import { briefAmount, count, lateness, runway } from "../format.ts";
import { FREE_QUOTAS, NEARLY_SPENT } from "../quotas.ts";
import { lastDay } from "./charts.ts";
import { amount, type Html } from "./elements.ts";

export function figures(report: Report): Html {
  const { coin, flights } = report;
  const hours = lastDay(report);
  const earned = hours.reduce((sum, hour) => sum + hour.earned, 0n);
  const fees = hours.reduce((sum, hour) => sum + hour.fees, 0n);
  const runs = hours.reduce((sum, hour) => sum + hour.executions, 0);
  const lateMs = hours.reduce((sum, hour) => sum + hour.lateMs, 0);
  const pace = runs > 0 ? `${lateness(lateMs / runs)} late on average, ` : "";
  return html`<dl class="figures">
    ${!report.signers && balanceAndRunway(report)}
    ${figure("Net, 24 hours", amount(earned - fees, coin), html`After ${amount(fees, coin)} in fees`)}
    ${figure("Runs, 24 hours", count(runs), `${pace}${count(flights)} in flight`)}
  </dl>`;
}

function balanceAndRunway({ funds, coin, minBalance, runwayMs }: Report): Html[] {
  if (!funds) return [figure("Spendable balance", "–", "No balance read"), figure("Runway", "–", "")];
  return [
    figure("Spendable balance", amount(funds.spendable, coin), html`Warns below ${amount(minBalance, coin)}`),
    runwayMs === undefined
      ? figure("Runway", "Steady", "No fall in the balance")
      : figure("Runway", runway(runwayMs), "At the recent rate"),
  ];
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
