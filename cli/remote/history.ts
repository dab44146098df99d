import { stringify } from "csv-stringify/sync";
import { z } from "zod";
import { formatAmount } from "../../keeper/core/amount.ts";
import { DAY_MS } from "../../keeper/core/time.ts";
import { columns, plain, printResult, printWarning } from "../support/output.ts";
import { readHealth } from "./health.ts";
import { RemoteKeeper, soleNetwork } from "./keeper.ts";
import type { RemoteOptions } from "./options.ts";

/** How many entries are shown on a terminal when no time is given. */
const RECENT_ENTRIES = 50;
/** A keeper drops its oldest entries 100 at a time, so a history this long may have lost some. */
const FULL_HISTORY = 9_900;

const ENTRY_COLUMNS = [
  "at",
  "source",
  "tasks",
  "outcome",
  "run",
  "tx_id",
  "height",
  "fee",
  "value",
  "gas",
  "earned",
  "reason",
];
const TOTAL_COLUMNS = ["day", "job", "executed", "failed", "fee", "value", "gas"];
const COIN_COLUMNS = ["fee", "value", "earned"];
/** A terminal has no room for these. */
const LEFT_OUT_OF_TEXT = ["source", "run", "height"];

const next = z.string().optional();
const HistoryPage = z.object({
  history: z.array(z.looseObject({ at: z.string(), tasks: z.array(z.string()) })),
  next,
});
const TotalsPage = z.object({ totals: z.array(z.looseObject({ day: z.string(), job: z.string() })), next });

type Row = Record<string, unknown>;

export interface HistoryOptions extends RemoteOptions {
  /** In milliseconds since the Unix epoch. */
  since?: number;
  task?: string;
  csv?: boolean;
  daily?: boolean;
}

export async function history(options: HistoryOptions): Promise<void> {
  const keeper = new RemoteKeeper(options, { onlyReads: true });
  const networks = await readHealth(keeper);
  const network = soleNetwork(networks.map(({ name }) => name));
  const rows = (await (options.daily ? readTotals : readEntries)(keeper, network, options)).reverse();
  const names = options.daily ? TOTAL_COLUMNS : ENTRY_COLUMNS;
  const coin = networks[0]?.coin;

  function text(): string {
    if (rows.length === 0) return "Nothing is recorded.";
    const shown = names.filter((name) => !LEFT_OUT_OF_TEXT.includes(name));
    const readable = (name: string, cell: string) =>
      coin && cell && COIN_COLUMNS.includes(name) ? formatAmount(BigInt(cell), coin) : cell;
    return columns([shown, ...rows.map((row) => shown.map((name) => readable(name, cellOf(row[name]))))]);
  }
  printResult(
    options,
    { [options.daily ? "totals" : "history"]: rows },
    options.csv ? () => csvOf(names, rows) : text,
  );
}

/** A contract chooses its revert reason and a webhook its key, so a cell that looks like a formula is marked as text. */
export function csvOf(names: string[], rows: Row[]): string {
  const cells = rows.map((row) => names.map((name) => cellOf(row[name])));
  // Some spreadsheets split at semicolons, which would start a new cell in the middle of an unquoted one.
  const marked = cells.map((row) => row.map((cell) => cell.replace(/;(?=[\s"]*[=+\-@])/g, ";'")));
  return stringify([names, ...marked], { escape_formulas: true }).trimEnd();
}

function cellOf(value: unknown): string {
  return plain([value ?? ""].flat().join(" ")).trim();
}

/** Newest first. */
async function readEntries(keeper: RemoteKeeper, network: string, options: HistoryOptions): Promise<Row[]> {
  const { since, task, csv, json } = options;
  const limit = since !== undefined || csv || json ? Number.POSITIVE_INFINITY : RECENT_ENTRIES;
  const rows: Row[] = [];
  let read = 0;
  for await (const page of keeper.pages(network, "history?limit=1000", HistoryPage)) {
    for (const entry of page.history) {
      if (Date.parse(entry.at) < (since ?? 0) || rows.length === limit) return rows;
      if (task === undefined || entry.tasks.includes(task)) rows.push(entry);
    }
    read += page.history.length;
  }
  if (read >= FULL_HISTORY)
    printWarning("the keeper holds only its last 10,000 entries. For earlier days, add --daily");
  return rows;
}

/** Newest first. A day is included if any of it is after `since`. */
async function readTotals(
  keeper: RemoteKeeper,
  network: string,
  { since = 0, task }: HistoryOptions,
): Promise<Row[]> {
  const rows: Row[] = [];
  for await (const page of keeper.pages(network, "totals?days=31", TotalsPage)) {
    for (const totals of page.totals) {
      if (Date.parse(totals.day) + DAY_MS <= since) return rows;
      if (totals.job === (task ?? totals.job)) rows.push(totals);
    }
  }
  return rows;
}
