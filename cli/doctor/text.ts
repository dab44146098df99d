import { columns, paint, plain } from "../support/output.ts";
import type { Finding } from "./finding.ts";

const COLOURS = { ok: "green", warn: "yellow", fail: "red" } as const;

export function findingsText(findings: Finding[]): string {
  const sections = [...Map.groupBy(findings, headingOf)].map(
    ([heading, some]) => `${paint("bold", heading)}\n${columns(some.flatMap(rowsOf))}`,
  );
  return [...sections, summary(findings)].join("\n\n");
}

function headingOf({ network, signer }: Finding): string {
  return network ? `Network ${network}${signer ? `, signer ${signer}` : ""}` : "Deployment";
}

function rowsOf({ status, check, text, fix, next_runs, choices = [] }: Finding): string[][] {
  const notes = [
    next_runs?.length && paint("dim", `Next: ${next_runs.join(", ")}`),
    ...choices,
    fix && `Fix: ${plain(fix)}`,
  ];
  return [
    [`  ${paint(COLOURS[status], status)}`, check, plain(text)],
    ...notes.flatMap((note) => (note ? [["", "", note]] : [])),
  ];
}

function summary(findings: Finding[]): string {
  const count = (status: Finding["status"], noun: string) => {
    const { length } = findings.filter((finding) => finding.status === status);
    return `${length} ${noun}${length === 1 ? "" : "s"}`;
  };
  const isSound = findings.every(({ status }) => status !== "fail");
  return `${isSound ? "Ready" : "Not ready"}: ${count("fail", "failure")}, ${count("warn", "warning")}.`;
}
