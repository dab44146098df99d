// 5,000 jobs a minute on one signer and on four. The Worker runs in workerd, on a real geth.
import { setTimeout as sleep } from "node:timers/promises";
import { createPublicClient, type Hex, http } from "viem";
import { startFaultProxy } from "../devnet/fault-proxy.ts";
import { type Geth, startGeth } from "../devnet/geth.ts";
import { MINUTE_MS, SECOND_MS, startOfPeriodMs } from "../keeper/core/time.ts";
import { startBenchKeeper } from "./support/keeper.ts";
import { printTable } from "./support/table.ts";

const JOBS = 5_000;
const TICKS = 3;
const BLOCK_SECONDS = 2;
const LATENCY_MS = 50;
const MAX_IN_FLIGHT = 128;
/** Runs that are sent by the end of the last minute have this long to land. */
const SETTLE_MS = 8 * SECOND_MS;
const TARGET = "0x00000000000000000000000000000000005ab1ec";
/** Adds one to slot 0, so that the chain itself counts the runs. */
const COUNTER = "0x60005460010160005500";

export async function run(): Promise<void> {
  const rows = [];
  for (const signers of [1, 4]) {
    const geth = await startGeth({
      blockTimeSeconds: BLOCK_SECONDS,
      accounts: { [TARGET]: { code: COUNTER } },
    });
    const proxy = await startFaultProxy(geth.url, { latencyMs: LATENCY_MS });
    rows.push(
      await measure(geth, proxy.url, signers).finally(() => Promise.all([proxy.stop(), geth.stop()])),
    );
  }
  printTable(
    `${JOBS} jobs a minute for ${TICKS} minutes, with max_in_flight = ${MAX_IN_FLIGHT}. Target: four signers miss none.`,
    rows,
  );
}

async function measure(geth: Geth, url: string, signers: number) {
  // The margin lets the keeper start before the first tick.
  const firstMs = startOfPeriodMs(Date.now() + 15 * SECOND_MS, MINUTE_MS) + MINUTE_MS;
  const endMs = firstMs + TICKS * MINUTE_MS;
  await sleep(Math.max(0, firstMs - MINUTE_MS + SECOND_MS - Date.now()));
  const keys = geth.keys.slice(0, signers).map((key: Hex, index) => [`KEY${index}`, key]);
  const keeper = await startBenchKeeper(
    configOf(geth, url, signers, endMs - SECOND_MS),
    Object.fromEntries(keys),
  );
  try {
    await sleep(endMs + SETTLE_MS - Date.now());
    const chain = createPublicClient({ transport: http(geth.url) });
    const metrics = await (await keeper.fetch("/metrics")).text();
    return {
      Signers: signers,
      "Runs on chain": `${Number(await chain.getStorageAt({ address: TARGET, slot: "0x0" }))} of ${JOBS * TICKS}`,
      "Recorded as missed": /outcome="missed"\} (\d+)/.exec(metrics)?.[1] ?? "",
      "Node requests": /^edgekeeper_node_requests_total.* (\d+)$/m.exec(metrics)?.[1] ?? "",
    };
  } finally {
    await keeper.stop();
  }
}

function configOf({ chainId }: Geth, url: string, signers: number, untilMs: number): string {
  const network = `[networks.bench]\nchain = "evm"\nchain_id = ${chainId}\nrpc = "${url}"\nmax_in_flight = ${MAX_IN_FLIGHT}`;
  const signerTables = Array.from(
    { length: signers },
    (_, index) => `[networks.bench.signers.signer${index}]\nkey = "\${KEY${index}}"`,
  );
  const jobTables = Array.from(
    { length: JOBS },
    (_, index) => `[networks.bench.jobs.job${index}]
every = "1m"
until = "${new Date(untilMs).toISOString()}"
signer = "signer${index % signers}"
to = "${TARGET}"
call = "count(uint256)"
args = [${index}]`,
  );
  return ['plan = "paid"', network, ...signerTables, ...jobTables].join("\n");
}
