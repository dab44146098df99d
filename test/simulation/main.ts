import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { featuresOf } from "./plan.ts";
import { setUp, simulate } from "./simulate.ts";

const USAGE =
  "Usage: npm run simulate -- [--from SEED|random] [--seeds COUNT] [--with FEATURE] [--crash-after each|EFFECT] [--trace]";

const REPORT_EVERY = 250;
/** Excuses must stay rare, or the checks would prove little. A short batch is too small a sample to judge by. */
const MAX_EXCUSED_SHARE = 0.03;
const RUNS_TO_JUDGE_EXCUSES = 1_000;

const { from, seeds, feature, crashAfter, trace } = readOptions();
const tally = {
  runs: 0,
  failed: 0,
  excused: 0,
  excusable: 0,
  simulatedMs: 0,
  requests: 0,
  landings: 0,
  recoveriesMs: [],
};
const [faults, features, excusesUsed] = [new Map(), new Map(), new Map()];
console.log(`Running seeds ${from} to ${from + seeds - 1}.`);

for (let seed = from; seed < from + seeds; seed++) {
  const { effects = 0 } = hasFeature(seed) ? await runOnce(seed, Number(crashAfter) || undefined) : {};
  if (crashAfter === "each") for (let effect = 1; effect <= effects; effect++) await runOnce(seed, effect);
  const isLast = seed === from + seeds - 1;
  if (tally.runs > 0 && (isLast || (seed - from + 1) % REPORT_EVERY === 0)) report(seed, isLast);
}
const isOftenExcused = tally.runs >= RUNS_TO_JUDGE_EXCUSES && tally.excused / tally.runs >= MAX_EXCUSED_SHARE;
if (isOftenExcused) console.log("Too many runs were excused.");
if (tally.runs === 0)
  console.log(`No seed has "${feature}". A batch without --with ends with the features' names.`);
process.exitCode = tally.failed > 0 || tally.runs === 0 || isOftenExcused ? 1 : 0;

function hasFeature(seed: number) {
  if (feature === undefined) return true;
  const { plan, world } = setUp(seed);
  return featuresOf(plan, world).includes(feature);
}

/** The totals so far, so that a long run that is stopped has still said what it found. */
function report(lastSeed: number, isLast: boolean) {
  const recoveries = tally.recoveriesMs.sort((a, b) => a - b).map((ms) => ms / 1_000);
  const share = (fraction) => recoveries[Math.floor((recoveries.length - 1) * fraction)] ?? "-";
  const { user, system } = process.cpuUsage();
  console.log(`Seeds ${from} to ${lastSeed}: ${tally.runs - tally.failed} runs passed, ${tally.failed} failed.
${(tally.simulatedMs / 3_600_000).toFixed(1)} simulated hours, ${tally.requests} requests, ${tally.landings} transactions landed, ${Math.round((user + system) / 1e6)} CPU-seconds.
All work done after the last fault: median ${share(0.5)} s, 99th percentile ${share(0.99)} s, worst ${share(1)} s.
Runs excused from any check: ${withShare(tally.excused)}, where the limit is ${100 * MAX_EXCUSED_SHARE}%. By check: ${listOf(excusesUsed)}.
Runs that had an excuse to hand, needed or not: ${withShare(tally.excusable)}.`);
  if (!isLast) return;
  console.log(`Runs with each fault: ${listOf(faults)}.\nRuns with each feature: ${listOf(features)}.`);
}

async function runOnce(seed: number, crashAfter?: number) {
  const crash = crashAfter ? ` --crash-after ${crashAfter}` : "";
  const replay = `Replay it: npm run simulate -- --from ${seed} --seeds 1${crash} --trace`;
  const run = await simulate(seed, { print: trace ? console.log : undefined, crashAfter }).catch((error) => {
    console.log(`Seed ${seed} broke the simulator: ${error.stack}\n  ${replay}`);
    tally.runs += 1;
    tally.failed += 1;
  });
  if (!run) return { effects: 0 };
  tally.runs += 1;
  tally.simulatedMs += run.simulatedMs;
  tally.requests += run.requests;
  tally.landings += run.landings.length;
  if (run.recoveredInMs !== undefined) tally.recoveriesMs.push(run.recoveredInMs);
  count(faults, run.faults);
  const { granted, used } = run.excuses;
  count(features, run.features);
  count(excusesUsed, used);
  if (used.size > 0) tally.excused += 1;
  if (granted.size > 0) tally.excusable += 1;
  if (run.violation) {
    tally.failed += 1;
    console.log(`Seed ${seed} broke "${run.violation.check}": ${run.violation.detail}\n  ${replay}`);
  }
  return run;
}

function count(counts: Map<string, number>, names: Iterable<string>) {
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
}

function withShare(times: number) {
  return `${times} (${((100 * times) / tally.runs).toFixed(1)}%)`;
}

function listOf(counts: Map<string, number>) {
  const items = [...counts].map(([name, times]) => `${name} ${times}`);
  return items.sort().join(", ") || "none";
}

function readOptions() {
  try {
    const text = (value?: string) => ({ type: "string", default: value }) as const;
    const { values } = parseArgs({
      options: {
        from: text("1"),
        seeds: text("100"),
        with: text(),
        "crash-after": text(),
        trace: { type: "boolean" },
      },
    });
    const { "crash-after": crashAfter, trace } = values;
    if (!/^(random|\d{1,15})$/.test(values.from))
      throw new Error("--from takes `random`, or a whole number.");
    if (!/^[1-9]\d{0,8}$/.test(values.seeds)) throw new Error("--seeds takes a whole number, 1 or more.");
    if (!/^(each|[1-9]\d{0,8})$/.test(crashAfter ?? "each")) {
      throw new Error("--crash-after takes `each`, or a whole number, 1 or more.");
    }
    const from = values.from === "random" ? randomInt(1, 1_000_000_000) : Number(values.from);
    return { from, seeds: Number(values.seeds), feature: values.with, crashAfter, trace };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}
