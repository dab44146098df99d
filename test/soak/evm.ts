import { parseEther, parseEventLogs } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { demoCounterAbi } from "../../contracts/evm/artifacts/demo-counter-abi.ts";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import type { Anvil } from "../../devnet/anvil.ts";
import { deployCounter, deployDemoRegistry, mined, walletOn } from "../../devnet/evm-registry.ts";
import { referenceTo } from "../../keeper/config/variables.ts";
import { JOB_PERIODS_MS, type Side } from "./side.ts";

const HARVEST_SECONDS = 25n;

/** Three jobs, one of them conditional, a cron task and a predicate task in a registry, and a sweep. */
export async function evmSide(node: Anvil): Promise<Side> {
  const key = generatePrivateKey();
  const [ownerKey, treasuryKey] = node.keys;
  const address = privateKeyToAddress(key);
  const owner = walletOn(node, ownerKey);
  const counters = {};
  for (const job of ["backlog", "steady", "guarded"])
    counters[job] = await deployCounter(owner, HARVEST_SECONDS);
  const { registry, cronTask, predicateTask } = await deployDemoRegistry(owner, HARVEST_SECONDS);
  await mined(owner, owner.sendTransaction({ to: address, value: parseEther("15") }));
  const treasury = privateKeyToAddress(treasuryKey);

  return {
    url: node.url,
    callsPerSecond: 15,
    isSend: ({ body }) => body.includes("eth_sendRawTransaction"),
    variables: { EVM_PRIVATE_KEY: key },
    network: (rpc) => ({
      chain: "evm",
      chain_id: node.chainId,
      rpc,
      key: referenceTo("EVM_PRIVATE_KEY"),
      registry,
      sweep: { to: treasury, above: "1 ETH", reserve: "10 ETH" },
      jobs: {
        ...Object.fromEntries(
          Object.entries(JOB_PERIODS_MS).map(([job, ms]) => [
            job,
            { every: `${ms / 1_000}s`, to: counters[job], call: "tick()", catch_up: job === "backlog" },
          ]),
        ),
        guarded: { every: "5s", to: counters.guarded, call: "harvest()", when: { call: "ready()" } },
      },
    }),

    async audit() {
      const sent = await sentBy(owner, address);
      const eventsOf = (abi, eventName) =>
        sent.flatMap(({ logs, timeMs }) =>
          parseEventLogs({ abi, eventName, logs }).map((log) => ({ ...log, timeMs })),
        );
      const timesOf = (eventName, job) =>
        eventsOf(demoCounterAbi, eventName)
          .filter((log) => log.address === counters[job].toLowerCase())
          .map(({ timeMs }) => timeMs);
      const executed = eventsOf(registryAbi, "TaskExecuted");
      const runsOf = (task) => executed.filter(({ args }) => String(args.taskIndex) === task);

      const faults = [];
      // `harvest` reverts unless it is ready, and the registry skips a task that is not due.
      const reverted = sent.filter(({ status }) => status !== "success").length;
      if (reverted > 0) faults.push(`${reverted} transactions reverted`);
      const skipped = eventsOf(registryAbi, "TaskSkipped").length;
      if (skipped > 0) faults.push(`${skipped} registry tasks were sent and skipped`);
      const pool = await owner.request({ method: "txpool_status" });
      if (Number(pool.queued) > 0) faults.push(`${Number(pool.queued)} transactions wait behind a nonce gap`);
      const lastRuns = {
        "the conditional job": timesOf("Harvested", "guarded").at(-1),
        "the cron task": runsOf(cronTask).at(-1)?.timeMs,
        "the predicate task": runsOf(predicateTask).at(-1)?.timeMs,
      };
      for (const [what, timeMs] of Object.entries(lastRuns)) {
        if (!(timeMs > sent.at(-1)?.timeMs - 75_000)) faults.push(`${what} had stopped running`);
      }
      const sweeps = sent.filter(({ to }) => to === treasury.toLowerCase()).length;
      if (sweeps !== 1) faults.push(`one surplus was swept ${sweeps} times`);

      const registryRuns = runsOf(cronTask).map(({ args, timeMs }) => {
        const dueMs = Number(args.tick) * 1_000;
        return { dueMs, lateMs: timeMs - dueMs };
      });
      const runs = { backlog: timesOf("Ticked", "backlog"), steady: timesOf("Ticked", "steady") };
      return {
        runs,
        registryRuns,
        faults,
        counts: { transactions: sent.length, executions: executed.length, sweeps },
      };
    },
  };
}

/** The receipt of each of the account's transactions, from the blocks themselves. */
async function sentBy(client, address: string) {
  const receipts = [];
  const last = await client.getBlockNumber({ cacheTime: 0 });
  for (let blockNumber = 1n; blockNumber <= last; blockNumber++) {
    const { timestamp, transactions } = await client.getBlock({ blockNumber, includeTransactions: true });
    for (const { hash } of transactions.filter(({ from }) => from === address.toLowerCase())) {
      receipts.push({ ...(await client.getTransactionReceipt({ hash })), timeMs: Number(timestamp) * 1_000 });
    }
  }
  return receipts;
}
