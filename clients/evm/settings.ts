// A registry's settings, by their names in the contract.
import type { ContractFunctionReturnType } from "viem";
import type { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import type { ChainLimits, KeeperTerms, RegistryConfig } from "../../keeper/chains/evm/registry/deploy.ts";
import { Refusal } from "../problem.ts";
import { OF_SETTINGS } from "./refusals.ts";
import { type Registry, registryCall } from "./registry.ts";
import { planSteps, type Step } from "./steps.ts";

export interface Settings {
  config: RegistryConfig;
  limits: ChainLimits;
  terms: KeeperTerms;
  lengths: ContractFunctionReturnType<typeof registryAbi, "view", "getDataLengthCaps">;
}

export type SettingChanges = { [Group in keyof Settings]?: Partial<Settings[Group]> };

/** Changes that wait for a cycle to end. A rise also waits for its notice, which runs out at the time given here. */
export interface PendingChanges {
  config?: RegistryConfig;
  configNoticeSecs?: bigint;
  terms?: KeeperTerms;
  termsNoticeSecs?: bigint;
}

export async function readSettings({
  read,
  release,
}: Registry): Promise<Settings & { pending: PendingChanges }> {
  const [config, [isBuffered, buffered], limits, terms, lengths, notices] = await Promise.all([
    read.getConfig(),
    read.getConfigBuffer(),
    read.getChainLimits(),
    read.getKeeperTerms(),
    read.getDataLengthCaps(),
    release > 1 ? read.getPendingChanges() : undefined,
  ]);
  const [configSecs, termsSecs, pendingTerms] = notices ?? [];
  const pending = {
    ...(isBuffered && { config: buffered, configNoticeSecs: configSecs || undefined }),
    ...(termsSecs ? { terms: pendingTerms, termsNoticeSecs: termsSecs } : {}),
  };
  return { config, limits, terms, lengths, pending };
}

export async function planConfigure(registry: Registry, changes: SettingChanges) {
  const { pending, ...current } = await readSettings(registry);
  // A change that already waits for the next cycle is built on, not lost.
  const before: Settings = {
    ...current,
    config: pending.config ?? current.config,
    terms: pending.terms ?? current.terms,
  };
  const steps = settingSteps(registry, before, changes);
  if (steps.length === 0) throw new Refusal("NothingToDo", "the change names no setting");
  return { before, ...(await planSteps(registry, steps)) };
}

function settingSteps(registry: Registry, settings: Settings, changes: SettingChanges): Step[] {
  const config = { ...settings.config, ...changes.config };
  const lengths = { ...settings.lengths, ...changes.lengths };
  const calls = {
    config: registryCall(
      registry,
      "updateConfigBuffer",
      config.taskDurationCapSecs,
      config.registryMaxGasCap,
      config.automationBaseFeeWeiPerSec,
      config.flatRegistrationFeeWei,
      config.congestionThresholdPercentage,
      config.congestionBaseFeeWeiPerSec,
      config.congestionExponent,
      config.maxCongestionExponent,
      config.taskCapacity,
      config.cycleDurationSecs,
      config.sysTaskDurationCapSecs,
      config.sysRegistryMaxGasCap,
      config.sysTaskCapacity,
    ),
    limits: registryCall(registry, "updateChainLimits", { ...settings.limits, ...changes.limits }),
    terms: registryCall(registry, "updateKeeperTerms", { ...settings.terms, ...changes.terms }),
    lengths: registryCall(
      registry,
      "updateDataLengthCaps",
      lengths.maxPayloadLength,
      lengths.maxPredicateLength,
      lengths.maxAuxDataLength,
      lengths.maxAuxDataEntries,
    ),
  };
  return Object.entries(calls)
    .filter(([group]) => group in changes)
    .map(([group, call]) => ({ label: `update the ${group}`, ...call, explanations: OF_SETTINGS }));
}
