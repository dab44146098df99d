import { isAddressEqual, parseEventLogs, type TransactionReceipt } from "viem";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { encodePayload, encodePredicate } from "../../keeper/chains/evm/registry/payloads.ts";
import { max } from "../../keeper/core/bigints.ts";
import { problem } from "../problem.ts";
import { signerOf } from "./connection.ts";
import { provideFees, provideGas } from "./provisions.ts";
import { type Registry, readCycleEndSecs, registryCall } from "./registry.ts";
import { verifyRegistry, warningOf } from "./releases.ts";
import { completeRequest, type NewTask, type Request } from "./request.ts";
import { readSettings, type Settings } from "./settings.ts";
import { planSteps, type Step } from "./steps.ts";

/** About what a first registration takes, with the owner's executor. */
const REGISTRATION_GAS = 700_000n;

export async function planRegister(registry: Registry, task: NewTask) {
  const { read, head } = registry;
  const [settings, verification, caller, cycleEndSecs] = await Promise.all([
    readSettings(registry),
    verifyRegistry(registry),
    read.executorOf([signerOf(registry).address]),
    readCycleEndSecs(registry),
  ]);
  const request = await completeRequest(registry, settings, caller, task);
  const nextCycleSecs = max(cycleEndSecs, head.timeSecs);
  const startSecs = task.startNow ? head.timeSecs : nextCycleSecs;
  const fees = task.system ? undefined : await provideFees(registry, settings, request, nextCycleSecs, task);
  const gas = await provideGas(registry, settings, request, startSecs, task);
  const isPricedOut = !task.system && request.gasPriceCap < head.baseFee;

  // Gas is deposited first, so that no task is ever registered without it.
  const gasIfBlocked = fees?.steps.length ? REGISTRATION_GAS : undefined;
  const steps = [
    ...(fees?.steps ?? []),
    ...gas.steps,
    { ...registration(registry, settings, request, task), gasIfBlocked },
  ];
  const plan = await planSteps(registry, steps, {
    codeIfShort: "CannotFundTask",
    warnings: [
      warningOf(verification),
      ...request.warnings,
      fees?.warning,
      isPricedOut && problem("BaseFeeAboveCap", "the base fee is above the cap now"),
    ],
  });
  return {
    /** The owner's executor, which the target sees as `msg.sender`. */
    caller,
    cron: request.schedule?.text,
    gas: request.gas,
    gasPriceCap: request.gasPriceCap,
    nowSecs: head.timeSecs,
    startSecs,
    expirySecs: request.expirySecs || undefined,
    /** In the fee token. A system task pays none. */
    fees: fees?.fees,
    /** In wei. All of the owner's tasks share `gasBalance`. */
    prepaid: gas.prepaid,
    ...plan,
    async send() {
      const sent = await plan.send();
      return { ...sent, id: idIn(registry, sent.receipts) };
    },
  };
}

function registration(
  registry: Registry,
  { config }: Settings,
  request: Request,
  { system, priority = 0, startNow = false, deadlineSecs = 0 }: NewTask,
): Step {
  const { call, when, schedule, expirySecs, gas, gasPriceCap, feeCap } = request;
  const task = [
    encodePayload(call.to, call.data, call.value),
    when ? encodePredicate(when.to, when.data) : "0x",
    expirySecs,
    gas,
  ] as const;
  const label = "register the task";
  if (system) {
    const explanations = {
      UnauthorizedAccount: problem("NotAuthorized", "this account may not register system tasks"),
    };
    return {
      label,
      explanations,
      ...registryCall(registry, "registerSystemTask", ...task, BigInt(priority), []),
    };
  }
  if (registry.release > 1) {
    const [payload, predicate] = task;
    const cronExpression = schedule?.text ?? "";
    const terms = {
      cronExpression,
      maxGasAmount: gas,
      gasPriceCap,
      automationFeeCapForCycle: feeCap,
      deadlineSecs,
    };
    // The registry refuses a flat fee above the one that the preview showed.
    const args = [payload, predicate, expirySecs, terms, startNow, config.flatRegistrationFeeWei] as const;
    return { label, ...registryCall(registry, "registerTask", ...args) };
  }
  if (schedule)
    return { label, ...registryCall(registry, "registerCron", schedule.text, ...task, gasPriceCap, feeCap) };
  return { label, ...registryCall(registry, "register", ...task, gasPriceCap, feeCap, 0n, []) };
}

function idIn({ address }: Registry, receipts: TransactionReceipt[]): bigint {
  const logs = receipts.flatMap(({ logs }) => logs).filter((log) => isAddressEqual(log.address, address));
  const [event] = parseEventLogs({
    abi: registryAbi,
    logs,
    eventName: ["TaskRegistered", "SystemTaskRegistered"],
  });
  if (!event) throw new Error(`${receipts.at(-1)?.transactionHash} succeeded, but logged no registration`);
  return event.args.taskIndex;
}
