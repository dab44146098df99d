// Every tick either runs in time or is recorded, and never both.
import { MAX_SKEW_MS } from "../faults.ts";
import { CONDITIONAL_JOBS, type JobPlan } from "../plan.ts";
import type { Platform } from "../platform.ts";
import type { Witness } from "../witness.ts";
import { isShortOfFunds } from "./alerts.ts";

/** Jobs go by the chain's clock, which may lag by 30 s, and a pass may take a minute from deciding to signing. */
const DECIDING_MS = 90_000;
/** A later check of a condition stands in for an earlier one within this long. */
const STAND_IN_MS = 60_000;

/** The first tick from before `untilMs` that has neither run nor been recorded. */
export function unaccountedTick(platform: Platform, untilMs: number): string | undefined {
  const { witness, plan } = platform;
  for (const job of Object.keys(plan.jobs).filter((name) => !CONDITIONAL_JOBS.includes(name))) {
    const ran = new Set(runsOf(witness, job).map(({ tickMs }) => tickMs));
    const isRecorded = (tickMs: number) => job !== "backlog" && recordOf(witness, job, tickMs);
    const isExcused = (tickMs: number) =>
      witness.excuses.use("no tick lost", believedRuns(witness, job, tickMs));
    const lostMs = ticksOf(platform, job, untilMs).find(
      (tickMs) => !ran.has(tickMs) && !isRecorded(tickMs) && !isExcused(tickMs),
    );
    if (lostMs)
      return `the tick of ${new Date(lostMs).toISOString()} of ${job} has not run, and has no record`;
  }
  return undefined;
}

export function checkTicks(platform: Platform) {
  const { witness, deploys } = platform;
  const jobs = new Set(deploys.flatMap(({ plan }) => Object.keys(plan.jobs)));
  for (const job of jobs) {
    // An operator's retry reopens a tick that is over.
    if (witness.commands.some(({ name, task }) => name === "retryNow" && task === job)) continue;
    for (const run of runsOf(witness, job)) {
      if (job !== "backlog") checkInTime(witness, job, run);
      if (CONDITIONAL_JOBS.includes(job)) checkNoticed(platform, job, run);
    }
  }
  const early = witness.records.find(
    ({ event, atMs }) => event === "missed" && !(atMs >= witness.firstFaultMs),
  );
  if (early && !isShortOfFunds(deploys[0].plan, witness)) {
    witness.fail("no needless miss", `${early.job} missed the tick of ${early.tick}, with no fault to blame`);
  }
}

function checkInTime(witness: Witness, job: string, { id, tickMs, signedAtMs, plan }) {
  const tick = new Date(tickMs).toISOString();
  if (signedAtMs > tickMs + lifeMs(plan.jobs[job]) + slackMs(witness, signedAtMs)) {
    witness.fail("in time", `${job} signed ${id} ${signedAtMs - tickMs} ms after its tick of ${tick}`);
  }
  const record = recordOf(witness, job, tickMs);
  if (record?.event === "missed")
    witness.fail("one record", `the tick of ${tick} of ${job} ran, and was missed`);
}

/** A false check leaves no record, so what can be checked is that a true condition never waits long without one. */
function checkNoticed(
  { witness, deploys }: Platform,
  job: string,
  { id, signedAtMs, timeMs, trueForMs, plan },
) {
  const { world, records, startedAtMs } = witness;
  const { periodSeconds, standbySeconds = 0 } = plan.jobs[job];
  const changedAtMs = deploys.findLast(({ atMs }) => atMs <= timeMs).atMs;
  const sinceMs = Math.max(timeMs - trueForMs, changedAtMs, startedAtMs.get(plan));
  const finalityMs = (world.settings.confirmations ?? 0) * world.blockMs;
  const allowedMs = (periodSeconds + standbySeconds) * 1_000 + finalityMs + STAND_IN_MS + DECIDING_MS;
  const isRecorded = records.some(
    (record) => record.job === job && record.event !== "executed" && record.atMs >= sinceMs,
  );
  if (signedAtMs - sinceMs > allowedMs && !isRecorded) {
    witness.fail(
      "no tick lost",
      `the condition of ${job} was true for ${signedAtMs - sinceMs} ms before ${id}`,
    );
  }
}

/** How long after its tick a run may start. */
function lifeMs({ periodSeconds, graceSeconds = 600, standbySeconds = 0 }: JobPlan) {
  return (Math.min(periodSeconds, graceSeconds) + standbySeconds) * 1_000;
}

/** With no fault, the chain's clock lags by a block at most. */
function slackMs({ firstFaultMs, world }: Witness, atMs: number) {
  return atMs + MAX_SKEW_MS >= firstFaultMs ? DECIDING_MS : 2 * world.blockMs + 1_000;
}

function runsOf({ world, signings }: Witness, job: string) {
  return world
    .landings()
    .filter(({ succeeded, purpose }) => succeeded && purpose.job === job)
    .map((landing) => ({
      ...landing,
      ...signings.get(landing.id),
      tickMs: Number(signings.get(landing.id).key),
    }));
}

/** The log line that says that this tick ended without running. */
function recordOf({ records }: Witness, job: string, tickMs: number) {
  const covers = ({ first_tick, tick }) =>
    Date.parse(first_tick ?? tick) <= tickMs && tickMs <= Date.parse(tick);
  return records.find((record) => record.job === job && endsARun(record) && covers(record));
}

function endsARun({ event, gave_up }) {
  return event === "missed" || event === "run_failed" || gave_up;
}

/** The transactions that the keeper took to have run this tick. */
function believedRuns({ records }: Witness, job: string, tickMs: number): string[] {
  return records
    .filter(
      (record) => record.job === job && record.event === "executed" && Date.parse(record.tick) === tickMs,
    )
    .map(({ tx_id }) => tx_id);
}

/** The ticks that are due under every config that could have been in force at the time, whatever the clock's skew. */
function ticksOf({ deploys, witness }: Platform, job: string, untilMs: number): number[] {
  const kept = deploys.slice(deploys.findLastIndex(({ plan }) => !plan.jobs[job]) + 1);
  const ticks = [];
  for (let tickMs = Math.ceil(kept[0].atMs / 10_000) * 10_000; tickMs < untilMs; tickMs += 10_000) {
    // A new job or schedule starts with the first tick after its first pass.
    const first = kept.findLastIndex(({ plan }) => witness.startedAtMs.get(plan) < tickMs - MAX_SKEW_MS);
    const inForce = kept.slice(first).filter(({ atMs }) => atMs <= tickMs + MAX_SKEW_MS);
    const isDue = ({ plan }) => tickMs % (plan.jobs[job].periodSeconds * 1_000) === 0;
    if (first >= 0 && inForce.every(isDue)) ticks.push(tickMs);
  }
  return ticks;
}
