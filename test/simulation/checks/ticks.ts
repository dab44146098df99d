// Every tick either runs in time or is recorded, and never both.
import { MAX_SKEW_MS } from "../faults.ts";
import { CONDITIONAL_JOBS, type JobPlan, QUEUED_JOBS, ticksAt } from "../jobs.ts";
import { partOf, signerOf } from "../plan.ts";
import type { Platform } from "../platform.ts";
import type { Witness } from "../witness.ts";

/** Jobs go by the chain's clock, which may lag by 30 s, and a pass may take a minute from deciding to signing. */
const DECIDING_MS = 90_000;
/** A later check of a condition stands in for an earlier one within this long. */
const STAND_IN_MS = 60_000;

/** The first tick from before `untilMs` that has neither run nor been recorded. */
export function unaccountedTick(platform: Platform, untilMs: number): string | undefined {
  const { witness, plan } = platform;
  for (const job of Object.keys(plan.jobs).filter(
    (name) => isTimed(name) && !CONDITIONAL_JOBS.includes(name),
  )) {
    const { calendar } = plan.jobs[job];
    const calls = callsOf(witness, job);
    const ran = new Set(calls.filter(({ purpose }) => purpose.step !== 0).map(({ tickMs }) => tickMs));
    // Code may skip a tick without a record, but a run that has made its first call must end in one.
    const owed = ticksOf(platform, job, calendar ? calendar.lastMs + 1 : untilMs).filter(
      (tickMs) => job !== "coded" || calls.some((call) => call.tickMs === tickMs),
    );
    // A job that catches up may lose only a tick that a retired signer had in flight.
    const mayEndIn = (record) => record && (job !== "backlog" || record.reason.includes("its signer left"));
    const isRecorded = (tickMs: number) => mayEndIn(recordOf(witness, job, tickMs));
    const isExcused = (tickMs: number) =>
      witness.excuses.use("no tick lost", witness.txIdsOf(job, String(tickMs)));
    const lostMs = owed.find((tickMs) => !ran.has(tickMs) && !isRecorded(tickMs) && !isExcused(tickMs));
    if (lostMs)
      return `the tick of ${new Date(lostMs).toISOString()} of ${job} has not run, and has no record`;
  }
  return undefined;
}

export function checkTicks(platform: Platform) {
  const { witness, deploys } = platform;
  const jobs = new Set(deploys.flatMap(({ plan }) => Object.keys(plan.jobs)));
  for (const job of [...jobs].filter(isTimed)) {
    for (const { id, tickMs } of callsOf(witness, job)) {
      const isDue = deploys.some(({ plan }) => plan.jobs[job] && ticksAt(plan.jobs[job], tickMs));
      if (!isDue) witness.fail("on schedule", `${id} ran ${job} for ${new Date(tickMs).toISOString()}`);
    }
    // An operator's retry reopens a tick that is over.
    if (witness.commands.some(({ name, task }) => name === "retryNow" && task === job)) continue;
    for (const run of callsOf(witness, job).filter(({ purpose }) => purpose.step !== 1)) {
      if (job !== "backlog") checkInTime(witness, job, run);
      if (CONDITIONAL_JOBS.includes(job)) checkNoticed(platform, job, run);
    }
  }
  if (isShortOfFunds(witness)) return;
  const early = witness.records.filter(
    ({ event, job, atMs }) => event === "missed" && job !== "oversized" && !(atMs >= witness.firstFaultMs),
  );
  for (const [job, misses] of Map.groupBy(early, (record) => record.job)) {
    // A limit of a node or of its pool may cost one tick, while the keeper learns of it.
    if (misses.length <= Number(witness.facts.ever("a limit was met"))) continue;
    witness.fail(
      "no needless miss",
      `${job} missed the tick of ${misses.at(-1).tick}, with no fault to blame`,
    );
  }
}

/** A transaction that no pool will take must fail its job, in the node's own words. */
export function checkRefusal(witness: Witness) {
  const isSent = [...witness.signings.values()].some(({ task }) => task === "oversized");
  const isReported = witness.records.some(
    ({ job, event, reason }) => job === "oversized" && event === "execute_failed" && /cap|limit/.test(reason),
  );
  const waitsInVain = isSent && !isReported && witness.firstFaultMs === undefined;
  if (
    waitsInVain &&
    witness.facts.ever("refused for good") &&
    !witness.facts.within(15_000, "refused for good")
  ) {
    witness.fail("refusal is reported", "the pool refused oversized, and the job has not failed");
  }
}

function checkInTime(witness: Witness, job: string, { id, tickMs, signedAtMs, plan }) {
  const tick = new Date(tickMs).toISOString();
  // A run whose calls are decided does not give way to the next tick, so it can be held for the whole of its grace.
  const isHeld = job === "coded" && (isShortOfFunds(witness) || signedAtMs > witness.firstFaultMs);
  const allowedMs = isHeld ? (plan.jobs[job].graceSeconds ?? 600) * 1_000 : lifeMs(plan.jobs[job], tickMs);
  if (signedAtMs > tickMs + allowedMs + slackMs(witness, signedAtMs)) {
    witness.fail("in time", `${job} signed ${id} ${signedAtMs - tickMs} ms after its tick of ${tick}`);
  }
  const record = recordOf(witness, job, tickMs);
  if (record?.event === "missed")
    witness.fail(
      "one record",
      `the tick of ${tick} of ${job} ran, and was missed`,
      witness.txIdsOf(job, String(tickMs)),
    );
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
function lifeMs(job: JobPlan, tickMs: number) {
  const { periodSeconds, calendar, graceSeconds = 600, standbySeconds = 0 } = job;
  const isLast = calendar && !ticksAt(job, tickMs + periodSeconds * 1_000);
  return ((isLast ? graceSeconds : Math.min(periodSeconds, graceSeconds)) + standbySeconds) * 1_000;
}

function isTimed(job: string) {
  return job !== "counted" && !QUEUED_JOBS.includes(job);
}

/** With no fault, the chain's clock lags by a block at most. */
function slackMs({ firstFaultMs, world, facts }: Witness, atMs: number) {
  return atMs + MAX_SKEW_MS >= firstFaultMs || facts.ever("a limit was met")
    ? DECIDING_MS
    : 2 * world.blockMs + 1_000;
}

export function callsOf({ world, signings }: Witness, job: string) {
  return world
    .landings()
    .filter(({ succeeded, purpose }) => succeeded && purpose.job === job)
    .map((landing) => ({
      ...signings.get(landing.id),
      ...landing,
      tickMs: Number.parseInt(signings.get(landing.id).key, 10),
    }));
}

/** The log line that says that this tick ended without running. */
function recordOf({ records }: Witness, job: string, tickMs: number) {
  const covers = ({ first_tick, tick }) =>
    Date.parse(first_tick ?? tick) <= tickMs && tickMs <= Date.parse(tick);
  return records.find((record) => record.job === job && endsARun(record) && covers(record));
}

export function isShortOfFunds({ world, facts }: Witness) {
  return facts.ever("cap") || world.float < world.reserve;
}

export function endsARun({ event, gave_up, reason }) {
  const wasPaused = event === "skipped" && reason === "the job was paused";
  return ["missed", "run_failed", "dropped"].includes(event) || gave_up || wasPaused;
}

/** The ticks that are due under every config that could have been in force at the time, whatever the clock's skew. */
function ticksOf({ deploys, witness }: Platform, job: string, untilMs: number): number[] {
  const kept = deploys.slice(deploys.findLastIndex(({ plan }) => !plan.jobs[job]) + 1);
  const ticks = [];
  for (let tickMs = Math.ceil(kept[0].atMs / 10_000) * 10_000; tickMs < untilMs; tickMs += 10_000) {
    // A new job or schedule starts with the first tick after its first pass.
    const first = kept.findLastIndex(
      ({ plan }) => witness.startedAtMs.get(partOf(plan, signerOf(plan, job))) < tickMs - MAX_SKEW_MS,
    );
    const inForce = kept.slice(first).filter(({ atMs }) => atMs <= tickMs + MAX_SKEW_MS);
    const isDue = ({ plan }) => ticksAt(plan.jobs[job], tickMs);
    if (first >= 0 && inForce.every(isDue)) ticks.push(tickMs);
  }
  return ticks;
}
