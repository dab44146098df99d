// What only the chain can show: that no transaction ran twice, ran needlessly or cost too much.
import { BASE_WAGE, CONDITIONAL_JOBS, LIMITED_DAILY_AMOUNT, QUEUED_JOBS } from "../jobs.ts";
import type { Part } from "../plan.ts";
import type { Witness } from "../witness.ts";
import type { Landing } from "../world.ts";
import { hadOnly } from "./routes.ts";

const DAY_MS = 86_400_000;
const MAX_PAID_TRIES = 3;
/** A pass may first wait out two requests to a KMS that hangs. */
const SETTLING_MS = 20_000;

export function checkChain(witness: Witness) {
  const landings = witness.world.landings().map((each) => ({ ...witness.signings.get(each.id), ...each }));
  const own = landings.filter(({ purpose }) => purpose.job || purpose.amount);
  for (const [run, tries] of Map.groupBy(own, callOf)) {
    checkTries(witness, run, tries);
  }
  const succeeded = own.filter((landing) => landing.succeeded);
  for (const ofTask of Map.groupBy(succeeded, ({ task }) => task).values()) {
    for (const [index, landing] of ofTask.entries()) checkLanding(witness, landing, ofTask[index - 1]);
  }
  for (const landing of succeeded.filter(({ purpose }) => purpose.step === 1)) {
    const first = callOf({ ...landing, purpose: { step: 0 } });
    const earlier = succeeded.slice(0, succeeded.indexOf(landing)).find((each) => callOf(each) === first);
    if (earlier?.purpose.item === landing.purpose.item) continue;
    const txIds = witness.txIdsOf(landing.task, landing.key.split("#")[0]);
    witness.fail("in order", `${landing.id} ran before the call that it should follow`, txIds);
  }
  checkDailySpend(witness, landings);
  checkDailyAmount(witness, succeeded);
}

/** A receipt needs no signature, so a KMS that is down must not hold it up. */
export function checkSettling(witness: Witness) {
  const { world, records } = witness;
  if (!hadOnly(witness, "troubled KMS")) return;
  const allowedMs = ((world.settings.confirmations ?? 0) + 2) * world.blockMs + SETTLING_MS;
  for (const { tx_id, atMs } of records.filter(({ event }) => event === "executed")) {
    const tookMs = atMs - world.landings().find(({ id }) => id === tx_id)?.timeMs;
    if (tookMs > allowedMs)
      witness.fail("settled in time", `${tx_id} was settled ${tookMs} ms after it landed`);
  }
}

/** What a signer's transactions of one day, by its own clock, have cost under `daily_spend`. */
export function spentOnDay(witness: Witness, { signer, capsEachJob, jobs }: Part, timeMs: number) {
  // A job's own count follows it from another signer.
  const isOwn = ({ id, purpose }) =>
    capsEachJob ? purpose.job in jobs : witness.signings.get(id).plan.signer === signer;
  const isThatDay = ({ id }) => dayOf(witness.signings.get(id).signedAtMs) >= dayOf(timeMs - 10 * 60_000);
  return totalOf(
    witness.world.landings().filter((landing) => isOwn(landing) && isThatDay(landing) && landing.spent > 0n),
  );
}

/** Names one call of one run. */
function callOf({ task, key, purpose }) {
  return `${task} ${key.split("#")[0]}${purpose.step ? ", second call" : ""}`;
}

function checkTries(witness: Witness, run: string, tries) {
  const [first, second] = tries.filter(({ succeeded }) => succeeded);
  if (second)
    witness.fail(
      "runs once",
      `${run} ran in ${first.id} and in ${second.id}`,
      witness.txIdsOf(first.task, first.key.split("#")[0]),
    );
  // An operator who asks for a retry is willing to pay again.
  const retries = witness.commands.filter(({ name }) => name !== "scan").length;
  if (tries.length > MAX_PAID_TRIES * (1 + retries)) {
    witness.fail("paid tries", `${run} was paid for ${tries.length} times`);
  }
}

function checkLanding(witness: Witness, landing, previous) {
  const { world, facts } = witness;
  const { id, purpose, task, key, timeMs, left, trueForMs, plan } = landing;
  const both = [id, previous?.id];
  if ("sweepTo" in purpose) {
    // Other flights may have paid their fees out of the reserve first.
    if (left >= (world.reserve * 95n) / 100n) return;
    return witness.fail("sweep reserve", `${id} left ${world.coin(left)}`, both);
  }
  if (QUEUED_JOBS.includes(task) || purpose.step === 1) return;
  if (timeMs < Number(key)) witness.fail("never early", `${task} ${key} ran at ${timeMs}`, [id]);
  if (CONDITIONAL_JOBS.includes(task) && trueForMs === undefined) {
    witness.fail("condition", `${task} ran in ${id} while its condition was false`, both);
  }
  const isBeforeFaults = !(timeMs >= witness.firstFaultMs);
  if (isBeforeFaults && trueForMs < plan.jobs[task].standbySeconds * 1_000) {
    witness.fail("standby", `${task} ran in ${id} when its condition had been true for ${trueForMs} ms`);
  }
  // A reorg can return a mined tick to the pool, where the next tick joins it.
  const isTogether = previous?.height === landing.height && previous.purpose.step !== 1;
  const wasUndone = () => facts.ever(...witness.txIdsOf(task, previous.key).map((txId) => `undone ${txId}`));
  if (task !== "backlog" && isTogether && !wasUndone()) {
    witness.fail("one at a time", `${task} ran twice in block ${landing.height}: ${both}`, both);
  }
}

function checkDailySpend(witness: Witness, landings) {
  const { world } = witness;
  const underCap = landings.filter(
    ({ plan, purpose }) => plan.isCapped && (plan.capsEachJob ? purpose.job : purpose.amount === undefined),
  );
  for (const ofDay of Map.groupBy(
    underCap,
    ({ plan, task, signedAtMs }) => `${plan.capsEachJob ? task : plan.signer} ${dayOf(signedAtMs)}`,
  ).values()) {
    if (totalOf(ofDay) <= world.dailySpend) continue;
    const excused = ofDay.filter(({ id }) => witness.excuses.has("daily_spend", id));
    const isExplained = totalOf(ofDay) - totalOf(excused) <= world.dailySpend;
    const txIds = isExplained ? excused.map(({ id }) => id) : [];
    witness.fail("daily_spend", `spent ${world.coin(totalOf(ofDay))} in one day`, txIds);
  }
}

function checkDailyAmount(witness: Witness, landings) {
  // A job that leaves the config loses its count.
  if (witness.facts.ever("job removed: wage")) return;
  const wages = landings.filter(({ plan, task }) => task === "wage" && plan.jobs.wage.isLimited);
  for (const ofDay of Map.groupBy(wages, ({ signedAtMs }) => dayOf(signedAtMs)).values()) {
    const total = ofDay.reduce((sum, { purpose }) => sum + BASE_WAGE + BigInt(purpose.item), 0n);
    const txIds = ofDay.map(({ id }) => id);
    if (total > LIMITED_DAILY_AMOUNT) witness.fail("daily_amount", `wage moved ${total} in one day`, txIds);
  }
}

function totalOf(landings: Landing[]) {
  return landings.reduce((total, { spent }) => total + spent, 0n);
}

function dayOf(timeMs: number) {
  return Math.floor(timeMs / DAY_MS);
}
