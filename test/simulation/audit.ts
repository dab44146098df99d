// What only the chain can show: that nothing ran twice or cost too much, and that all due work is done.
import { MAX_SKEW_MS } from "./faults.ts";
import type { Platform } from "./platform.ts";
import type { Landing } from "./world.ts";

export const UNSWEPT = "the surplus is not swept";

export function auditChain({ world, witness, plans }: Platform) {
  const landings = world.landings();
  const served = new Map<string, string>();
  for (const { id, purpose, timeMs, left } of landings.filter((each) => each.succeeded)) {
    if (typeof purpose === "string") continue;
    const { task, key: occurrence } = witness.occurrences.get(id) ?? {};
    const key = `${task} ${occurrence}`;
    // A sweep that lands while the config has none starts no new period, so the next one bears its name.
    const [from, to] = [served.get(key), id].map((each) => plans.indexOf(witness.sentUnder.get(each)));
    const isRenamed = isSweep(purpose) && plans.slice(from, to).some(({ sweepTo }) => sweepTo === undefined);
    if (served.has(key) && !isRenamed)
      witness.fail("runs once", `${key} ran in ${served.get(key)} and in ${id}`);
    served.set(key, id);
    if ("job" in purpose && timeMs < Number(occurrence))
      witness.fail("never early", `${key} ran at ${timeMs}`);
    // Other flights may have paid their fees out of the reserve first.
    if (left < (world.reserve * 95n) / 100n) witness.fail("sweep reserve", `${id} left ${world.coin(left)}`);
  }
  // An invented refusal looks just like a true one, unless the transaction lands.
  const slandered = landings.find(({ id }) => witness.slandered.has(id));
  if (slandered) witness.fail("no false backoff", `${slandered.id} counted as a failure, and landed`);
  if (world.needlessRuns() > 0) witness.fail("condition", "guarded ran while its condition was false");

  const underCap = landings.filter(
    ({ id, purpose }) => witness.sentUnder.get(id)?.isCapped && !isSweep(purpose),
  );
  const spent = underCap.reduce((total, landing) => total + landing.spent, 0n);
  if (plans[0].isCapped && spent > world.dailySpend)
    witness.fail("daily_spend", `spent ${world.coin(spent)}`);
}

/** The first thing that is still owed from before `calmMs`, or that has not got going since. */
export function unfinished(platform: Platform, calmMs: number): string | undefined {
  const { world, witness, plan } = platform;
  const flight = witness.flights.find(({ signedAtMs }) => signedAtMs < calmMs);
  if (flight) return `the flight ${flight.id} has not ended`;
  const [alert] = [...witness.undelivered].find(([, atMs]) => atMs < calmMs) ?? [];
  if (alert) return `the alert ${alert} has not been delivered`;

  const landings = world.landings().filter((landing) => landing.succeeded);
  const ticksOf = (job: string) =>
    landings
      .filter(({ purpose }) => purpose.job === job)
      .map(({ id }) => Number(witness.occurrences.get(id).key));
  const idle = Object.keys(plan.jobs).find((job) => !ticksOf(job).some((tickMs) => tickMs >= calmMs));
  if (idle) return `${idle} has not run`;
  const lostMs = owedTicks(platform, calmMs).find((tickMs) => !ticksOf("backlog").includes(tickMs));
  if (lostMs) return `backlog has not caught up with ${new Date(lostMs).toISOString()}`;
  return world.unfinished(plan, calmMs) ?? (isSwept(platform) ? undefined : UNSWEPT);
}

function isSwept({ world, plan }: Platform) {
  return (
    plan.sweepTo === undefined || world.balance(world.keys[plan.key].address) < (world.reserve * 6n) / 5n
  );
}

/** Every tick of the job that catches up, if it has had one schedule all along. */
function owedTicks({ plans, witness }: Platform, calmMs: number): number[] {
  const [seconds, ...others] = new Set(plans.map((plan) => plan.jobs.backlog?.everySeconds));
  if (!seconds || others.length > 0 || witness.excused.has("no tick lost")) return [];
  // A new job starts with its next tick, by the keeper's own clock.
  const startMs = witness.firstStoredMs + MAX_SKEW_MS;
  const periodMs = seconds * 1_000;
  const [first, last] = [Math.floor(startMs / periodMs) + 1, Math.floor(calmMs / periodMs)];
  return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * periodMs);
}

function isSweep(purpose: Landing["purpose"]) {
  return typeof purpose === "object" && "sweepTo" in purpose;
}
