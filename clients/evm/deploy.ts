import { createClient, getContractAddress, size } from "viem";
import { dailyFigures } from "../../keeper/chains/evm/registry/defaults.ts";
import {
  type Deployment,
  type DeployOptions,
  deployRegistry,
  planDeployment,
} from "../../keeper/chains/evm/registry/deploy.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { thatApply } from "../plan.ts";
import { type Problem, problem, Refusal } from "../problem.ts";
import { type Connection, type ConnectOptions, connect, signerOf, transportOf } from "./connection.ts";
import { faultOf, revertDataOf } from "./node.ts";
import { explainRefusal, OF_SETTINGS, revertInWords } from "./refusals.ts";
import { readToken } from "./registry.ts";
import { insistOnCoin } from "./steps.ts";

const FEE_TOKEN_DECIMALS = 18;

/** Plans a new registry, which the client's account will own. */
export async function planDeploy({ client: given, onProgress, ...wanted }: ConnectOptions & DeployOptions) {
  const connection = await connect({ client: given, onProgress });
  const { client, head } = connection;
  const account = signerOf(connection);
  const feeToken = wanted.token && (await readToken(connection, wanted.token));
  const { chain, pollingInterval } = client;
  const wallet = createClient({
    account,
    chain,
    pollingInterval,
    transport: transportOf(client),
  });
  const deployment = await planDeployment(wallet, wanted);
  await insistOnCoin(connection, 0n);
  const { gas, warning } = await gasFor(connection, deployment);
  const networkFee = gas * head.gasPrice;
  await insistOnCoin(connection, networkFee);

  const { settings, market } = deployment;
  const daily = dailyFigures(settings, market);
  const isUnderpaid = dailyFigures(settings, market, 10).keeperProfit < 0n || daily.keeperProfit < 0n;
  const underpaid = problem(
    "KeepersLose",
    "at today's gas price, these fees and rewards make a keeper lose money",
  );
  const oddDecimals =
    feeToken &&
    feeToken.decimals !== FEE_TOKEN_DECIMALS &&
    problem(
      "TokenDecimals",
      `${feeToken.symbol} has ${feeToken.decimals} decimals, and the registry pays keepers one unit of it for each wei of gas, which suits ${FEE_TOKEN_DECIMALS}. The default fees and rewards assume the same`,
    );
  return {
    /** The two addresses hold only if the account sends nothing else first. `send` gives the real ones. */
    registry: deployment.registry,
    token: deployment.token,
    /** Undefined if a new wrapped coin will be deployed. */
    feeToken,
    settings,
    /** The chain's gas price now, from which the default fees were worked out. */
    gasPrice: market.gasPrice,
    /** A day with one typical task, which runs every hour with 100,000 gas. One unit of the token counts as one wei. */
    daily,
    transactions: deployment.creations.length,
    signer: account.address,
    cost: networkFee,
    networkFee,
    warnings: thatApply([warning, oddDecimals || (isUnderpaid && underpaid)]),
    send() {
      onProgress?.("Deploying…");
      return deployRegistry(wallet, { ...wanted, ...settings }).catch((error) => {
        throw new Error(`the deployment did not finish, and can only be started again: ${faultOf(error)}`, {
          cause: error,
        });
      });
    },
  };
}

/** Estimates every part, so that a bad setting is refused before any part is paid for. */
async function gasFor(
  connection: Connection,
  { creations, firstNonce }: Deployment,
): Promise<{ gas: bigint; warning?: Problem }> {
  const { client } = connection;
  const from = signerOf(connection).address;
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
    return {
      gas: partsGas + (await client.estimateGas({ account: from, data: registry, stateOverride: asLast })),
    };
  } catch (error) {
    const data = revertDataOf(error);
    if (data) {
      const { code, message } = explainRefusal(data, OF_SETTINGS) ?? problem("Reverted", revertInWords(data));
      throw new Refusal(code, `cannot deploy: ${message}`);
    }
  }
  // Code is most of a part's cost, and the registry also writes its settings.
  const gasPerByte = partsGas / sum(parts.map((data) => BigInt(size(data))));
  return {
    gas: partsGas + (gasPerByte * BigInt(size(registry)) * 3n) / 2n,
    warning: problem(
      "SettingsUnchecked",
      "this node cannot simulate the deployment, so the settings are unchecked and the cost is a ceiling",
    ),
  };
}
