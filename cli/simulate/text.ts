import type { NetworkConfig } from "../../keeper/config/types.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { columns, paint, plain } from "../support/output.ts";
import type { JobReport, ShownCall } from "./types.ts";

export function reportText(report: JobReport, network: NetworkConfig): string {
  const { job, caller, condition, output = [], calls } = report;
  const format = (amount: bigint) => formatAmount(amount, network.coin);
  const parts = [
    `${paint("bold", job)} on ${network.name}, as ${caller}`,
    condition && `Its condition, ${plain(condition.call)}, is ${condition.answer}.`,
    output.length > 0 && ["Its code wrote:", ...output.map((line) => `  ${plain(line)}`)].join("\n"),
    network.chain === "algorand" && calls.length > 1 && `These ${calls.length} transactions form one group.`,
    ...calls.map((call, index) => callText(call, index, format)),
    `${verdictOf(report, format)}\nNothing was signed.`,
  ];
  return parts.filter(Boolean).join("\n\n");
}

function callText(shown: ShownCall, index: number, format: (amount: bigint) => string): string {
  const { to, call, data = "0x", value, gas, fee, inner = [] } = shown;
  const rows = [
    ["to", to],
    ["data", data !== "0x" && [data].flat().join(" ")],
    ["value", value > 0n && format(value)],
    ["gas", gas?.toString()],
    ["fee", fee !== undefined && `up to ${format(fee)}`],
  ].flatMap(([name, text]) => (text ? [[`   ${name}`, text]] : []));
  const indented = inner.map((each, place) => callText(each, place, format).replace(/^/gm, "   "));
  return [`${index + 1}. ${plain(call)}\n${columns(rows)}`, ...indented].join("\n\n");
}

function verdictOf({ outcome, reason, cost }: JobReport, format: (amount: bigint) => string): string {
  const why = reason ? `: ${plain(reason)}` : ".";
  if (outcome === "failed") return `${paint("red", "It would fail")}${why}`;
  if (outcome === "skip") return `It would send nothing now${why}`;
  const price =
    cost === undefined ? ". This node cannot price the later calls" : `, for up to ${format(cost)}`;
  return `${paint("green", "It would succeed now")}${price}.`;
}
