import type { Plan } from "../../clients/plan.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { columns, paint, plain, printResult, printWarning } from "../support/output.ts";
import { withAdvice } from "./advice.ts";
import type { SigningOptions } from "./options.ts";

/** A label and its text. A row with no text is not printed. */
export type Row = [label: string, text: string | false | undefined];

/** One of the library's plans, and how to show it. */
export interface Proposal<Sent> {
  title: string;
  plan: Pick<Plan, "signer" | "cost" | "networkFee" | "warnings"> & { send(): Promise<Sent> };
  rows?: Row[];
  /** The rows' facts, for `--json`. */
  facts?: Record<string, unknown>;
  /** What to print once it is sent. */
  outcome?(sent: Sent): { text: string; facts?: Record<string, unknown> };
}

/** Shows a proposal, and sends it once the user agrees. */
export async function carryOut<Sent extends object>(
  options: SigningOptions,
  proposal: Proposal<Sent>,
): Promise<void> {
  const { plan } = proposal;
  const warnings = plan.warnings.map(withAdvice);
  const facts = { ...proposal.facts, signer: plan.signer, cost: plan.cost, network_fee: plan.networkFee };
  const preview = sheet(proposal.title, [...(proposal.rows ?? []), ["Signer", plan.signer]]);
  if (options.dryRun) {
    printResult(options, { dry_run: true, ...facts, warnings }, () => `${preview}\nNothing was sent.`);
    for (const warning of warnings) printWarning(warning);
    return;
  }
  process.stderr.write(`${preview}\n`);
  for (const warning of warnings) printWarning(warning);
  if (!options.yes) await askLeave();
  const sent = await plan.send();
  const outcome = proposal.outcome?.(sent) ?? { text: "Done." };
  const txIds = "txIds" in sent ? sent.txIds : undefined;
  printResult(options, { ...facts, ...outcome.facts, tx_ids: txIds, warnings }, () => plain(outcome.text));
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

async function askLeave(): Promise<void> {
  if (!process.stdin.isTTY)
    throw new BadInput("nothing was sent: there is no terminal to ask on. Pass --yes");
  const { confirm } = await import("@inquirer/prompts");
  const agreed = await confirm({ message: "Sign and send?", default: false }, { output: process.stderr });
  if (!agreed) throw new Error("nothing was sent");
}
