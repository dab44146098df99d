import { MINUTE_MS } from "../../keeper/core/time.ts";
import { JOB_PERIODS_MS } from "./side.ts";

/** Four Algorand rounds: one to stamp the tick, one to see it, and two to land. */
const ON_TIME_MS = 12_000;
/** Work falls unevenly across minutes, and more so in a short run. */
const MAX_EXTRA_REQUESTS = 1.15;
const MAX_GROWTH = 1.15;
/** Room for a few transactions in flight, which come and go. */
const STATE_SLACK_BYTES = 16_384;

type Check = [holds: boolean, text: string];

/** `run.minutes` holds the start of each quiet and each flooded minute. Ticks are owed up to `run.endMs`. */
export function judgeChain(name: string, audit, requests, run): Check[] {
  const counts = Object.entries(audit.counts).map(([what, count]) => `${count} ${what}`);
  const checks: Check[] = [[audit.faults.length === 0, [...counts, ...audit.faults].join(", ")]];
  const timings = [...audit.registryRuns];
  for (const [job, periodMs] of Object.entries(JOB_PERIODS_MS)) {
    const runs = audit.runs[job];
    const first = Math.ceil(run.startMs / periodMs);
    const ticks = Array.from(
      { length: Math.ceil(run.endMs / periodMs) - first },
      (_, n) => (first + n) * periodMs,
    );
    // Run number n cannot come before tick number n, unless some tick has run twice.
    const isDoubled = runs.some((timeMs, index) => !(timeMs >= ticks[index]));
    const isWhole = job !== "backlog" || runs.length === ticks.length;
    checks.push([!isDoubled && isWhole, `${job} ran ${runs.length} times for ${ticks.length} ticks`]);
    for (const dueMs of ticks) {
      const [ranMs = Number.POSITIVE_INFINITY, againMs] = runs.filter((timeMs) => timeMs >= dueMs);
      timings.push({ dueMs, lateMs: ranMs - dueMs, isRepeated: againMs < dueMs + periodMs });
    }
  }
  for (const [phase, starts] of Object.entries(run.minutes)) {
    const within = timings.filter(({ dueMs }) => starts.some((ms) => dueMs >= ms && dueMs < ms + MINUTE_MS));
    const late = within.map(({ lateMs }) => lateMs).sort((a, b) => a - b);
    const text = `${late.length} runs, late by ${late[late.length >> 1] / 1_000} s at the median and ${late.at(-1) / 1_000} s at worst`;
    checks.push([
      late.at(-1) <= ON_TIME_MS && !within.some(({ isRepeated }) => isRepeated),
      `${phase}: ${text}`,
    ]);
  }
  const [quiet, flooded] = [requests.quiet, requests.flooded].map(
    (count) => count / run.minutes.quiet.length,
  );
  const text = `node requests a minute: ${quiet.toFixed(1)} quiet, ${flooded.toFixed(1)} flooded`;
  checks.push([flooded <= quiet * MAX_EXTRA_REQUESTS, text]);
  return checks.map(([holds, words]) => [holds, `${name}: ${words}`]);
}

/** One sample a round. Memory is compared from the first round in which workerd was not killed. */
export function judgeFootprint(samples, firstUnkilled: number): Check[] {
  const list = (field, unit) => samples.map((sample) => Math.round(sample[field] / unit)).join(", ");
  const [first, last] = [samples[0], samples.at(-1)];
  const checks: Check[] = [];
  // A short run has no two samples to compare, so it skips these checks.
  if (samples.length > firstUnkilled + 1) {
    const isFlat = last.memory <= samples[firstUnkilled].memory * MAX_GROWTH;
    checks.push([isFlat, `workerd's memory after each round, MB: ${list("memory", 1e6)}`]);
  }
  if (samples.length > 1) {
    const isFlat = first.state > 0 && last.state <= first.state + STATE_SLACK_BYTES;
    const sizes = `${list("state", 1e3)} (history: ${list("history", 1e3)})`;
    checks.push([isFlat, `stored state after each round, kB: ${sizes}`]);
  }
  return checks;
}

export function judgeLog(events, secrets: string[]): Check[] {
  const text = JSON.stringify(events, (_, value) => (typeof value === "bigint" ? String(value) : value));
  const unexpected = events.filter(
    ({ event, stack }) => stack || /^(fatal|pass_failed|execute_failed)$/.test(event),
  );
  const example = unexpected.length > 0 ? `, such as ${unexpected[0].event}: ${unexpected[0].reason}` : "";
  return [
    [
      unexpected.length === 0,
      `${events.length} log lines, ${unexpected.length} of them an error or a backoff${example}`,
    ],
    [!secrets.some((secret) => secret && text.includes(secret)), "no secret in the log"],
  ];
}
