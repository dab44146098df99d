// A thousand upkeeps that fall due together. The runners take turns, so that none shares the CPU.
import { printTable } from "../support/table.ts";
import { audit, planOf } from "./audit.ts";
import { RUNNERS, type RunnerName, startRunner } from "./runners.ts";
import { onStage, type Stage } from "./stage.ts";

const UPKEEPS = Number(process.env.BENCH_UPKEEPS ?? 1_000);
/** Few enough to be sent within one round, so that the round in which they land is known. */
const PER_BATCH = 125;
/** Each batch takes three or four rounds, and the runner then has about ten in which to start. */
const ROUNDS_TO_PREPARE = 4 * Math.ceil(UPKEEPS / PER_BATCH) + 10;
const WATCHED_ROUNDS = 6;
const TURNS: RunnerName[] = ["Edgekeeper", "Edgekeeper", ...RUNNERS];

export function run(): Promise<void> {
  return onStage(async (stage) => {
    const rows = [];
    for (const name of TURNS) {
      rows.push(await measure(stage, name));
      console.error(JSON.stringify(rows.at(-1)));
    }
    printTable(
      `${UPKEEPS} upkeeps due in one round. Target: all in due + 1, in 200 requests, three runs in a row. ${stage.where}`,
      rows,
    );
  });
}

async function measure(stage: Stage, name: RunnerName) {
  const { chain, target } = stage;
  const registry = await chain.deployRegistry();
  const dueRound = (await chain.round()) + ROUNDS_TO_PREPARE;
  const ids: bigint[] = [];
  while (ids.length < UPKEEPS) {
    await chain.advance(1);
    const intervalRounds = BigInt(dueRound - (await chain.round()) - 2);
    ids.push(
      ...(await chain.registerAll(
        registry,
        Array(Math.min(PER_BATCH, UPKEEPS - ids.length)).fill({ target, intervalRounds, funding: 8_000n }),
      )),
    );
  }
  const plan = await planOf(chain, registry, ids);
  const strays = [...plan.values()].filter(({ nextRound }) => nextRound !== dueRound).length;
  if (strays > 0) throw new Error(`${strays} registrations missed their round. Is the machine busy?`);

  // Requests are counted from the runner's start, so that what it does ahead of the round counts too.
  const running = await startRunner(name, stage, registry);
  await chain.reach(dueRound + WATCHED_ROUNDS);
  const usage = await running.stop();
  const late = (await audit(chain, registry, plan, dueRound)).map((run) => run.lateRounds);
  const landedBy = (rounds: number) => late.filter((lateRounds) => lateRounds <= rounds).length;
  return {
    Runner: name,
    "By due + 1": landedBy(1),
    "By due + 2": landedBy(2),
    "A round": (landedBy(WATCHED_ROUNDS) / Math.min(Math.max(...late), WATCHED_ROUNDS)).toFixed(1),
    ...usage,
  };
}
