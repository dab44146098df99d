// What an owner can do to a task that keeps its place: change its terms, and start it early.
import { TaskState } from "../../keeper/chains/evm/registry/enums.ts";
import { feesFor } from "../../keeper/chains/evm/registry/fee-runway.ts";
import { formatAmount } from "../../keeper/core/amount.ts";
import { max } from "../../keeper/core/bigints.ts";
import { cronSchedule } from "../../keeper/core/schedule.ts";
import { problem, Refusal } from "../problem.ts";
import { signerOf } from "./connection.ts";
import { readOwnTasks } from "./end-tasks.ts";
import { provide, readWallet, runwayOf, type Wallet } from "./fees.ts";
import { insistOnUpdates, type Registry, registryCall } from "./registry.ts";
import { chooseFeeCap, type NewTask } from "./request.ts";
import { planSteps, type Step } from "./steps.ts";

/** What is left out stays as it is, except that more `gas` also raises the fee cap. A `deadlineSecs` of 0 removes the deadline. */
export type TaskChanges = Pick<NewTask, "cron" | "gas" | "gasPriceCap" | "feeCap" | "deadlineSecs">;

/** About what either call takes, for a preview in which it still waits for its approval. */
const UPDATE_GAS = 400_000n;
const OF_UPDATES = {
  UnsupportedTaskOperation: problem(
    "UnsupportedTaskOperation",
    "a system task can be neither changed nor started early",
  ),
  InvalidExpiryTime: problem("Ended", "it has expired"),
};

export async function planUpdate(registry: Registry, id: bigint, changes: TaskChanges) {
  insistOnUpdates(registry, "change a task");
  const { read } = registry;
  const [task] = await readOwnTasks(registry, [id]);
  const terms = await read.getTaskTerms([id]);
  const before = {
    cron: terms.cronExpression || undefined,
    gas: terms.maxGasAmount,
    gasPriceCap: terms.gasPriceCap,
    feeCap: terms.automationFeeCapForCycle,
    deadlineSecs: terms.deadlineSecs,
  };
  const { gas = before.gas, gasPriceCap = before.gasPriceCap, deadlineSecs = before.deadlineSecs } = changes;
  const cron = changes.cron === undefined ? before.cron : cronSchedule(changes.cron).text;
  const grows = gas > before.gas;
  const usual = grows ? max(before.feeCap, (await chooseFeeCap(registry, gas)).feeCap) : before.feeCap;
  const { feeCap, warning } = await chooseFeeCap(registry, gas, changes.feeCap ?? usual);
  const after = { cron, gas, gasPriceCap, feeCap, deadlineSecs };
  if (String(Object.values(after)) === String(Object.values(before)))
    throw new Refusal("NothingToDo", `task ${id} has those terms already, so there is nothing to do`);

  const paysNow = grows && task?.taskState !== TaskState.PENDING;
  const [gasFee, feePerCycle] = await Promise.all([
    paysNow ? read.estimateStartFee([gas, task?.expiryTime ?? 0n]) : 0n,
    read.estimateAutomationFee([gas]),
  ]);
  const call = registryCall(registry, "updateTask", id, {
    ...{ cronExpression: cron ?? "", maxGasAmount: gas, gasPriceCap, deadlineSecs },
    automationFeeCapForCycle: feeCap,
  });
  /** In the fee token: the larger deposit, and at most this for more gas in this cycle. */
  const mostPaid = max(0n, feeCap - before.feeCap) + gasFee;
  const repriced = (charge: Wallet["charges"][number]) =>
    charge.id === id && grows ? { ...charge, feePerCycle } : charge;
  const steps = await withTokens(registry, { label: `change task ${id}`, ...call }, mostPaid, repriced);
  return { before, after, mostPaid, ...(await planSteps(registry, steps, { warnings: [warning] })) };
}

export async function planStart(registry: Registry, id: bigint) {
  insistOnUpdates(registry, "start a task early");
  const [task] = await readOwnTasks(registry, [id]);
  const fee = task ? await registry.read.estimateStartFee([task.maxGasAmount, task.expiryTime]) : 0n;
  const step = { label: `start task ${id}`, ...registryCall(registry, "startTask", id) };
  return { fee, ...(await planSteps(registry, await withTokens(registry, step, fee))) };
}

/** Puts the steps that wrap and approve a payment before the step that makes it, so that the fee runway stays as long as it is. */
async function withTokens(
  registry: Registry,
  step: Step,
  payment: bigint,
  repriced = (charge: Wallet["charges"][number]) => charge,
): Promise<Step[]> {
  const { token } = registry;
  const owner = signerOf(registry).address;
  const before = await readWallet(registry, owner);
  const needed = payment + feesFor(before.charges.map(repriced), runwayOf(before)?.cycles ?? 0n);
  const { steps, wallet } = await provide(registry, before, needed);
  if (wallet.balance < payment) {
    throw new Refusal(
      "TooFewTokens",
      `${owner} has ${formatAmount(wallet.balance, token)}, and this takes up to ${formatAmount(payment, token)}. Get more of the token at ${token.address}`,
    );
  }
  return [
    ...steps,
    { ...step, explanations: OF_UPDATES, gasIfBlocked: steps.length > 0 ? UPDATE_GAS : undefined },
  ];
}
