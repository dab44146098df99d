import { planDeploy } from "../../../clients/evm/index.ts";
import { counted, roundedUp } from "../../../clients/words.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { printProgress } from "../../support/output.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { readParams } from "./params.ts";
import { propose } from "./propose.ts";
import { openChain, withSigner } from "./session.ts";
import { GWEI, secondsInWords } from "./words.ts";

export interface DeployOptions extends SigningOptions {
  token?: string;
  params?: string;
}

export async function deploy(options: DeployOptions): Promise<void> {
  const { lengths, ...params } = options.params === undefined ? {} : readParams(options.params);
  if (lengths)
    throw new BadInput(
      `${Object.keys(lengths).join(", ")} can be set only afterwards, with \`edgekeeper registry configure\``,
    );
  const token = readOption("--token", options.token, readEvmAddress);
  const { network, client } = await withSigner(options, await openChain(options));
  const plan = await planDeploy({ client, token, ...params, onProgress: printProgress });
  const { feeToken, daily } = plan;
  const { config } = plan.settings;
  const coin = (amount: bigint) => formatAmount(roundedUp(amount), network.coin);
  const tokens = (amount: bigint) => formatAmount(roundedUp(amount), feeToken ?? network.coin);
  const earning =
    daily.keeperProfit < 0n
      ? `loses about ${coin(-daily.keeperProfit)}`
      : `earns about ${coin(daily.keeperProfit)}`;
  await propose(
    options,
    { network },
    {
      title: `Deploy an automation registry on ${network.name}, in ${counted(plan.transactions, "transaction")}`,
      plan,
      rows: [
        [
          "Fee token",
          feeToken ? `${feeToken.symbol}, at ${feeToken.address}` : `a new wrapped ${network.coin.symbol}`,
        ],
        ["Cycle", secondsInWords(config.cycleDurationSecs)],
        ["Capacity", counted(config.taskCapacity, "task")],
        [
          "Gas price",
          `${formatAmount(roundedUp(plan.gasPrice), GWEI)} now, which sets any fee that --params does not`,
        ],
        [
          "Hourly task",
          `pays ${tokens(config.flatRegistrationFeeWei)} once, then each day about ${tokens(daily.taskFees)} in fees and ${coin(daily.taskRuns)} for gas`,
        ],
        ["Keeper", `${earning} a day from one such task, after gas`],
        ["Owner", plan.signer],
      ],
      facts: {
        registry: plan.registry,
        token: plan.token,
        params: { ...config, ...plan.settings.limits, ...plan.settings.terms },
        daily: { task_fees: daily.taskFees, task_gas: daily.taskRuns, keeper_profit: daily.keeperProfit },
      },
      outcome: (facts) => ({
        text: `Deployed. Add this under [networks.${network.name}]: registry = "${facts.registry}"`,
        facts,
      }),
    },
  );
}
