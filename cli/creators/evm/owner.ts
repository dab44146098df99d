// The operations of an EVM registry's owner.
import { erc20Abi } from "viem";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { formatAmount, parseAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { max } from "../../../keeper/core/bigints.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { counted, type Row } from "../proposal.ts";
import { OF_SETTINGS } from "./errors.ts";
import { type Params, readParams, readSettings, type Settings } from "./params.ts";
import { openToSign, type Registry, registryCall, type Signer } from "./session.ts";
import { type Plan, propose, type Step } from "./steps.ts";

export async function configure(options: SigningOptions & { params: string }): Promise<void> {
  const params = readParams(options.params);
  const session = await openToSign(options);
  const { pending, ...current } = await readSettings(session);
  // A change that already waits for the next cycle is built on, not lost.
  const settings = { ...current, config: pending ?? current.config };
  const before: Record<string, bigint | number> = Object.assign({}, ...Object.values(settings));
  const changes: Record<string, bigint | number> = Object.assign({}, ...Object.values(params));
  const steps = settingSteps(session, settings, params);
  if (steps.length === 0) throw new BadInput(`${options.params} names no setting`);
  await propose(options, session, {
    title: `Change the settings of ${session.address}`,
    rows: Object.entries(changes).map(([name, value]): Row => [name, `${before[name]} → ${value}`]),
    facts: { registry: session.address, changes },
    steps,
    outcome: () => ({
      text: params.config ? "Changed. Config fields take effect with the next cycle." : "Changed.",
    }),
  });
}

export async function toggle(
  on: boolean,
  options: SigningOptions & { registration?: boolean },
): Promise<void> {
  const session = await openToSign(options);
  const [verb, what] = [
    on ? "enable" : "disable",
    options.registration ? "Registration" : "Automation",
  ] as const;
  const tasks = !on && !options.registration ? await session.read.totalTasks() : 0n;
  const step = { label: `${verb} ${what.toLowerCase()}`, ...registryCall(session, `${verb}${what}`) };
  await proposeOne(options, session, step, [
    tasks > 0n &&
      `this ends ${counted(tasks, "task")}. Their owners are refunded, and must register them again`,
  ]);
}

export async function authorize(granted: boolean, text: string, options: SigningOptions): Promise<void> {
  const address = readEvmAddress(text);
  const session = await openToSign(options);
  await proposeOne(options, session, {
    label: `${granted ? "allow" : "forbid"} ${address} to register system tasks`,
    ...registryCall(session, granted ? "grantAuthorization" : "revokeAuthorization", address),
  });
}

export async function withdrawFees(text: string | undefined, options: SigningOptions & { to?: string }) {
  const session = await openToSign(options);
  const to = readOption("--to", options.to, readEvmAddress) ?? session.account.address;
  const amount = text === undefined ? (await readTreasury(session)).free : parseAmount(text, session.token);
  await proposeOne(options, session, {
    label: `withdraw ${formatAmount(amount, session.token)} of fees to ${to}`,
    ...registryCall(session, "withdrawFees", amount, to),
    explanations:
      text === undefined ? { InvalidAmount: "the registry has earned none that is not locked" } : {},
  });
}

export async function transfer(text: string, options: SigningOptions): Promise<void> {
  const address = readEvmAddress(text);
  const session = await openToSign(options);
  await proposeOne(options, session, {
    label: `offer the ownership to ${address}, who must then run \`edgekeeper registry accept\``,
    ...registryCall(session, "transferOwnership", address),
  });
}

export async function accept(options: SigningOptions): Promise<void> {
  const session = await openToSign(options);
  await proposeOne(options, session, {
    label: "accept the ownership",
    ...registryCall(session, "acceptOwnership"),
    explanations: {
      UnauthorizedAccount: `it has not been offered to ${session.account.address}. The owner must run \`edgekeeper registry transfer\``,
    },
  });
}

/** The amounts are in the fee token. */
export async function readTreasury({ client, token, address, read }: Registry) {
  const [held, locked] = await Promise.all([
    client.readContract({
      address: token.address,
      abi: erc20Abi,
      functionName: "balanceOf",
      args: [address],
    }),
    read.getTotalLockedBalance(),
  ]);
  return { held, locked, free: max(0n, held - locked) };
}

function proposeOne(
  options: SigningOptions,
  session: Registry & Signer,
  step: Step,
  warnings?: Plan["warnings"],
) {
  return propose(options, session, {
    title: `On registry ${session.address}`,
    rows: [],
    facts: { registry: session.address },
    warnings,
    steps: [step],
    outcome: () => ({ text: "Done." }),
  });
}

function settingSteps(registry: Registry, settings: Settings, params: Params): Step[] {
  const config = { ...settings.config, ...params.config };
  const lengths = { ...settings.lengths, ...params.lengths };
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
    limits: registryCall(registry, "updateChainLimits", { ...settings.limits, ...params.limits }),
    terms: registryCall(registry, "updateKeeperTerms", { ...settings.terms, ...params.terms }),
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
    .filter(([group]) => group in params)
    .map(([group, call]) => ({ label: `update the ${group}`, ...call, explanations: OF_SETTINGS }));
}
