// Steady work, for the benchmarks of lateness. Each runner keeps a registry of its own.
import { audit, median, type Plan, planOf } from "./audit.ts";
import { type RunnerName, startRunner } from "./runners.ts";
import type { Stage } from "./stage.ts";

const UPKEEPS = 33;
const INTERVAL_ROUNDS = 20;
const MEASURED_ROUNDS = Number(process.env.BENCH_ROUNDS ?? 100);
/** Time for a runner to clear what fell due before it started. */
const LEAD_ROUNDS = 5;

export const STEADY_WORK = `${UPKEEPS} upkeeps every ${INTERVAL_ROUNDS} rounds, for ${MEASURED_ROUNDS} rounds`;

export interface Entry {
  name: RunnerName;
  registry: bigint;
  plan: Plan;
}

/** One or two fall due in each round of the interval. */
export async function registerSpread(
  { chain, target }: Stage,
  name: RunnerName,
  fee = 4_000n,
): Promise<Entry> {
  const registry = await chain.deployRegistry();
  const terms = { target, fee, intervalRounds: BigInt(INTERVAL_ROUNDS) };
  const batches: Promise<bigint[]>[] = [];
  const sentBy = (round: number) => Math.round((UPKEEPS * round) / INTERVAL_ROUNDS);
  for (let round = 0; round < INTERVAL_ROUNDS; round++) {
    batches.push(chain.registerAll(registry, Array(sentBy(round + 1) - sentBy(round)).fill(terms)));
    await chain.advance(1);
  }
  const ids = (await Promise.all(batches)).flat();
  return { name, registry, plan: await planOf(chain, registry, ids) };
}

export async function measureLateness(stage: Stage, { name, registry, plan }: Entry) {
  const { chain } = stage;
  const running = await startRunner(name, stage, registry);
  const [fromRound, toRound] = [
    running.firstRound + LEAD_ROUNDS,
    running.firstRound + LEAD_ROUNDS + MEASURED_ROUNDS,
  ];
  await chain.reach(fromRound - 2);
  await running.reset();
  await chain.reach(toRound);
  const usage = await running.stop();
  const landed = await audit(chain, registry, plan, running.firstRound);
  const runs = landed.filter(({ round }) => round > fromRound && round <= toRound);
  const late = runs.map((run) => run.lateRounds);
  const shareWithin = (rounds: number) =>
    `${((100 * late.filter((lateRounds) => lateRounds <= rounds).length) / runs.length).toFixed(1)}%`;
  return {
    Runner: name,
    Executions: runs.length,
    "In the due round": shareWithin(0),
    "By due + 1": shareWithin(1),
    "Median lateness": median(late),
    Worst: Math.max(...late),
    "A round": (runs.length / MEASURED_ROUNDS).toFixed(2),
    "Median fee, µALGO": median(runs.map(({ feeSpent }) => Number(feeSpent))),
    ...usage,
  };
}
