// Jobs in code beside plain ones: how soon they land, and what each run costs. The Worker runs in workerd, on anvil.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Address, type Hex, toFunctionSelector } from "viem";
import { bundleProject } from "../cli/project/bundle.ts";
import { demoCounterAbi as abi } from "../contracts/evm/artifacts/demo-counter-abi.ts";
import { demoCounterBytecode as bytecode } from "../contracts/evm/artifacts/demo-counter-bytecode.ts";
import { startAnvil } from "../devnet/anvil.ts";
import { walletOn } from "../devnet/evm-registry.ts";
import { startFaultProxy } from "../devnet/fault-proxy.ts";
import { SECOND_MS, startOfPeriodMs } from "../keeper/core/time.ts";
import { type BenchKeeper, startBenchKeeper, until } from "./support/keeper.ts";
import { printTable } from "./support/table.ts";

const BLOCK_SECONDS = 2;
const LATENCY_MS = 50;
const PERIOD_MS = 12 * SECOND_MS;
/** The first tick is left out, because it also starts each job's object and compiles its code. */
const TICKS = 4;
const CODE = `export default ({ params }) => ({ calls: [{ to: params.to, data: "${toFunctionSelector("tick()")}" }] });`;

const ROWS: [name: string, isCode: boolean, jobs: number][] = [
  ["1 plain job", false, 1],
  ["1 code job", true, 1],
  ["100 plain jobs", false, 100],
  ["100 code jobs", true, 100],
];

export async function run(): Promise<void> {
  const anvil = await startAnvil({ blockTimeSeconds: BLOCK_SECONDS });
  const proxy = await startFaultProxy(anvil.url, { latencyMs: LATENCY_MS });
  const folder = await mkdtemp(join(tmpdir(), "edgekeeper-bench-"));
  const auditor = walletOn(anvil, anvil.keys[0] as Hex);
  try {
    await writeFile(join(folder, "tick.ts"), CODE);
    const rows = [];
    for (const [index, [name, isCode, jobs]] of ROWS.entries()) {
      const hash = await auditor.deployContract({ abi, bytecode, args: [1n] });
      const to = (await auditor.waitForTransactionReceipt({ hash })).contractAddress as Address;
      const toml = configOf(proxy.url, anvil.chainId, to, isCode, jobs);
      const project = await bundleProject({ toml, folder });
      const keeper = await startBenchKeeper(toml, { KEY: String(anvil.keys[index + 1]) }, project);
      const stampMsOf = async (block: number) =>
        Number((await auditor.getBlock({ blockNumber: BigInt(block) })).timestamp) * SECOND_MS;
      rows.push({ Jobs: name, ...(await measure(keeper, jobs, stampMsOf).finally(keeper.stop)) });
    }
    printTable(
      "Jobs due at one tick. Target: a code job in the same block as a plain one, and 100 within 2 blocks.",
      rows,
    );
  } finally {
    await Promise.all([proxy.stop(), anvil.stop(), rm(folder, { recursive: true })]);
  }
}

function configOf(url: string, chainId: number, to: Address, isCode: boolean, jobs: number): string {
  const action = isCode
    ? `run = "tick.ts"\nparams = { to = "${to}" }\nallow = [{ to = "${to}", call = "tick()" }]`
    : `to = "${to}"\ncall = "tick()"`;
  const tables = Array.from(
    { length: jobs },
    (_, index) => `[networks.bench.jobs.job${index}]\nevery = "${PERIOD_MS / SECOND_MS}s"\n${action}`,
  );
  const network = `[networks.bench]\nchain = "evm"\nchain_id = ${chainId}\nrpc = ["${url}"]\nkey = "\${KEY}"`;
  return [network, "max_in_flight = 128", ...tables].join("\n");
}

async function measure(keeper: BenchKeeper, jobs: number, stampMsOf: (block: number) => Promise<number>) {
  await until(() => keeper.logged("executed").length >= jobs);
  const fromMs = startOfPeriodMs(Date.now(), PERIOD_MS) + PERIOD_MS;
  const usageAt = async (timeMs: number) => {
    await sleep(Math.max(0, timeMs - SECOND_MS / 2 - Date.now()));
    return usageOf(keeper);
  };
  const before = await usageAt(fromMs);
  const untilMs = fromMs + TICKS * PERIOD_MS;
  const after = await usageAt(untilMs);
  // The keeper may not look at a run's receipt until the next tick.
  await sleep(PERIOD_MS / 2);

  const isMeasured = (tickMs: number) => tickMs >= fromMs && tickMs < untilMs;
  const runs = keeper.logged("executed").filter(({ tick }) => isMeasured(Date.parse(String(tick))));
  let worstBlocks = 0;
  for (const [tick, ofTick] of Map.groupBy(runs, (line) => Date.parse(String(line.tick)))) {
    const last = Math.max(...ofTick.map(({ block }) => Number(block)));
    let first = last;
    while ((await stampMsOf(first - 1)) >= tick) first -= 1;
    worstBlocks = Math.max(worstBlocks, last - first);
  }
  const each = (name: keyof typeof before) => ((after[name] - before[name]) / runs.length).toFixed(2);
  return {
    Ran: `${runs.length} of ${TICKS * jobs}`,
    "Blocks to the last": worstBlocks,
    "Node requests a run": each("requests"),
    "Passes a run": each("passes"),
    "Rows a run": each("rows"),
  };
}

async function usageOf(keeper: BenchKeeper) {
  const metrics = await (await keeper.fetch("/metrics")).text();
  const read = (name: string) =>
    Number(new RegExp(`^edgekeeper_${name}\\{.*\\} (\\d+)$`, "m").exec(metrics)?.[1]);
  return {
    requests: read("node_requests_total"),
    passes: read("today_passes"),
    rows: read("today_rows_written"),
  };
}
