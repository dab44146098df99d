// The operations of a registry's owner, other than changing its settings.
import type { Address } from "viem";
import { formatAmount } from "../../keeper/core/amount.ts";
import { problem } from "../problem.ts";
import { counted } from "../words.ts";
import { signerOf } from "./connection.ts";
import { readTreasury } from "./inspect-registry.ts";
import { type Registry, registryCall } from "./registry.ts";
import { planSteps } from "./steps.ts";

export async function planAutomation(registry: Registry, isOn: boolean) {
  const tasks = isOn ? 0n : await registry.read.totalTasks();
  const verb = isOn ? "enable" : "disable";
  const ending = `this ends ${counted(tasks, "task")}. Their owners are refunded, and must register them again`;
  return planSteps(
    registry,
    [{ label: `${verb} automation`, ...registryCall(registry, `${verb}Automation`) }],
    {
      warnings: [tasks > 0n && problem("EndsAllTasks", ending)],
    },
  );
}

export function planRegistration(registry: Registry, isOpen: boolean) {
  const verb = isOpen ? "enable" : "disable";
  return planSteps(registry, [
    { label: `${verb} registration`, ...registryCall(registry, `${verb}Registration`) },
  ]);
}

export function planAuthorization(registry: Registry, account: Address, isGranted: boolean) {
  const label = `${isGranted ? "allow" : "forbid"} ${account} to register system tasks`;
  const call = registryCall(registry, isGranted ? "grantAuthorization" : "revokeAuthorization", account);
  return planSteps(registry, [{ label, ...call }]);
}

export async function planWithdrawFees(registry: Registry, wanted: { amount?: bigint; to?: Address } = {}) {
  const { amount = (await readTreasury(registry)).free, to = signerOf(registry).address } = wanted;
  const noneEarned = problem("NothingToDo", "the registry has earned none that is not locked");
  return planSteps(registry, [
    {
      label: `withdraw ${formatAmount(amount, registry.token)} of fees to ${to}`,
      ...registryCall(registry, "withdrawFees", amount, to),
      explanations: wanted.amount === undefined ? { InvalidAmount: noneEarned } : {},
    },
  ]);
}

export function planTransferOwnership(registry: Registry, to: Address) {
  const label = `offer the ownership to ${to}, who must then accept it`;
  return planSteps(registry, [{ label, ...registryCall(registry, "transferOwnership", to) }]);
}

export function planAcceptOwnership(registry: Registry) {
  const notOffered = problem("NotOffered", `it has not been offered to ${signerOf(registry).address}`);
  return planSteps(registry, [
    {
      label: "accept the ownership",
      ...registryCall(registry, "acceptOwnership"),
      explanations: { UnauthorizedAccount: notOffered },
    },
  ]);
}
