// Which block a tick lands in, and what one frequent job costs, with and without `block_time`. The Worker runs in
// workerd, and all its networks are measured at once, each with its own key and proxy.
import { setTimeout as sleep } from "node:timers/promises";
import { type Address, createWalletClient, http, parseAbiItem, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import type { Anvil } from "../devnet/anvil.ts";
import { startFaultProxy } from "../devnet/fault-proxy.ts";
import { callsOf } from "../devnet/rpc-faults.ts";
import { DAY_MS, MINUTE_MS, SECOND_MS, startOfPeriodMs } from "../keeper/core/time.ts";
import { compileSolidity } from "../scripts/solc.ts";
import { FREE_QUOTAS } from "../worker/src/dashboard/quotas.ts";
import { type BenchKeeper, startBenchKeeper } from "./support/keeper.ts";
import { NODES, startSlotChain } from "./support/slot-chain.ts";
import { printTable } from "./support/table.ts";

const BLOCK_MS = 2 * SECOND_MS;
const LATENCY_MS = 50;
const WARM_UP_MS = 25 * SECOND_MS;
const MEASURED_MS = 2 * MINUTE_MS;
const RAN = parseAbiItem("event Ran(uint256 stamp)");

const plain = (seconds: number) => `every = "${seconds}s"\ncall = "tick(uint256)"\nargs = [${seconds}]`;
const timeLocked = (seconds: number) => `every = "${seconds}s"\ncall = "work(uint256)"\nargs = [${seconds}]`;
const conditional = (seconds: number) =>
  `${timeLocked(seconds)}\nwhen = { call = "due(uint256)", args = [${seconds}] }`;

const LOADS = {
  ticks: [plain(5), plain(6), plain(7), timeLocked(8), timeLocked(9), conditional(10), conditional(11)],
  cost: [plain(10)],
};

type Network = Awaited<ReturnType<typeof setUp>>;

export async function run(): Promise<void> {
  const rows: Record<keyof typeof LOADS, Record<string, string | number>[]> = { ticks: [], cost: [] };
  for (const name of Object.keys(NODES) as (keyof typeof NODES)[]) {
    await using cleanup = new AsyncDisposableStack();
    const node = await startSlotChain(name, BLOCK_MS);
    cleanup.defer(node.stop);
    const kinds = (["ticks", "cost"] as const).flatMap((load) =>
      [true, false].map((isDeclared) => ({ load, isDeclared })),
    );
    const networks = await Promise.all(kinds.map((kind, index) => setUp(node, kind, index)));
    for (const { proxy } of networks) cleanup.defer(() => proxy.stop());
    const keys = Object.fromEntries(networks.map(({ name, key }) => [name, key]));
    const keeper = await startBenchKeeper(networks.map(({ toml }) => toml).join("\n"), keys);
    cleanup.defer(keeper.stop);

    // The window begins and ends between two ticks of the job whose cost is measured.
    const fromMs = startOfPeriodMs(Date.now() + WARM_UP_MS, 10 * SECOND_MS) + 5 * SECOND_MS;
    const before = await usageAt(fromMs, keeper, networks);
    const after = await usageAt(fromMs + MEASURED_MS, keeper, networks);
    await sleep(10 * SECOND_MS);
    for (const [index, network] of networks.entries()) {
      const label = { Node: name, block_time: network.isDeclared ? "2s" : "not set" };
      const lateness = await blocksLate(keeper, network, fromMs);
      const used = (key: keyof (typeof after)[number]) =>
        (after[index]?.[key] ?? 0) - (before[index]?.[key] ?? 0);
      const rowsPerDay = (used("rows") * DAY_MS) / MEASURED_MS;
      rows[network.load].push(
        network.load === "ticks"
          ? {
              ...label,
              Ran: `${lateness.length} of ${network.ticksFrom(fromMs)}`,
              "In the first block": lateness.filter((blocks) => blocks === 0).length,
              Early: lateness.filter((blocks) => blocks < 0).length,
            }
          : {
              ...label,
              Runs: lateness.length,
              "Requests a run": (used("requests") / lateness.length).toFixed(1),
              "JSON-RPC calls a run": (used("calls") / lateness.length).toFixed(1),
              "Rows a run": (used("rows") / lateness.length).toFixed(1),
              "Of the Free plan": `${Math.round((100 * rowsPerDay) / (FREE_QUOTAS[1]?.limit ?? 0))}%`,
            },
      );
    }
  }
  printTable(
    "Ticks of seven jobs. Target: 99% in the first block stamped at or after the tick, and none early.",
    rows.ticks,
  );
  printTable(
    "One job every 10 s. Target: 4 requests, 10 calls and 5 rows, and under half of the Free plan.",
    rows.cost,
  );
}

async function setUp(node: Anvil, kind: { load: keyof typeof LOADS; isDeclared: boolean }, index: number) {
  const key = node.keys[index] ?? node.keys[0];
  const account = privateKeyToAccount(key);
  const client = createWalletClient({ account, transport: http(node.url), pollingInterval: 500 }).extend(
    publicActions,
  );
  const { bytecode = "0x" } = compileSolidity(["bench/support/Timed.sol"]).Timed ?? {};
  const hash = await client.deployContract({ abi: [], bytecode, chain: null });
  const to = (await client.waitForTransactionReceipt({ hash })).contractAddress as Address;
  const proxy = await startFaultProxy(node.url, { latencyMs: LATENCY_MS });
  const name = `net${index}`;
  const toml = [
    `[networks.${name}]\nchain = "evm"\nchain_id = ${node.chainId}\nrpc = "${proxy.url}"\nkey = "\${${name}}"`,
    kind.isDeclared ? `block_time = "${BLOCK_MS / SECOND_MS}s"` : "",
    ...LOADS[kind.load].map((job, number) => `[networks.${name}.jobs.job${number}]\nto = "${to}"\n${job}`),
  ].join("\n");
  const periodsMs = LOADS[kind.load].map((job) => Number(/\d+/.exec(job)) * SECOND_MS);
  const ticksFrom = (fromMs: number) =>
    periodsMs.reduce((sum, ms) => sum + Math.ceil((fromMs + MEASURED_MS) / ms) - Math.ceil(fromMs / ms), 0);
  return { ...kind, name, key, client, to, proxy, toml, ticksFrom };
}

async function usageAt(timeMs: number, keeper: BenchKeeper, networks: Network[]) {
  await sleep(timeMs - Date.now());
  const metrics = await (await keeper.fetch("/metrics")).text();
  return networks.map(({ name, proxy }) => ({
    requests: proxy.requests.length,
    calls: proxy.requests.flatMap(callsOf).length,
    rows: Number(new RegExp(`today_rows_written\\{network="${name}"\\} (\\d+)`).exec(metrics)?.[1]),
  }));
}

/** For each tick in the window, how many blocks after the first one stamped at or after it the chain says it ran. */
async function blocksLate(
  keeper: BenchKeeper,
  { name, client, to }: Network,
  fromMs: number,
): Promise<number[]> {
  const logs = await client.getLogs({ address: to, event: RAN, fromBlock: 0n });
  const stampsMs = new Map(
    logs.map((log) => [String(log.transactionHash), Number(log.args.stamp) * SECOND_MS]),
  );
  return keeper.logged("executed").flatMap(({ network, tick, tx_id }) => {
    const tickMs = Date.parse(String(tick));
    if (network !== name || tickMs < fromMs || tickMs >= fromMs + MEASURED_MS) return [];
    return Math.floor(((stampsMs.get(String(tx_id)) ?? Number.NaN) - tickMs) / BLOCK_MS);
  });
}
