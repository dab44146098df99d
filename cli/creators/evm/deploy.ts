import { planDeploy } from "../../../clients/evm/index.ts";
import { counted } from "../../../clients/words.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { printProgress } from "../../support/output.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { readParams } from "./params.ts";
import { propose } from "./propose.ts";
import { openChain, withSigner } from "./session.ts";
import { secondsInWords } from "./words.ts";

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
  const { feeToken, config } = plan;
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
        ["Owner", plan.signer],
      ],
      facts: { registry: plan.registry, token: plan.token },
      outcome: (facts) => ({
        text: `Deployed. Add this under [networks.${network.name}]: registry = "${facts.registry}"`,
        facts,
      }),
    },
  );
}
