import { AlgorandWorld } from "./algorand/world.ts";
import { pickStart } from "./calendars.ts";
import { startCallers } from "./callers.ts";
import { checkChain, checkSettling } from "./checks/chain.ts";
import { checkHeights } from "./checks/heights.ts";
import { resumeJobs } from "./checks/pauses.ts";
import { checkPunctuality } from "./checks/punctuality.ts";
import { owedSince, UNSWEPT } from "./checks/recovery.ts";
import { checkAnswers } from "./checks/requests.ts";
import { checkRefusal, checkTicks } from "./checks/ticks.ts";
import { EvmWorld } from "./evm/world.ts";
import { Excuses } from "./excuses.ts";
import { Facts } from "./facts.ts";
import { planStorm } from "./faults.ts";
import { featuresOf, firstPlan } from "./plan.ts";
import { Platform } from "./platform.ts";
import { Random } from "./random.ts";
import type { SignerObject } from "./signer-object.ts";
import { Time } from "./time.ts";
import { Witness } from "./witness.ts";

/** Most storms are short, because more seeds find more faults than longer ones do. */
const STORMS_MS = [40_000, 60_000, 60_000, 120_000];
const LOOK_EVERY_MS = 5_000;
/** A stall can outlast the storm by two minutes, and a failed webhook or node rests for up to five. */
const RECOVERY_MS = 8 * 60_000;
/** The keeper waits a quarter of an hour for a transaction that it can neither trace nor replace. */
const SLOW_RECOVERY_MS = 25 * 60_000;

interface Options {
  print?: (line: string) => void;
  /** Adds a crash after the keeper's request, write or commit of this number. */
  crashAfter?: number;
}

/** A seed's chain and its first config. Every third seed is on Algorand. */
export function setUp(seed: number) {
  const random = new Random(seed, "plan");
  const stormMs = random.pick(STORMS_MS);
  const { startMs, ...season } = pickStart(random, stormMs);
  const time = new Time(startMs);
  const truth = { time, facts: new Facts(time), excuses: new Excuses() };
  const World = seed % 3 === 0 ? AlgorandWorld : EvmWorld;
  const world = new World(truth, new Random(seed, "world"));
  return { random, stormMs, startMs, truth, world, plan: firstPlan(random, world, season) };
}

/** One seed: a config, a storm of faults, and then calm until all due work is done. */
export async function simulate(seed: number, { print, crashAfter }: Options = {}) {
  const { random, stormMs, startMs, truth, world, plan } = setUp(seed);
  const { time } = truth;
  const witness = new Witness(truth, world, print);
  const platform = new Platform(time, world, witness, new Random(seed, "platform"));
  witness.note(
    `blocks of ${world.blockMs} ms, ${world.coin(world.float)}, ${JSON.stringify(world.settings)}`,
  );
  platform.deploy(plan);
  platform.fatalEffect = crashAfter;
  // With no fault to blame, any missed tick and any alert of a problem is the keeper's own doing.
  const faults = random.chance(0.05) ? [] : planStorm(platform, new Random(seed, "storm"), stormMs);
  startCallers(platform, new Random(seed, "callers"));
  time.after(0, () => platform.tick());

  let recoveredInMs: number | undefined;
  time.after(stormMs, () => awaitRecovery(platform, (tookMs) => (recoveredInMs = tookMs)));
  await time.runUntil(() => witness.violation || recoveredInMs !== undefined, platform.nowMs);

  // The last look at the reports is no part of the run.
  holdCrashes(platform);
  checkChain(witness);
  checkTicks(platform);
  checkHeights(platform);
  checkPunctuality(witness, startMs);
  checkAnswers(witness);
  checkSettling(witness);
  platform.earnings.check();
  if (!witness.violation) for (const object of platform.objects) readReports(witness, object);
  for (const { storage } of platform.everyObject.values()) storage.close();
  return {
    violation: witness.violation,
    digest: witness.digest(),
    faults,
    features: new Set(platform.deploys.flatMap(({ plan }) => featuresOf(plan, world))),
    excuses: truth.excuses,
    recoveredInMs,
    simulatedMs: time.nowMs() - startMs,
    effects: platform.effects,
    requests: platform.wire.requests,
    landings: world.landings(),
  };
}

/** The storm is over. The operator looks in now and then, until nothing more is owed. */
function awaitRecovery(platform: Platform, onRecovered: (tookMs: number) => void) {
  const { time, witness, world } = platform;
  const calmMs = time.nowMs();
  witness.note("calm");
  holdCrashes(platform);
  // Work that only a cap holds back is not owed, so the operator lifts the caps, and removes a job that no pool takes.
  const { oversized, ...jobs } = platform.plan.jobs;
  if (oversized) checkRefusal(witness);
  const isLimited = jobs.wage?.isLimited;
  if (isLimited) jobs.wage = { ...jobs.wage, isLimited: false };
  if (platform.plan.isCapped || oversized || isLimited)
    platform.deploy({ ...platform.plan, jobs, isCapped: false });
  const mined = world.landings().map(({ id }) => id);
  for (const { signer, txIds } of witness.flights) {
    // An earlier key's transaction can be neither resent nor replaced, only waited out.
    const isLost =
      signer === world.keys[1 - platform.plan.key].address && !txIds.some((id) => mined.includes(id));
    if (isLost) witness.excuses.grant("cannot be replaced", txIds.at(-1));
  }
  // Each step of a recovery may have to wait for a transaction to be final.
  const limitMs = RECOVERY_MS + 3 * (world.settings.confirmations ?? 0) * world.blockMs;
  let scansLeft = 1;
  let blockers: string[] = [];

  time.every(LOOK_EVERY_MS, () => {
    // The crash that is on its way belongs to a pass, and not to a look at the report.
    const restoreCrashes = holdCrashes(platform);
    const tookMs = time.nowMs() - calmMs;
    const owed = owedSince(platform, calmMs);
    if (tookMs <= limitMs / 2) blockers = witness.flights.flatMap(({ txIds }) => txIds);
    if (!owed) onRecovered(tookMs);
    else if (tookMs > SLOW_RECOVERY_MS) witness.fail(owed.check, owed.detail);
    else if (tookMs > limitMs && !witness.excuses.use("prompt recovery", blockers)) {
      witness.fail(owed.check, owed.detail);
    } else if (tookMs % 30_000 === LOOK_EVERY_MS) {
      resumeJobs(platform);
      for (const object of platform.objects) operate(platform, object);
    }
    // A healthy balance is read only every tenth scan, and the run need not sit through that.
    else if (owed.detail === UNSWEPT && scansLeft-- > 0) platform.commandEach((keeper) => keeper.scan());
    restoreCrashes();
  });
}

/** The operator resumes a signer that is paused, tops up one that is running dry, and retries a calendar's last tick. */
function operate({ time, world, witness }: Platform, object: SignerObject) {
  const { key, hasRegistry } = object.part;
  const { address } = world.keys[key];
  const { paused, causes, warnings } = readReports(witness, object);
  // A registry or many jobs can need more than a poor keeper's float, and the keeper must then say so.
  const mayNeedMore = hasRegistry || witness.facts.within(60_000, "top-up");
  const hasAsked = witness.alerts.some(
    ({ kind, status, atMs }) =>
      kind === "low_balance" && status === "problem" && atMs >= time.nowMs() - 60_000,
  );
  const asksForMore =
    mayNeedMore && (hasAsked || [...causes, ...warnings].some(({ kind }) => kind === "low_balance"));
  const wanted = asksForMore ? world.reserve : world.float;
  if (world.spendable(address) < (wanted * 3n) / 4n) {
    witness.facts.mark("top-up");
    world.fund(address, wanted - world.spendable(address));
  }
  if (paused) void object.command((keeper) => keeper.resume());
  // No later tick can make up for that one, so the job stays overdue until somebody acts.
  const calendar = object.part.jobs.dated?.calendar;
  const isLastMissed = ({ job, event, tick }) =>
    job === "dated" && event === "missed" && Date.parse(tick) === calendar.lastMs;
  if (calendar && witness.records.some(isLastMissed)) {
    witness.commands.push({ name: "retryNow", task: "dated" });
    void object.command((keeper) => keeper.retryNow("dated"));
  }
}

function readReports(witness: Witness, { instance }: SignerObject) {
  const report = instance.keeper.report();
  witness.answered([report, instance.keeper.tasks({ limit: 100 }), instance.dispatcher.status()]);
  return report;
}

/** Calls off the crashes that are on their way, and returns what puts them back. */
function holdCrashes({ objects }: Platform) {
  const held = objects.map(({ instance }) => [instance, instance.diesIn] as const);
  for (const [instance] of held) instance.diesIn = Number.POSITIVE_INFINITY;
  return () => {
    for (const [instance, diesIn] of held) instance.diesIn = diesIn;
  };
}
