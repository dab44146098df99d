// `task call`.
import { encodeContractCall } from "../../../keeper/config/evm/call.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { propose } from "./propose.ts";
import { openToSign } from "./session.ts";
import { readAmount } from "./task-options.ts";

interface CallOptions extends SigningOptions {
  to: string;
  call?: string;
  args?: string[];
  value?: string;
}

export async function callAsExecutor(options: CallOptions): Promise<void> {
  if (options.call === undefined && (options.args || options.value === undefined))
    throw new BadInput("give --call with any --args, or only --value for a plain payment");
  const to = within("--to", () => readEvmAddress(options.to));
  const call = readOption("--call", options.call, (text) => encodeContractCall(to, text, options.args ?? []));
  const session = await openToSign(options);
  const { registry, network } = session;
  const value = readAmount("--value", options.value, network.coin) ?? 0n;
  const plan = await registry.planExecutorCall({ ...call, to, value });
  await propose(options, session, {
    title: `Act as your executor on ${network.name}`,
    plan,
    rows: [
      ["Executor", `${plan.executor}, which holds ${formatAmount(plan.balance, network.coin)}`],
      ["To", to],
      ["Value", value > 0n && formatAmount(value, network.coin)],
    ],
    facts: { executor: plan.executor, to, value },
  });
}
