import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { formatAmount } from "../../keeper/core/amount.ts";
import { SECOND_MS } from "../../keeper/core/time.ts";
import { shutdownSignal } from "../run/signals.ts";
import { chooseNetwork, readConfig } from "../support/config.ts";
import type { NetworkOptions } from "../support/options.ts";
import { printResult } from "../support/output.ts";
import { startAlgorand, startEvm } from "./chains.ts";

const WHOLE_COINS = 100n;

export async function devnet(options: NetworkOptions & { realAlgod?: boolean }): Promise<void> {
  const { config } = readConfig(options);
  const network = chooseNetwork(config, options.network);
  const signal = shutdownSignal();
  await using cleanup = new AsyncDisposableStack();
  const { node, url, counter, fund, counts } =
    network.chain === "evm"
      ? await startEvm(network, cleanup)
      : await startAlgorand(network, options, cleanup);

  // A network with several signers is listed once for each.
  const funded = config.networks.flatMap(({ name, address }) => (name === network.name && address) || []);
  const amount = WHOLE_COINS * 10n ** BigInt(network.coin.decimals);
  for (const address of funded) await fund(address, amount);
  printResult(options, { node, url, counter, funded }, () =>
    [
      `The chain is ${node}, at ${url}. Ctrl-C stops this command.`,
      ...funded.map((address) => `Gave ${formatAmount(amount, network.coin)} to ${address}.`),
      `Deployed a counter: ${counter}`,
    ].join("\n"),
  );

  let shown = {};
  do {
    const now = await counts();
    const inWords = Object.entries(now).map(([name, value]) => `${name} = ${value}`);
    if (!isDeepStrictEqual(now, shown))
      printResult(options, now, () => `The counter has ${inWords.join(", ")}`);
    shown = now;
  } while (!(await Promise.race([signal, sleep(SECOND_MS)])));
}
