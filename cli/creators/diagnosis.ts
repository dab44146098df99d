import { type Diagnosis, isNormal } from "../../clients/problem.ts";
import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import type { JsonOptions } from "../support/options.ts";
import { printResult } from "../support/output.ts";
import { fixFor } from "./advice.ts";
import { type Row, sheet } from "./proposal.ts";

export function verdictOf(diagnosis: Diagnosis) {
  return { state: diagnosis.state, reason: diagnosis.message, fix: fixFor(diagnosis) };
}

/** The command exits with 1 unless the task is in a normal state. */
export function printDiagnosis(
  options: JsonOptions,
  title: string,
  diagnosis: Diagnosis,
  facts: object,
  rows: Row[] = [],
): void {
  const { state, reason, fix } = verdictOf(diagnosis);
  const verdict: Row[] = [
    ["State", `${state}: ${reason}`],
    ["Fix", fix],
  ];
  printResult(options, { ...facts, state, reason, fix: fix ?? null }, () =>
    sheet(title, [...verdict, ...rows]),
  );
  if (!isNormal(diagnosis)) process.exitCode = EXIT_BAD_ANSWER;
}
