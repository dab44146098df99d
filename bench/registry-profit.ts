// What a sole keeper gains in a day on a registry with the default settings: 24 hourly runs of each task, one
// transition, and unwrapping its rewards. The transactions are those of a keeper, sent at a fixed gas price.
import { createTestClient, formatEther, formatGwei, type Hex, http, parseEventLogs, parseGwei } from "viem";
import { registryAbi as abi } from "../contracts/evm/artifacts/registry-abi.ts";
import { wrappedCoinAbi } from "../contracts/evm/artifacts/wrapped-coin-abi.ts";
import { type Anvil, startAnvil } from "../devnet/anvil.ts";
import { type Deployed, mined, TICK, walletOn } from "../devnet/evm-registry.ts";
import { leastCycleFee, settingsFor } from "../keeper/chains/evm/registry/defaults.ts";
import { compileSubjects, deployCrowd } from "./support/registry-crowd.ts";
import { printTable } from "./support/table.ts";

const TASK_COUNTS = [1, 10, 200];
const PRICES = ["0.01", "1", "30"].map((gwei) => parseGwei(gwei));
/** What a keeper puts in one transaction where a block holds 30 million gas. */
const BATCH = { runs: 48, processing: 83n };
const HOURLY = { call: TICK, cron: "0 * * * *" };

export async function run(): Promise<void> {
  const { Idle } = compileSubjects();
  const rows = [];
  for (const tasks of TASK_COUNTS) {
    for (const gasPrice of PRICES) {
      const anvil = await startAnvil();
      try {
        const settings = settingsFor({ gasPrice, tip: gasPrice / 10n, dataFee: 0n });
        const deployed = await deployCrowd(anvil, tasks, Idle.bytecode, HOURLY, settings);
        const day = await keepForADay(anvil, deployed, gasPrice);
        const dearDay = await keepForADay(anvil, deployed, 3n * gasPrice);
        rows.push({
          tasks,
          "gwei at deployment": formatGwei(gasPrice),
          "a task's fee": inEth(leastCycleFee(settings.config)),
          "transition gas": Number(day.transitionGas),
          "gain on runs": inEth(day.runs),
          "gain on the cycle": inEth(day.cycle),
          profit: inEth(day.runs + day.cycle),
          "on the cycle at 3 × the price": inEth(dearDay.cycle),
          "profit at 3 × the price": inEth(dearDay.runs + dearDay.cycle),
        });
      } finally {
        await anvil.stop();
      }
    }
  }
  printTable(
    "A sole keeper's day on anvil, in ETH, with hourly tasks that do nothing (target: no loss)",
    rows,
  );
}

/** Gains are changes in the keeper's balance. A tenth of the gas price is the tip. */
async function keepForADay(anvil: Anvil, { registry, token }: Deployed, gasPrice: bigint) {
  // The first account has rewards from setting the registry up, which are no part of this day.
  const keeper = walletOn(anvil, anvil.keys[1] as Hex);
  const node = createTestClient({ mode: "anvil", transport: http(anvil.url) });
  const contract = { address: registry, abi };
  const fees = { gas: 15_000_000n, maxFeePerGas: gasPrice, maxPriorityFeePerGas: gasPrice / 10n };
  const balance = () => keeper.getBalance(keeper.account);
  const send = async (write: () => Promise<Hex>) => {
    await node.setNextBlockBaseFeePerGas({ baseFeePerGas: gasPrice - fees.maxPriorityFeePerGas });
    return mined(keeper, write());
  };

  const atStart = await balance();
  const tasks = await keeper.readContract({ ...contract, functionName: "getTaskIdList" });
  for (let hour = 0; hour < 24; hour++) {
    await node.increaseTime({ seconds: 3_600 });
    for (let first = 0; first < tasks.length; first += BATCH.runs) {
      const batch = tasks.slice(first, first + BATCH.runs);
      const { logs } = await send(() =>
        keeper.writeContract({ ...contract, ...fees, functionName: "execute", args: [batch] }),
      );
      const ran = parseEventLogs({ abi, eventName: "TaskExecuted", logs }).length;
      if (ran !== batch.length) throw new Error(`Only ${ran} of ${batch.length} tasks ran`);
    }
  }

  const afterRuns = await balance();
  const ending = await send(() =>
    keeper.writeContract({ ...contract, ...fees, functionName: "monitorCycleEnd" }),
  );
  let transitionGas = ending.gasUsed;
  const [index] = await keeper.readContract({ ...contract, functionName: "getCycleInfo" });
  for (let left = BigInt(tasks.length); left > 0n; left -= BATCH.processing) {
    const next = await keeper.readContract({
      ...contract,
      functionName: "getTasksToProcess",
      args: [BATCH.processing],
    });
    const { gasUsed } = await send(() =>
      keeper.writeContract({ ...contract, ...fees, functionName: "processTasks", args: [index + 1n, next] }),
    );
    transitionGas += gasUsed;
  }
  const wrapped = { address: token, abi: wrappedCoinAbi };
  const rewards = await keeper.readContract({
    ...wrapped,
    functionName: "balanceOf",
    args: [keeper.account.address],
  });
  await send(() => keeper.writeContract({ ...wrapped, ...fees, functionName: "withdraw", args: [rewards] }));
  return { runs: afterRuns - atStart, cycle: (await balance()) - afterRuns, transitionGas };
}

function inEth(wei: bigint): string {
  return Number(formatEther(wei)).toPrecision(2);
}
