import type { HistoryEntry, HistoryQuery, NumberedEntry } from "../core/ports/store.ts";
import { decode, encode } from "./codec.ts";
import type { SqlDriver } from "./driver.ts";

/** Entries share rows, so that a burst of them costs a few writes and pruning costs one. */
const ENTRIES_PER_PAGE = 100;
const PAGES_KEPT = 100;
/** Entries of one millisecond take consecutive numbers. A larger burst borrows those of the next. */
const TIME_NUMBERS_PER_MS = 100;

/** `timeNumber` rises with each entry, and follows the clock. An entry from format 1 has none. */
type StoredEntry = NumberedEntry & { timeNumber?: number };

/** Returns the rows written. */
export function appendHistory(sql: SqlDriver, entries: HistoryEntry[]): number {
  if (entries.length === 0) return 0;
  const [newest] = sql.run("SELECT entries FROM history ORDER BY page DESC LIMIT 1");
  const stored = newest ? decode<StoredEntry[]>(String(newest.entries)) : [];
  const first = (stored.at(-1)?.number ?? 0) + 1;
  let timeNumber = stored.at(-1)?.timeNumber ?? 0;
  const numbered = entries.map((entry, index) => {
    timeNumber = Math.max(timeNumber + 1, Math.floor(entry.atMs) * TIME_NUMBERS_PER_MS);
    return { ...entry, number: first + index, timeNumber };
  });

  const pages = [...Map.groupBy([...stored, ...numbered], (entry) => pageOf(entry.number))];
  const changed = pages.filter(([page]) => page >= pageOf(first));
  for (const [page, pageEntries] of changed) {
    sql.run(
      "INSERT INTO history VALUES (?, ?) ON CONFLICT DO UPDATE SET entries = excluded.entries",
      page,
      encode(pageEntries),
    );
  }
  const lastPruned = pageOf(first + entries.length - 1) - PAGES_KEPT;
  return changed.length + sql.run("DELETE FROM history WHERE page <= ? RETURNING page", lastPruned).length;
}

export function readHistory(sql: SqlDriver, query: HistoryQuery): NumberedEntry[] {
  const { limit, task, numberedByTime, before = Number.MAX_SAFE_INTEGER } = query;
  // A page can hold the task only if it contains this text, so the other pages need not be decoded.
  const mention = task === undefined ? "[" : JSON.stringify(task);
  const found: NumberedEntry[] = [];
  let page = numberedByTime ? Number.MAX_SAFE_INTEGER : pageOf(before) + 1;
  while (found.length < limit) {
    const [row] = sql.run(
      "SELECT page, entries FROM history WHERE page < ? AND instr(entries, ?) ORDER BY page DESC LIMIT 1",
      page,
      mention,
    );
    if (!row) break;
    page = Number(row.page);
    for (const { timeNumber, ...entry } of decode<StoredEntry[]>(String(row.entries)).reverse()) {
      if (numberedByTime) entry.number = timeNumber ?? entry.number;
      if (entry.number < before && (task === undefined || entry.tasks.includes(task))) found.push(entry);
    }
  }
  return found.slice(0, limit);
}

function pageOf(number: number): number {
  return Math.floor(number / ENTRIES_PER_PAGE);
}
