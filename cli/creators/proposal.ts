import { BadInput } from "../../keeper/core/bad-input.ts";
import { columns, paint, plain, printResult, printWarning } from "../support/output.ts";
import type { SigningOptions } from "./options.ts";

/** A label and its text. A row with no text is not printed. */
export type Row = [label: string, text: string | false | undefined];

/** A change that has passed its simulation, but is not yet signed. */
export interface Proposal {
  title: string;
  rows: Row[];
  /** The rows' facts, for `--json`. */
  facts: Record<string, unknown>;
  warnings?: (string | false | undefined)[];
  send(): Promise<Outcome>;
}

export interface Outcome {
  text: string;
  facts?: Record<string, unknown>;
}

/** Shows a proposal, and sends it once the user agrees. */
export async function carryOut(options: SigningOptions, proposal: Proposal): Promise<void> {
  const warnings = (proposal.warnings ?? []).filter((warning) => typeof warning === "string");
  const preview = sheet(proposal.title, proposal.rows);
  if (options.dryRun) {
    printResult(
      options,
      { dry_run: true, ...proposal.facts, warnings },
      () => `${preview}\nNothing was sent.`,
    );
    for (const warning of warnings) printWarning(warning);
    return;
  }
  process.stderr.write(`${preview}\n`);
  for (const warning of warnings) printWarning(warning);
  if (!options.yes) await askLeave();
  const { text, facts } = await proposal.send();
  printResult(options, { ...proposal.facts, ...facts, warnings }, () => plain(text));
}

/** A title over labelled rows. The rows may hold a stranger's text, such as a token's symbol. */
export function sheet(title: string, rows: Row[]): string {
  const cells = rows.flatMap(([label, text]) => (text ? [["", label, plain(text)]] : []));
  return `${plain(title)}\n${columns(cells)}`;
}

/** Formats rows under a header, or gives a fixed text when there are no rows. */
export function listing(header: string[], rows: string[][], none: string): string {
  if (rows.length === 0) return none;
  return columns([header.map((cell) => paint("bold", cell)), ...rows.map((row) => row.map(plain))]);
}

export function counted(count: bigint | number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${Number(count) === 1 ? "" : "s"}`;
}

async function askLeave(): Promise<void> {
  if (!process.stdin.isTTY)
    throw new BadInput("nothing was sent: there is no terminal to ask on. Pass --yes");
  const { confirm } = await import("@inquirer/prompts");
  const agreed = await confirm({ message: "Sign and send?", default: false }, { output: process.stderr });
  if (!agreed) throw new Error("nothing was sent");
}
