import { createClient, custom, getContractAddress, size } from "viem";
import {
  DEFAULT_CONFIG,
  type Deployment,
  deployRegistry,
  planDeployment,
} from "../../../keeper/chains/evm/registry/deploy.ts";
import { readEvmAddress } from "../../../keeper/config/evm/values.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { sum } from "../../../keeper/core/bigints.ts";
import { printProgress, printWarning } from "../../support/output.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import { carryOut, counted } from "../proposal.ts";
import { explainRefusal, OF_SETTINGS, revertInWords } from "./errors.ts";
import { faultOf, revertDataOf } from "./node.ts";
import { readParams } from "./params.ts";
import { type Chain, openChain, readToken, type Signer, withSigner } from "./session.ts";
import { costOf, insistOnCoin } from "./steps.ts";
import { secondsInWords } from "./words.ts";

export interface DeployOptions extends SigningOptions {
  token?: string;
  params?: string;
}

const FEE_TOKEN_DECIMALS = 18;

export async function deploy(options: DeployOptions): Promise<void> {
  const { lengths, ...params } = options.params === undefined ? {} : readParams(options.params);
  if (lengths)
    throw new BadInput(
      `${Object.keys(lengths).join(", ")} can be set only afterwards, with \`edgekeeper registry configure\``,
    );
  const tokenAddress = readOption("--token", options.token, readEvmAddress);
  const session = withSigner(options, await openChain(options));
  const { network, account, client } = session;
  const token = tokenAddress && (await readToken(session, tokenAddress));
  const wallet = createClient({
    account,
    transport: custom(client, { retryCount: 0 }),
    pollingInterval: client.pollingInterval,
  });
  const wanted = { ...params, token: tokenAddress };
  const plan = await planDeployment(wallet, wanted);
  await insistOnCoin(session, 0n);
  const fee = (await gasFor(session, plan)) * session.head.gasPrice;
  await insistOnCoin(session, fee);

  const { cycleDurationSecs, taskCapacity } = { ...DEFAULT_CONFIG, ...params.config };
  const cost = costOf(session, 0n, fee);
  await carryOut(options, {
    title: `Deploy an automation registry on ${network.name}, in ${counted(plan.creations.length, "transaction")}`,
    rows: [
      ["Fee token", token ? `${token.symbol}, at ${token.address}` : `a new wrapped ${network.coin.symbol}`],
      ["Cycle", secondsInWords(cycleDurationSecs)],
      ["Capacity", counted(taskCapacity, "task")],
      ["Owner", account.address],
      ...cost.rows,
    ],
    facts: { registry: plan.registry, token: plan.token, ...cost.facts },
    warnings: [
      token &&
        token.decimals !== FEE_TOKEN_DECIMALS &&
        `${token.symbol} has ${token.decimals} decimals, and the default fees and rewards suit ${FEE_TOKEN_DECIMALS}. Set them with --params`,
    ],
    async send() {
      printProgress("Deploying…");
      const facts = await deployRegistry(wallet, wanted).catch((error) => {
        throw new Error(`the deployment did not finish, and can only be started again: ${faultOf(error)}`);
      });
      return {
        facts,
        text: `Deployed. Add this under [networks.${network.name}]: registry = "${facts.registry}"`,
      };
    },
  });
}

/** Estimates every part, so that a bad setting is refused before any part is paid for. */
async function gasFor(
  { client, account }: Chain & Signer,
  { creations, firstNonce }: Deployment,
): Promise<bigint> {
  const from = account.address;
  const [parts, registry = "0x"] = [creations.slice(0, -1), creations.at(-1)];
  const estimates = parts.map((data) => client.estimateGas({ account: from, data }));
  const partsGas = sum(
    await Promise.all(estimates).catch((error) => {
      throw new Error(`the node could not simulate the deployment: ${faultOf(error)}`);
    }),
  );
  // The registry checks that its modules and its token have code.
  const stateOverride = parts.map((_, offset) => ({
    address: getContractAddress({ from, nonce: BigInt(firstNonce + offset) }),
    code: "0x00" as const,
  }));
  const asLast = [{ address: from, nonce: firstNonce + parts.length }, ...stateOverride];
  try {
    return partsGas + (await client.estimateGas({ account: from, data: registry, stateOverride: asLast }));
  } catch (error) {
    const data = revertDataOf(error);
    if (data)
      throw new BadInput(`cannot deploy: ${explainRefusal(data, OF_SETTINGS) ?? revertInWords(data)}`);
  }
  printWarning(
    "this node cannot simulate the deployment, so the settings are unchecked and the cost is a ceiling",
  );
  // Code is most of a part's cost, and the registry also writes its settings.
  const gasPerByte = partsGas / sum(parts.map((data) => BigInt(size(data))));
  return partsGas + (gasPerByte * BigInt(size(registry)) * 3n) / 2n;
}
