import { EXIT_BAD_ANSWER } from "../support/exit.ts";
import type { JsonOptions } from "../support/options.ts";
import { printResult } from "../support/output.ts";
import { type Row, sheet } from "./proposal.ts";

/** The answer to "why is it not running?". It uses the keeper's task states, and two more for a task that is gone. */
export interface Diagnosis {
  state: "waiting" | "due" | "starved" | "failing" | "unprofitable" | "stalled" | "ended" | "unknown";
  reason: string;
  fix?: string;
}

export function isNormal({ state }: Diagnosis): boolean {
  return state === "waiting" || state === "due";
}

/** The command exits with 1 unless the task is in a normal state. */
export function printDiagnosis(
  options: JsonOptions,
  title: string,
  diagnosis: Diagnosis,
  facts: object,
  rows: Row[] = [],
): void {
  const { state, reason, fix } = diagnosis;
  const verdict: Row[] = [
    ["State", `${state}: ${reason}`],
    ["Fix", fix],
  ];
  printResult(options, { ...facts, state, reason, fix: fix ?? null }, () =>
    sheet(title, [...verdict, ...rows]),
  );
  if (!isNormal(diagnosis)) process.exitCode = EXIT_BAD_ANSWER;
}
