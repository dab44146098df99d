// The `relay` commands.
import { planDeployRelay, planRelayOptIn, planRelayWithdrawal } from "../../../clients/algorand/index.ts";
import { algo } from "../../../clients/algorand/words.ts";
import { formatAmount } from "../../../keeper/core/amount.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { algorandKeeper } from "../../support/creator.ts";
import { printResult } from "../../support/output.ts";
import { readOption } from "../network.ts";
import type { SigningOptions } from "../options.ts";
import type { Row } from "../proposal.ts";
import { propose } from "./propose.ts";
import { openChain, readId, withAccount } from "./session.ts";

type RelayOptions = SigningOptions & { relay?: string };

export async function deploy(given: SigningOptions): Promise<void> {
  // A deploy risks only network fees, so a script needs no --yes.
  const options = { ...given, yes: given.yes || !process.stdin.isTTY };
  const chain = await asKeeper(options);
  const { name } = chain.network;
  const plan = await planDeployRelay(chain);
  await propose(options, {
    title: `Deploy a relay on ${name}`,
    plan,
    rows: [["Deposits", `${algo(plan.deposits)}, which \`edgekeeper relay withdraw --close\` returns`]],
    outcome: ({ relay }) => ({
      text: `Deployed. Add this under [networks.${name}]: relay = ${relay}`,
      facts: { relay: Number(relay) },
    }),
  });
}

export async function optIn(assetText: string, options: RelayOptions): Promise<void> {
  const asset = within("the asset's id", () => readId(assetText));
  const chain = await onRelay(options);
  const plan = await planRelayOptIn({ ...chain, asset });
  const facts = { relay: Number(chain.relay), asset: Number(asset) };
  if (!plan)
    return printResult(
      options,
      { ...facts, tx_ids: [] },
      () => `The relay can already receive asset ${asset}.`,
    );
  await propose(options, {
    title: `Let relay ${chain.relay} receive ${plan.asset.symbol}`,
    plan,
    rows: [["Deposit", `${algo(plan.locks)}, locked until the relay is closed`]],
    facts,
  });
}

export async function withdraw(options: RelayOptions & { close?: boolean }): Promise<void> {
  const chain = await onRelay(options);
  const { relay, network } = chain;
  const plan = await planRelayWithdrawal({ ...chain, close: options.close });
  const { microAlgos = 0n, holdings = [], closes = false } = plan ?? {};
  const bonuses = holdings.filter(({ units }) => units > 0n);
  const facts = {
    ...{ relay: Number(relay), amount: microAlgos, closed: closes },
    assets: bonuses.map(({ asset, units }) => ({ asset: Number(asset.id), units })),
  };
  if (!plan)
    return printResult(options, { ...facts, tx_ids: [] }, () => "The relay holds nothing to withdraw.");
  await propose(options, {
    title: `${closes ? "Close" : "Withdraw from"} relay ${relay} on ${network.name}`,
    plan,
    rows: [
      ["ALGO", microAlgos > 0n && algo(microAlgos)],
      ...bonuses.map(({ asset, units }): Row => ["Bonus", formatAmount(units, asset)]),
      [
        "Opt-ins",
        plan.locks > 0n && `${algo(plan.locks)}, locked in the signer's account so that it can hold them`,
      ],
    ],
    facts,
    outcome: () => ({
      text:
        closes && network.relay === relay ? `Closed. Remove relay from [networks.${network.name}].` : "Done.",
    }),
  });
}

async function asKeeper(options: SigningOptions) {
  const chain = await openChain(options);
  return withAccount(chain, await algorandKeeper(chain.network));
}

async function onRelay(options: RelayOptions) {
  const given = readOption("--relay", options.relay, readId);
  const chain = await asKeeper(options);
  const relay = given ?? chain.network.relay;
  if (relay !== undefined) return { ...chain, relay };
  throw new BadInput(
    `${chain.network.name} has no relay. Add one to its config, pass --relay, or run \`edgekeeper relay deploy\``,
  );
}
