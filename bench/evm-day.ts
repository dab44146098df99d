// What a day on an EVM chain costs, for each kind of work. Most days are one hour, multiplied by 24. Where the
// Free plan rations looks at a registry, the hours until then are run too.
import { createTestClient, http, parseEventLogs } from "viem";
import { registryAbi } from "../contracts/evm/artifacts/registry-abi.ts";
import { type Anvil, startAnvil } from "../devnet/anvil.ts";
import { deployContract, type LocalTask, READY, TICK, walletOn } from "../devnet/evm-registry.ts";
import { FaultProxy } from "../devnet/fault-proxy.ts";
import { callsOf } from "../devnet/rpc-faults.ts";
import { loadConfig } from "../keeper/config/load.ts";
import { type Clock, DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, startOfPeriodMs } from "../keeper/core/time.ts";
import { MeteredKeeper } from "./support/metered-keeper.ts";
import { compileSubjects, crowdToml, deployCrowd } from "./support/registry-crowd.ts";
import { printTable } from "./support/table.ts";

interface Load {
  count: number;
  target: "Idle" | "Dormant";
  /** A task of the registry, or the inside of a job's table. */
  work: Omit<LocalTask, "target"> | string;
  isRationed?: true;
}

type Counts = Record<string, number>;

const BLOCK_MS = 2 * SECOND_MS;
/** For the keeper to start and learn the chain's rhythm. */
const SETTING_UP_MS = 3 * MINUTE_MS;
const HOURS_UNTIL_RATIONED = 3;

const HOURLY = { call: TICK, cron: "0 * * * *" };
const MINUTELY = { call: TICK, cron: "* * * * *" };
const PREDICATE = { call: TICK, when: READY, lifeSecs: (2 * DAY_MS) / SECOND_MS };

const CONDITION = 'every = "15s"\nwhen = { call = "ready()" }';

const LOADS: Record<string, Load> = {
  "1 job, hourly": { count: 1, target: "Idle", work: 'every = "1h"' },
  "1 job, every minute": { count: 1, target: "Idle", work: 'every = "1m"' },
  "10 jobs, every minute": { count: 10, target: "Idle", work: 'every = "1m"' },
  "1 job, every 15 s": { count: 1, target: "Idle", work: 'every = "15s"' },
  "1 job, every 10 s": { count: 1, target: "Idle", work: 'every = "10s"' },
  "20 false conditions, every 15 s": { count: 20, target: "Dormant", work: CONDITION },
  "An empty registry": { count: 0, target: "Idle", work: HOURLY },
  "1 cron task, hourly": { count: 1, target: "Idle", work: HOURLY },
  "20 cron tasks, every minute": { count: 20, target: "Idle", work: MINUTELY },
  "1 predicate task, never true": { count: 1, target: "Dormant", work: PREDICATE },
  "1 predicate task, always true": { count: 1, target: "Idle", work: PREDICATE },
  "The same, rationed on Free": { count: 1, target: "Idle", work: PREDICATE, isRationed: true },
};

export async function run(): Promise<void> {
  const rows = [];
  for (const [name, load] of Object.entries(LOADS)) {
    console.error(`  ${name}…`);
    rows.push({ Load: name, ...(await measureDay(load)) });
  }
  printTable(`A day on an EVM chain (anvil, ${BLOCK_MS / SECOND_MS} s blocks, a fake clock)`, rows);
}

async function measureDay(load: Load): Promise<Counts> {
  await using cleanup = new AsyncDisposableStack();
  const anvil = await startAnvil();
  cleanup.defer(() => anvil.stop());
  const midnightMs = startOfPeriodMs(Date.now(), DAY_MS) + 3 * DAY_MS;
  // A registry's tasks become active only after its first cycle, which is a day long.
  const startMs = midnightMs - SETTING_UP_MS - (typeof load.work === "string" ? 0 : DAY_MS);
  const node = createTestClient({ mode: "anvil", transport: http(anvil.url) });
  await node.setNextBlockTimestamp({ timestamp: BigInt(startMs / SECOND_MS) });
  const [, keeperKey = anvil.keys[0]] = anvil.keys;
  const wallet = walletOn(anvil, keeperKey);
  const toml = `plan = "${load.isRationed ? "free" : "paid"}"\n${await setScene(anvil, load)}`;
  const clock = await miningClock(anvil);
  const proxy = new FaultProxy(anvil.url);
  let wasRationed = false;
  const write = (line: string) => {
    wasRationed ||= JSON.parse(line).event === "registry_rationed";
  };
  const keeper = new MeteredKeeper(loadConfig(toml, { KEY: keeperKey }), {
    clock,
    fetch: proxy.fetch,
    write,
  });

  async function countsAt(endMs: number): Promise<Counts> {
    const { invocations, rowsWritten } = await keeper.runUntil(endMs);
    const transactions = await wallet.getTransactionCount(wallet.account);
    const logs = await wallet.getLogs({ fromBlock: 0n });
    const taskRuns = parseEventLogs({ abi: registryAbi, eventName: "TaskExecuted", logs }).length;
    return {
      Runs: typeof load.work === "string" ? transactions : taskRuns,
      "Node requests": proxy.count,
      "JSON-RPC calls": proxy.requests.flatMap(callsOf).length,
      "Durable Object requests": invocations,
      "Rows written": rowsWritten,
    };
  }

  if (clock.nowMs() >= midnightMs) throw new Error("Setting up took until after midnight");
  const firstHours = load.isRationed ? HOURS_UNTIL_RATIONED : 0;
  const atMidnight = await countsAt(midnightMs);
  const before = await countsAt(midnightMs + firstHours * HOUR_MS);
  if (wasRationed !== Boolean(load.isRationed))
    throw new Error("The hour to be multiplied is not like the rest");
  const after = Object.entries(await countsAt(midnightMs + (firstHours + 1) * HOUR_MS));
  return Object.fromEntries(
    after.map(([what, count]) => {
      const [start = 0, steady = 0] = [atMidnight[what], before[what]];
      return [what, steady - start + (count - steady) * (DAY_MS / HOUR_MS - firstHours)];
    }),
  );
}

/** Deploys the work, and returns the network that keeps it. */
async function setScene(anvil: Anvil, { count, target, work }: Load): Promise<string> {
  const { bytecode } = compileSubjects()[target];
  if (typeof work !== "string")
    return crowdToml(anvil, (await deployCrowd(anvil, count, bytecode, work)).registry);
  const to = await deployContract(walletOn(anvil, anvil.keys[0]), bytecode);
  const job = (index: number) => `[networks.bench.jobs.job${index}]\nto = "${to}"\ncall = "tick()"\n${work}`;
  return [crowdToml(anvil), ...Array.from({ length: count }, (_, index) => job(index))].join("\n");
}

/** A clock that starts at the chain's head, and mines each block that a sleep passes. */
async function miningClock(anvil: Anvil): Promise<Clock> {
  const node = createTestClient({ mode: "anvil", transport: http(anvil.url) });
  await node.setAutomine(false);
  await node.setBlockTimestampInterval({ interval: BLOCK_MS / SECOND_MS });
  let headMs = Number((await walletOn(anvil, anvil.keys[0]).getBlock()).timestamp) * SECOND_MS;
  let nowMs = headMs;
  return {
    nowMs: () => nowMs,
    async sleep(ms) {
      nowMs += ms;
      const blocks = Math.floor((nowMs - headMs) / BLOCK_MS);
      headMs += blocks * BLOCK_MS;
      if (blocks > 0) await node.mine({ blocks, interval: 0 });
    },
  };
}
