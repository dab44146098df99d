// The commands of an EVM registry's owner.
import type { EvmPlan, RegistryClient } from "../../../clients/evm/index.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { parseAmount } from "../../../keeper/core/amount.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import type { Row } from "../proposal.ts";
import { readParams } from "./params.ts";
import { propose } from "./propose.ts";
import { openToSign } from "./session.ts";

export async function configure(options: SigningOptions & { params: string }): Promise<void> {
  const params = readParams(options.params);
  const session = await openToSign(options);
  const { registry } = session;
  const plan = await registry.planConfigure(params);
  const before: Record<string, bigint | number> = Object.assign({}, ...Object.values(plan.before));
  const changes: Record<string, bigint | number> = Object.assign({}, ...Object.values(params));
  await propose(options, session, {
    title: `Change the settings of ${registry.address}`,
    plan,
    rows: Object.entries(changes).map(([name, value]): Row => [name, `${before[name]} → ${value}`]),
    facts: { registry: registry.address, changes },
    outcome: () => ({
      text:
        params.config || params.terms
          ? "Changed. `edgekeeper registry show` says when each setting takes effect."
          : "Changed.",
    }),
  });
}

export function toggle(on: boolean, options: SigningOptions & { registration?: boolean }): Promise<void> {
  return operate(options, (registry) =>
    options.registration ? registry.planRegistration(on) : registry.planAutomation(on),
  );
}

export function authorize(granted: boolean, text: string, options: SigningOptions): Promise<void> {
  const address = readEvmAddress(text);
  return operate(options, (registry) => registry.planAuthorization(address, granted));
}

export function withdrawFees(
  text: string | undefined,
  options: SigningOptions & { to?: string },
): Promise<void> {
  const to = readOption("--to", options.to, readEvmAddress);
  return operate(options, (registry) =>
    registry.planWithdrawFees({
      to,
      amount: text === undefined ? undefined : parseAmount(text, registry.token),
    }),
  );
}

export function transfer(text: string, options: SigningOptions): Promise<void> {
  const address = readEvmAddress(text);
  const done = "Offered. The new owner must now run `edgekeeper registry accept`.";
  return operate(options, (registry) => registry.planTransferOwnership(address), done);
}

export function accept(options: SigningOptions): Promise<void> {
  return operate(options, (registry) => registry.planAcceptOwnership());
}

async function operate(
  options: SigningOptions,
  plan: (registry: RegistryClient) => Promise<EvmPlan>,
  done = "Done.",
) {
  const session = await openToSign(options);
  const { registry } = session;
  await propose(options, session, {
    title: `On registry ${registry.address}`,
    plan: await plan(registry),
    facts: { registry: registry.address },
    outcome: () => ({ text: done }),
  });
}
