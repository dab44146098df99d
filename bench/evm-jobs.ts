// Many jobs at one tick, and many false conditions: the Worker beside a plain viem script, on anvil and on geth.
import { setTimeout as sleep } from "node:timers/promises";
import { type Address, createWalletClient, type Hex, http, nonceManager, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";
import { demoCounterAbi as abi } from "../contracts/evm/artifacts/demo-counter-abi.ts";
import { demoCounterBytecode as bytecode } from "../contracts/evm/artifacts/demo-counter-bytecode.ts";
import type { Anvil } from "../devnet/anvil.ts";
import { type ListeningFaultProxy, startFaultProxy } from "../devnet/fault-proxy.ts";
import { callsOf } from "../devnet/rpc-faults.ts";
import { SECOND_MS, startOfPeriodMs } from "../keeper/core/time.ts";
import { type BenchKeeper, startBenchKeeper, until } from "./support/keeper.ts";
import { NODES } from "./support/slot-chain.ts";
import { printTable } from "./support/table.ts";

const JOBS = 200;
const CONDITIONS = 1_000;
const BLOCK_SECONDS = 2;
const LATENCY_MS = 50;
/** Long enough for one tick's work to be settled before the next. */
const PERIOD_MS = 20 * SECOND_MS;
/** A counter with this period is never ready, so `ready` is false and `harvest` reverts. */
const NEVER_SECONDS = 2n ** 40n;

const WIDE = "max_in_flight = 256";

interface Bench {
  proxy: ListeningFaultProxy;
  /** Straight to the node, to set the scene and audit it. */
  auditor: ReturnType<typeof clientOf>;
  key: Hex;
}

export async function run(): Promise<void> {
  const options = { blockTimeSeconds: BLOCK_SECONDS, chainId: foundry.id };
  for (const [name, start] of Object.entries(NODES)) await runOn(name, await start(options));
}

async function runOn(name: string, node: Anvil): Promise<void> {
  const proxy = await startFaultProxy(node.url, { latencyMs: LATENCY_MS });
  const [deployer, keeperKey = deployer, scriptKey = deployer] = node.keys;
  const auditor = clientOf(node.url, deployer);
  const [keeper, script] = [
    { proxy, auditor, key: keeperKey },
    { proxy, auditor, key: scriptKey },
  ];
  try {
    printTable(
      `On ${name}, ${JOBS} jobs due at one tick, and one more that reverts. Target: 2 blocks, 20 requests, 450 calls.`,
      [
        { Runner: "Edgekeeper", ...(await jobsByKeeper(keeper, "")) },
        { Runner: `Edgekeeper, ${WIDE}`, ...(await jobsByKeeper(keeper, WIDE)) },
        { Runner: "viem, Promise.all", ...(await jobsByScript(script)) },
      ],
    );
    printTable(`On ${name}, ${CONDITIONS} conditions, all false. Target: 10 requests.`, [
      { Runner: "Edgekeeper", ...(await conditionsByKeeper(keeper)) },
      { Runner: "viem, Promise.all", ...(await conditionsByScript(script)) },
    ]);
  } finally {
    await Promise.all([proxy.stop(), node.stop()]);
  }
}

async function jobsByKeeper(bench: Bench, settings: string) {
  const address = await deployCounter(bench);
  const jobs = [...Array(JOBS).fill('call = "tick()"'), 'call = "harvest()"'];
  return withKeeper(bench, address, jobs, settings, async (keeper, tickMs) => {
    await until(() => keeper.logged("executed").length >= JOBS);
    return { ...(await audit(bench, address, tickMs)), ...traffic(bench) };
  });
}

/** Like the keeper, it waits for a block stamped at the tick. That wait is not counted against it. */
async function jobsByScript(bench: Bench) {
  const address = await deployCounter(bench);
  const client = clientOf(bench.proxy.url, bench.key);
  const tickMs = startOfPeriodMs(Date.now(), SECOND_MS) + SECOND_MS;
  await until(async () => Number((await bench.auditor.getBlock()).timestamp) * SECOND_MS >= tickMs);
  bench.proxy.takeRequests();
  const calls: ("tick" | "harvest")[] = [...Array(JOBS).fill("tick"), "harvest"];
  await Promise.allSettled(
    calls.map(async (functionName) => {
      const { request } = await client.simulateContract({ address, abi, functionName });
      await client.waitForTransactionReceipt({ hash: await client.writeContract(request) });
    }),
  );
  return { ...(await audit(bench, address, tickMs)), ...traffic(bench) };
}

async function conditionsByKeeper(bench: Bench) {
  const jobs = Array(CONDITIONS).fill('call = "harvest()"\nwhen = { call = "ready()" }');
  return withKeeper(bench, await deployCounter(bench), jobs, "", async (keeper) => {
    await until(() => bench.proxy.requests.some((request) => request.status && callsOf(request).length > 10));
    // Whatever else this tick costs falls within the wait.
    await sleep(PERIOD_MS / 2);
    const counted = traffic(bench);
    return { "Found false": await countFalse(keeper), ...counted };
  });
}

async function conditionsByScript(bench: Bench) {
  const address = await deployCounter(bench);
  const client = clientOf(bench.proxy.url, bench.key);
  bench.proxy.takeRequests();
  const checks = Array.from({ length: CONDITIONS }, () =>
    client.readContract({ address, abi, functionName: "ready" }),
  );
  const answers = await Promise.all(checks);
  return { "Found false": answers.filter((ready) => !ready).length, ...traffic(bench) };
}

/** Starts a keeper early in a period, and counts requests from just before its first tick. */
async function withKeeper<Row>(
  { proxy, key }: Bench,
  to: Address,
  jobs: string[],
  settings: string,
  measure: (keeper: BenchKeeper, tickMs: number) => Promise<Row>,
): Promise<Row> {
  const network = `[networks.bench]\nchain = "evm"\nchain_id = ${foundry.id}\nrpc = ["${proxy.url}"]\nkey = "\${KEY}"`;
  const tables = jobs.map(
    (job, index) =>
      `[networks.bench.jobs.job${index}]\nevery = "${PERIOD_MS / SECOND_MS}s"\nto = "${to}"\n${job}`,
  );
  if (Date.now() % PERIOD_MS > PERIOD_MS / 2) await sleep(PERIOD_MS - (Date.now() % PERIOD_MS));
  const tickMs = startOfPeriodMs(Date.now() + SECOND_MS, PERIOD_MS) + PERIOD_MS;
  const keeper = await startBenchKeeper([network, settings, ...tables].join("\n"), { KEY: key });
  try {
    if (Date.now() > tickMs - SECOND_MS)
      throw new Error("The keeper started too slowly. Is the machine busy?");
    proxy.takeRequests();
    return await measure(keeper, tickMs);
  } finally {
    await keeper.stop();
  }
}

async function countFalse(keeper: BenchKeeper): Promise<number> {
  let found = 0;
  for (let offset = 0; offset < CONDITIONS; offset += 100) {
    const path = `/networks/bench/tasks?limit=100&offset=${offset}`;
    const { tasks } = await keeper.get<{ tasks: { reason?: string }[] }>(path);
    found += tasks.filter(({ reason }) => reason?.includes("is false")).length;
  }
  return found;
}

/** From the chain: how many ran, and how many blocks after the first one stamped at or after the tick. */
async function audit({ auditor }: Bench, address: Address, tickMs: number) {
  const runs = await auditor.getContractEvents({ address, abi, eventName: "Ticked", fromBlock: 0n });
  const last = runs.at(-1)?.blockNumber ?? 0n;
  const stampOf = async (blockNumber: bigint) =>
    Number((await auditor.getBlock({ blockNumber })).timestamp) * SECOND_MS;
  let first = last;
  while ((await stampOf(first - 1n)) >= tickMs) first -= 1n;
  return { Ran: runs.length, "Blocks to the last": Number(last - first) };
}

function traffic({ proxy }: Bench) {
  return { Requests: proxy.requests.length, "JSON-RPC calls": proxy.requests.flatMap(callsOf).length };
}

async function deployCounter({ auditor }: Bench): Promise<Address> {
  const hash = await auditor.deployContract({ abi, bytecode, args: [NEVER_SECONDS] });
  return (await auditor.waitForTransactionReceipt({ hash })).contractAddress as Address;
}

function clientOf(url: string, key: Hex) {
  const account = privateKeyToAccount(key, { nonceManager });
  const options = { account, chain: foundry, transport: http(url), pollingInterval: SECOND_MS, cacheTime: 0 };
  return createWalletClient(options).extend(publicActions);
}
