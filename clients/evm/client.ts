import { type Address, getAddress } from "viem";
import { type ConnectOptions, connect } from "./connection.ts";
import { planTurnCycle } from "./cycle.ts";
import { planCancel, planStop } from "./end-tasks.ts";
import { planExecutorCall } from "./executor.ts";
import { planDeposit, planWithdraw } from "./funds.ts";
import { inspectRegistry } from "./inspect-registry.ts";
import { inspectTask, listTasks } from "./inspect-task.ts";
import { readHead } from "./node.ts";
import * as owner from "./owner.ts";
import { planRegister } from "./register.ts";
import { type Registry, readRegistry } from "./registry.ts";
import { planConfigure } from "./settings.ts";
import { planStart, planUpdate } from "./update.ts";

export type RegistryClient = Awaited<ReturnType<typeof openRegistry>>;

/**
 * A client for one automation registry. Each `plan…` method simulates and prices a change, and signs nothing.
 *
 *     const registry = await openRegistry({ client: walletClient, address });
 *     const plan = await registry.planRegister({ call: { to, abi, functionName: "harvest" }, cron: "@hourly" });
 *     const { id } = await plan.send();
 */
export async function openRegistry(options: ConnectOptions & { address: Address }) {
  const opened = await readRegistry(await connect(options), getAddress(options.address));
  /** A page may keep its client for hours, so each action reads the chain's head again. */
  const bind =
    <Args extends unknown[], Result>(action: (registry: Registry, ...args: Args) => Promise<Result>) =>
    async (...args: Args) =>
      action({ ...opened, head: await readHead(opened.client) }, ...args);

  return {
    address: opened.address,
    /** The chain's own coin, in which gas is prepaid. */
    coin: opened.coin,
    /** The ERC-20 in which fees are paid. */
    token: opened.token,
    /** Which release the registry says that it is. `inspect` verifies that. */
    release: opened.release,

    /** Reads the registry's owner, cycle, load, treasury and settings, and verifies its code against the releases. */
    inspect: bind(inspectRegistry),
    /** Lists tasks with the registry's own view of each. It simulates no call. */
    listTasks: bind(listTasks),
    /** Reads one task and simulates its call, to say why it is or is not running. */
    inspectTask: bind(inspectTask),

    /** Registers a task, after wrapping, approving and prepaying whatever is missing. */
    planRegister: bind(planRegister),
    /** Changes a task's schedule, gas, caps or deadline. The task keeps its id and its place. */
    planUpdate: bind(planUpdate),
    /** Starts a task that waits for its first cycle, for the fee for the rest of this one. */
    planStart: bind(planStart),
    /** Lets tasks run to the end of the cycle, and refunds their deposits then. */
    planCancel: bind(planCancel),
    /** Ends tasks at once, for their deposits and half the fee for the rest of the cycle. */
    planStop: bind(planStop),
    /** Prepays gas, provides for cycle fees, or both. */
    planDeposit: bind(planDeposit),
    /** Takes prepaid gas back, and claims any refund that the token would not deliver. */
    planWithdraw: bind(planWithdraw),
    /** Makes a call as the signer's executor: to approve a token, or to take out what tasks have earned. */
    planExecutorCall: bind(planExecutorCall),
    /** Ends a cycle whose time is up, and takes every task into the next, as a keeper would. */
    planTurnCycle: bind(planTurnCycle),

    /** For the owner. Changes the named settings, and leaves the others as they are. */
    planConfigure: bind(planConfigure),
    /** For the owner. Switching automation off ends and refunds every task. */
    planAutomation: bind(owner.planAutomation),
    /** For the owner. Opens or closes the registry to new tasks. */
    planRegistration: bind(owner.planRegistration),
    /** For the owner. Lets an account register system tasks, or stops it. */
    planAuthorization: bind(owner.planAuthorization),
    /** For the owner. By default it takes all earned fees, for the signer. */
    planWithdrawFees: bind(owner.planWithdrawFees),
    planTransferOwnership: bind(owner.planTransferOwnership),
    planAcceptOwnership: bind(owner.planAcceptOwnership),
  };
}
