import { stripVTControlCharacters, styleText } from "node:util";
import { redactor } from "../../keeper/core/redact.ts";
import type { JsonOptions } from "./options.ts";

type Style = Parameters<typeof styleText>[0];

let redact = redactor([]);

/** From now on, nothing that this module prints holds one of these. */
export function hideSecrets(secrets: string[]): void {
  const before = redact;
  const more = redactor(secrets);
  redact = (text) => more(before(text));
}

export function redacted(text: string): string {
  return redact(text);
}

/** The answer, on stdout: `value` under `--json`, with bigints as decimal strings, and otherwise the text. */
export function printResult({ json }: JsonOptions, value: unknown, text: () => string): void {
  const asJson = (_key: string, item: unknown) => {
    if (typeof item === "bigint") return String(item);
    return typeof item === "string" ? redact(item) : item;
  };
  process.stdout.write(`${json ? JSON.stringify(value, asJson, 2) : redact(text())}\n`);
}

/** Says what long work is under way. On stderr, like all that is not the answer. */
export function printProgress(message: string): void {
  process.stderr.write(`${styleText("dim", plain(redact(message)), { stream: process.stderr })}\n`);
}

export function printWarning(message: string): void {
  printLabelled("warning:", "yellow", message);
}

export function printError(message: string): void {
  printLabelled("error:", "red", message);
}

/** Colours text for stdout, but only on a terminal, and not under `NO_COLOR`. */
export function paint(style: Style, text: string): string {
  return styleText(style, text, { stream: process.stdout });
}

/** Outside text made safe for a terminal: one line, with no escape sequence and no reversed writing. */
export function plain(text: string): string {
  return stripVTControlCharacters(text).replace(/[\p{Cc}\p{Bidi_Control}]/gu, " ");
}

/** Left-aligned columns. Cells may be painted. */
export function columns(rows: string[][]): string {
  const widthOf = (cell = "") => stripVTControlCharacters(cell).length;
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, widthOf(cell));
  }
  const pad = (cell: string, index: number) => cell + " ".repeat((widths[index] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}

function printLabelled(label: string, style: Style, message: string): void {
  const lines = redact(message).split("\n").map(plain).join("\n  ");
  process.stderr.write(`${styleText(style, label, { stream: process.stderr })} ${lines}\n`);
}
