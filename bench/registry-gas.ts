// What the EVM registry costs for each task that it runs. Targets and predicates do nothing, and what
// little they use is counted as overhead too, as are the transaction's base cost and its calldata.
import { createTestClient, http, parseEventLogs } from "viem";
import { registryAbi as abi } from "../contracts/evm/artifacts/registry-abi.ts";
import { startAnvil } from "../devnet/anvil.ts";
import { type LocalTask, mined, READY, TICK, walletOn } from "../devnet/evm-registry.ts";
import { compileSubjects, deployCrowd } from "./support/registry-crowd.ts";
import { printTable } from "./support/table.ts";

interface BatchGas {
  tasks: number;
  used: number;
  billed: number;
}

const KINDS = {
  predicate: { call: TICK, when: READY },
  cron: { call: TICK, cron: "* * * * *" },
};
const BATCH_SIZES = [1, 10, 100];

export async function run(): Promise<void> {
  const rows = [];
  for (const [kind, task] of Object.entries(KINDS)) {
    for (const { tasks, used, billed } of await measureBatches(task, BATCH_SIZES)) {
      const each = (gas: number) => Math.round(gas / tasks);
      rows.push({
        kind,
        "tasks in the batch": tasks,
        "gas a task": each(used),
        "billed a task": each(billed),
      });
    }
  }
  printTable(
    "Registry overhead on anvil, with distinct owners and targets (target: 37,000 in a batch of 100)",
    rows,
  );
}

async function measureBatches(task: Omit<LocalTask, "target">, sizes: number[]): Promise<BatchGas[]> {
  const anvil = await startAnvil();
  try {
    const { Idle } = compileSubjects();
    const { registry } = await deployCrowd(anvil, Math.max(...sizes), Idle.bytecode, task);
    const keeper = walletOn(anvil, anvil.keys[0]);
    const node = createTestClient({ mode: "anvil", transport: http(anvil.url) });
    const batches: BatchGas[] = [];
    for (const tasks of sizes) {
      await node.increaseTime({ seconds: 60 });
      const args = [Array.from({ length: tasks }, (_, index) => BigInt(index))] as const;
      const sent = keeper.writeContract({
        address: registry,
        abi,
        functionName: "execute",
        args,
        gas: 15_000_000n,
      });
      const { gasUsed, logs } = await mined(keeper, sent);
      const runs = parseEventLogs({ abi, eventName: "TaskExecuted", logs }).filter(
        ({ args }) => args.success,
      );
      if (runs.length !== tasks) throw new Error(`Only ${runs.length} of ${tasks} tasks ran`);
      batches.push({
        tasks,
        used: Number(gasUsed),
        billed: runs.reduce((all, { args }) => all + Number(args.gasUsed), 0),
      });
    }
    return batches;
  } finally {
    await anvil.stop();
  }
}
