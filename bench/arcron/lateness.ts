// Steady work, and then a backlog that has built up meanwhile. Each runner keeps registries of its own.
import { printTable } from "../support/table.ts";
import { audit, planOf } from "./audit.ts";
import { RUNNERS, type RunnerName, startRunner } from "./runners.ts";
import { onStage, type Stage } from "./stage.ts";
import { type Entry, measureLateness, registerSpread, STEADY_WORK } from "./steady.ts";

const BACKLOGS = 30;
const BACKLOG_INTERVAL_ROUNDS = 12;
const BEHIND = 10;
const BACKLOG_WATCH_ROUNDS = 8;

export function run(): Promise<void> {
  return onStage(async (stage) => {
    const backlogs = await Promise.all(RUNNERS.map((name) => registerBacklog(stage, name)));
    const steady = await Promise.all(RUNNERS.map((name) => registerSpread(stage, name)));
    printTable(
      `${STEADY_WORK}. Target: 99% in due + 1. ${stage.where}`,
      await Promise.all(steady.map((entry) => measureLateness(stage, entry))),
    );
    printTable(
      `${BACKLOGS} CATCH_UP upkeeps, each at least ${BEHIND} behind. Target: 3 rounds. ${stage.where}`,
      await Promise.all(backlogs.map((entry) => measureBacklog(stage, entry))),
    );
  });
}

async function registerBacklog({ chain, target }: Stage, name: RunnerName): Promise<Entry> {
  const registry = await chain.deployRegistry();
  const terms = { target, intervalRounds: BigInt(BACKLOG_INTERVAL_ROUNDS) };
  const ids = await chain.registerAll(registry, Array(BACKLOGS).fill(terms));
  return { name, registry, plan: await planOf(chain, registry, ids) };
}

async function measureBacklog(stage: Stage, { name, registry, plan }: Entry) {
  const { chain } = stage;
  const dueRounds = [...plan.values()].map(({ nextRound }) => nextRound);
  await chain.reach(Math.max(...dueRounds) + (BEHIND - 1) * BACKLOG_INTERVAL_ROUNDS);
  const running = await startRunner(name, stage, registry);
  await chain.reach(running.firstRound + BACKLOG_WATCH_ROUNDS);
  const usage = await running.stop();

  const { firstRound } = running;
  const owed = dueRounds.reduce(
    (sum, due) => sum + Math.floor((firstRound - due) / BACKLOG_INTERVAL_ROUNDS) + 1,
    0,
  );
  const runs = (await audit(chain, registry, plan, firstRound)).filter(
    ({ dueRound }) => dueRound <= firstRound,
  );
  const rounds = Math.max(...runs.map(({ round }) => round)) - firstRound;
  return {
    Runner: name,
    Owed: owed,
    Replayed: runs.length,
    "Rounds to clear": runs.length === owed ? rounds : "not cleared",
    ...usage,
  };
}
