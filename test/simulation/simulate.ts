import { AlgorandWorld } from "./algorand/world.ts";
import { auditChain, UNSWEPT, unfinished } from "./audit.ts";
import { EvmWorld } from "./evm/world.ts";
import { planStorm } from "./faults.ts";
import { firstPlan } from "./plan.ts";
import { Platform } from "./platform.ts";
import { Random } from "./random.ts";
import { Time } from "./time.ts";
import { Witness } from "./witness.ts";

const NOON_MS = Date.UTC(2026, 5, 1, 12);
const STORM_MS = 120_000;
const LOOK_EVERY_MS = 5_000;
/** A stall can outlast the storm by two minutes, and a failed webhook or node rests for up to five. */
const RECOVERY_MS = 8 * 60_000;
/** The keeper waits a quarter of an hour for a transaction that no node can account for. */
const SLOW_RECOVERY_MS = 25 * 60_000;

interface Options {
  print?: (line: string) => void;
  /** Adds a crash after the keeper's request, write or commit of this number. */
  crashAfter?: number;
}

/** One seed: a config, a storm of faults, and then calm until all due work is done. Even seeds are on Algorand. */
export async function simulate(seed: number, { print, crashAfter }: Options = {}) {
  const random = new Random(seed, "plan");
  const startMs = NOON_MS + random.between(0, 3_600_000);
  const time = new Time(startMs);
  const World = seed % 2 === 0 ? AlgorandWorld : EvmWorld;
  const world = new World(time, new Random(seed, "world"), (check) => witness.excused.add(check));
  const witness = new Witness(time, world, print);
  const platform = new Platform(time, world, witness, new Random(seed, "platform"));
  witness.note(`settings ${JSON.stringify(world.settings)}`);
  platform.deploy(firstPlan(random, world));
  // Counted from here, since the first instance has just made its tables.
  Object.assign(platform, { effects: 0, fatalEffect: crashAfter });
  const faults = planStorm(platform, new Random(seed, "storm"), STORM_MS);
  time.after(0, () => platform.tick());

  let recoveredInMs: number | undefined;
  let scansLeft = 1;
  const calmMs = startMs + STORM_MS;
  time.after(STORM_MS, () => {
    calm(platform);
    time.every(LOOK_EVERY_MS, () => {
      const owed = unfinished(platform, calmMs);
      const limitMs = witness.excused.has("prompt recovery") ? SLOW_RECOVERY_MS : RECOVERY_MS;
      if (!owed) recoveredInMs = time.nowMs() - calmMs;
      else if (time.nowMs() - calmMs > limitMs) witness.fail("all work finishes", owed);
      else if ((time.nowMs() - calmMs) % 30_000 === 0) operate(platform, faults);
      // A healthy balance is read only every tenth scan, and the run need not sit through that.
      else if (owed === UNSWEPT && scansLeft-- > 0) void platform.command((keeper) => keeper.scan());
    });
  });
  await time.runUntil(() => witness.violation || recoveredInMs !== undefined);

  // The last look at the reports is no part of the run.
  platform.instance.diesIn = Number.POSITIVE_INFINITY;
  auditChain(platform);
  if (!witness.violation) operate(platform, faults, { resumes: false });
  platform.storage.close();
  return {
    violation: witness.violation,
    digest: witness.digest(),
    faults,
    excused: witness.excused,
    recoveredInMs,
    simulatedMs: time.nowMs() - startMs,
    effects: platform.effects,
    requests: platform.wire.requests,
    landings: world.landings(),
  };
}

/** The storm is over. Work that only a cap holds back is not owed, so the operator lifts it. */
function calm(platform: Platform) {
  platform.witness.note("calm");
  platform.instance.diesIn = Number.POSITIVE_INFINITY;
  if (platform.plan.isCapped) platform.deploy({ ...platform.plan, isCapped: false });
}

/** The operator reads the report, and resumes a keeper that is paused. It must have had a reason to be. */
function operate(platform: Platform, faults: string[], { resumes = true } = {}) {
  const { witness, instance } = platform;
  // The crash that is on its way belongs to a pass.
  if (instance.diesIn !== Number.POSITIVE_INFINITY) return;
  const report = instance.keeper.report();
  const views = [report, instance.keeper.tasks({ limit: 100 }), instance.dispatcher.status()];
  witness.output(
    "a report",
    JSON.stringify(views, (_, value) => (typeof value === "bigint" ? 0 : value)),
  );
  const pause = report.causes.find(({ kind }) => kind === "paused");
  if (!pause) return;
  if (pause.text.startsWith("Jobs are paused") || !faults.includes("pause"))
    witness.fail("no false pause", pause.text);
  if (resumes) void platform.command((keeper) => keeper.resume());
}
