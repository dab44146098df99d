import { slice } from "viem";
import type { RegistryClient, Task, TaskDetail } from "../../../clients/evm/index.ts";
import { counted } from "../../../clients/words.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { printResult, printWarning } from "../../support/output.ts";
import { withAdvice } from "../advice.ts";
import { printDiagnosis, verdictOf } from "../diagnosis.ts";
import { readIdOf, readOption } from "../network.ts";
import type { RegistryOptions } from "../options.ts";
import { listing, type Row } from "../proposal.ts";
import { openToRead } from "./session.ts";
import { runwayCycles, runwayInWords, secondsInWords, timeInWords } from "./words.ts";

export async function list(options: RegistryOptions & { owner?: string }): Promise<void> {
  const owner = readOption("--owner", options.owner, readEvmAddress);
  const { registry } = await openToRead(options);
  const tasks = (await registry.listTasks({ owner })).map((task) => ({
    ...factsOf(task),
    ...verdictOf(task.diagnosis),
  }));
  const rows = tasks.map((task) => [
    task.id,
    task.state,
    `${task.selector} on ${task.target}`,
    task.owner,
    task.reason,
  ]);
  printResult(options, { registry: registry.address, tasks }, () =>
    listing(["ID", "STATE", "CALLS", "OWNER", "WHY"], rows, "There are no tasks."),
  );
}

export async function show(text: string, options: RegistryOptions): Promise<void> {
  const id = readIdOf("task", text);
  const { registry, network } = await openToRead(options);
  const title = `Task ${id} on ${network.name}`;
  const { task, diagnosis, warnings, nowSecs } = await registry.inspectTask(id);
  if (!task) return printDiagnosis(options, title, diagnosis, { id });
  const { caller, cron = null, data } = task;
  const facts = {
    ...factsOf(task),
    caller,
    cron,
    data,
    deadline_seconds: task.deadlineSecs ?? null,
    runway_cycles: runwayCycles(task.feeRunway),
  };
  printDiagnosis(options, title, diagnosis, facts, rowsOf(registry, task, nowSecs));
  for (const warning of warnings) printWarning(withAdvice(warning));
}

function rowsOf(registry: RegistryClient, task: TaskDetail, nowSecs: bigint): Row[] {
  const { when, cron, deadlineSecs, feeRunway, maxCostPerRun, gasBalance, retrySecs = 0n } = task;
  const coin = (amount: bigint) => formatAmount(amount, registry.coin);
  const time = (timeSecs?: bigint) => timeSecs !== undefined && timeInWords(timeSecs, nowSecs);
  return [
    ["Calls", `${task.selector} on ${task.target}${task.value > 0n ? `, with ${coin(task.value)}` : ""}`],
    ["Caller", task.caller],
    ["Owner", task.isSystem ? `${task.owner}, as a system task` : task.owner],
    ["Schedule", cron && `${cron}, next at ${time(task.nextTickSecs)}`],
    ["Deadline", deadlineSecs !== undefined && `${secondsInWords(BigInt(deadlineSecs))} after each tick`],
    ["When", when && `${slice(when.data, 0, 4)} on ${when.to} is true`],
    ["Starts", task.isPending && time(task.cycleEndSecs)],
    ["Cancelled", task.isCancelled && `it ends ${time(task.cycleEndSecs)}`],
    ["Last run", time(task.lastRunSecs) || "never"],
    ["Failures", task.failures > 0 && `${task.failures} in a row`],
    ["Next try", retrySecs > nowSecs && time(retrySecs)],
    ["Broken since", time(task.brokenSinceSecs)],
    ["Expires", time(task.expirySecs) || "never"],
    ["Gas", `up to ${task.maxGas} a run, which needs ${coin(maxCostPerRun)} prepaid`],
    [
      "Gas runway",
      maxCostPerRun > 0n &&
        `at least ${counted(gasBalance / maxCostPerRun, "run")}, from ${coin(gasBalance)}`,
    ],
    ["Fee runway", feeRunway && runwayInWords(feeRunway)],
    ["Deposit", task.deposit > 0n && formatAmount(task.deposit, registry.token)],
  ];
}

function factsOf(task: Task) {
  const { owner, target, selector, failures } = task;
  const time = (timeSecs?: bigint) => (timeSecs ? Number(timeSecs) : null);
  return {
    ...{ id: String(task.id), owner, target, selector, failures },
    system: task.isSystem,
    cancelled: task.isCancelled,
    next_tick: time(task.nextTickSecs),
    last_run_time: time(task.lastRunSecs),
    expiry_time: time(task.expirySecs),
    max_gas: task.maxGas,
    max_cost_per_run: task.maxCostPerRun,
    gas_balance: task.gasBalance,
  };
}
