// Each of a network's signers has its own keeper. These functions make their answers into one network's.
import type { DaysQuery, DayTotals, HistoryQuery, NumberedEntry } from "../ports/store.ts";
import { compareTasks } from "./tasks.ts";
import {
  type Cause,
  type Hour,
  LISTED_PER_STATE,
  type Report,
  type TaskPage,
  type TaskQuery,
  TROUBLED_STATES,
} from "./types.ts";

/** The merged number of an entry is its signer's own times this, plus the signer's position. */
const MAX_SIGNERS = 20;
const SERVICES = ["blind", "unserved", "served"] as const;

/** What belongs to one account, such as the address and the balance, is the first signer's. */
export function mergeReports(reports: [Report, ...Report[]]): Report {
  const [first] = reports;
  if (reports.length === 1 && !first.signer) return first;
  const all = <Item>(pick: (report: Report) => Item[]) => reports.flatMap(pick);
  const counts = Map.groupBy(
    all(({ counts }) => counts),
    ({ source, state }) => `${source} ${state}`,
  );
  const hours = Map.groupBy(
    all(({ hours }) => hours),
    ({ startMs }) => startMs,
  );
  const scans = reports.map(({ scannedAtMs }) => scannedAtMs ?? Number.NaN);
  return {
    ...first,
    signer: undefined,
    signers: reports.map((report) => ({ ...report, troubled: troubledOf([]) })),
    watching: reports.every(({ watching }) => watching),
    paused: reports.some(({ paused }) => paused),
    head: all(({ head }) => (head ? [head] : [])).sort((a, b) => b.height - a.height)[0],
    scannedAtMs: Math.min(...scans) || undefined,
    service: SERVICES.find((worst) => reports.some(({ service }) => service === worst)) ?? first.service,
    causes: problemsOf(reports, "causes"),
    warnings: problemsOf(reports, "warnings"),
    ...added(reports.map(({ tasks, flights, totals }) => ({ tasks, flights, totals }))),
    counts: [...counts.values()].map(added),
    troubled: troubledOf(reports),
    today: { ...added(reports.map(({ today }) => today)), dayMs: first.today.dayMs },
    hours: [...hours].sort(([a], [b]) => a - b).map(([startMs, same]) => mergeHours(startMs, same)),
  };
}

/** What to ask each signer, so that `mergeTaskPages` can answer `query`. */
export function taskQueryOfEach(query: TaskQuery, signers: number): TaskQuery {
  return signers === 1 ? query : { ...query, offset: 0, limit: query.offset + query.limit };
}

export function mergeTaskPages(pages: TaskPage[], query: TaskQuery): TaskPage {
  if (pages.length === 1 && pages[0]) return pages[0];
  const tasks = pages.flatMap((page) => page.tasks).sort(compareTasks(query));
  return {
    ...added(pages.map(({ tasks: _, ...figures }) => figures)),
    tasks: tasks.slice(query.offset, query.offset + query.limit),
  };
}

/** What to ask the signer at `position`, so that `mergeHistories` can answer `query`. */
export function historyQueryOf(query: HistoryQuery, position: number, signers: number): HistoryQuery {
  if (signers === 1) return query;
  const before = query.before && Math.ceil((query.before - position) / MAX_SIGNERS);
  return { ...query, before, numberedByTime: true };
}

export function mergeHistories(histories: NumberedEntry[][], { limit }: HistoryQuery): NumberedEntry[] {
  if (histories.length === 1) return histories.flat();
  return histories
    .flatMap((entries, position) =>
      entries.map((entry) => ({ ...entry, number: entry.number * MAX_SIGNERS + position })),
    )
    .sort((a, b) => b.number - a.number)
    .slice(0, limit);
}

/** A job that moved between signers has totals under each of them. */
export function mergeDays(ofSigners: DayTotals[][], { limit }: DaysQuery): DayTotals[] {
  return [...Map.groupBy(ofSigners.flat(), ({ dayMs }) => dayMs)]
    .sort(([a], [b]) => b - a)
    .slice(0, limit)
    .map(([dayMs, same]) => {
      const jobs: DayTotals["jobs"] = new Map();
      for (const [job, totals] of same.flatMap((day) => [...day.jobs])) {
        const earlier = jobs.get(job);
        jobs.set(job, earlier ? added([earlier, totals]) : totals);
      }
      return { dayMs, jobs };
    });
}

/** A problem that every signer has, such as a pause, is the network's and is listed once. */
function problemsOf(reports: Report[], list: "causes" | "warnings"): Cause[] {
  const problems = reports.flatMap(({ signer, [list]: own }) => own.map((cause) => ({ ...cause, signer })));
  return [...Map.groupBy(problems, ({ text, fix }) => text + fix).values()].flatMap((same) =>
    same.length > 1 && same.length === reports.length ? { ...(same[0] as Cause), signer: undefined } : same,
  );
}

function troubledOf(reports: Report[]): Report["troubled"] {
  const lists = TROUBLED_STATES.map((state) => [
    state,
    reports.flatMap(({ troubled }) => troubled[state]).slice(0, LISTED_PER_STATE),
  ]);
  return Object.fromEntries(lists);
}

function mergeHours(startMs: number, same: Hour[]): Hour {
  return { ...added(same), startMs, worstLateMs: Math.max(...same.map((hour) => hour.worstLateMs)) };
}

/** Adds up the numbers and amounts of like records, at any depth. Anything else is the first record's. */
export function added<Figures>(records: Figures[]): Figures {
  return records.reduce((a, b) => {
    if (typeof a === "number") return (a + (b as number)) as Figures;
    if (typeof a === "bigint") return (a + (b as bigint)) as Figures;
    if (typeof a !== "object" || !a) return a;
    const sums = Object.entries(a).map(([key, value]) => [key, added([value, b[key as keyof Figures]])]);
    return Object.fromEntries(sums);
  });
}
