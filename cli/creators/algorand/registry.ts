// The `registry` commands on Algorand.
import { planDeploy } from "../../../clients/algorand/index.ts";
import { algo } from "../../../clients/algorand/words.ts";
import { counted } from "../../../clients/words.ts";
import { EXIT_BAD_ANSWER } from "../../support/exit.ts";
import { printResult, printWarning } from "../../support/output.ts";
import type { RegistryOptions, SigningOptions } from "../options.ts";
import { sheet } from "../proposal.ts";
import { propose } from "./propose.ts";
import { asCreator, openChain, openToRead, openToSign } from "./session.ts";

export async function deploy(options: SigningOptions): Promise<void> {
  const chain = await asCreator(options, await openChain(options));
  const { name } = chain.network;
  const plan = await planDeploy(chain);
  await propose(options, {
    title: `Deploy an Arcron registry on ${name}`,
    plan,
    rows: [
      ["App deposit", `${algo(plan.appDeposit)}, locked in the signer's account for good`],
      ["Its account", `${algo(plan.accountDeposit)} and a fee, without which the last payouts would fail`],
      [
        "Trust",
        "the signer can replace the program, and so take every escrow, until `edgekeeper registry freeze`",
      ],
    ],
    outcome: ({ registry }) => ({
      text: `Deployed. Add this under [networks.${name}]: registry = ${registry}`,
      facts: { registry: Number(registry) },
    }),
  });
}

export async function show(options: RegistryOptions): Promise<void> {
  const { registry, network } = await openToRead(options);
  const { appId, address } = registry;
  const report = await registry.inspect();
  const { creator, isFrozen, isKnownProgram, risk, upkeeps, balance, escrows, shortfall } = report;
  const facts = {
    ...{ registry: Number(appId), address, creator, frozen: isFrozen, our_program: isKnownProgram },
    ...{ upkeeps, balance, escrows, shortfall, risk: risk?.message ?? null },
  };
  const short = `no: it is ${algo(shortfall)} short, so the last payouts will fail. Run \`edgekeeper registry fund\``;
  printResult(options, facts, () =>
    sheet(`Registry ${appId} on ${network.name}`, [
      ["Address", `${address}, which targets see as their caller`],
      ["Creator", creator],
      ["Program", isKnownProgram ? "this release's" : "not this release's"],
      ["Trust", risk?.message ?? "it is frozen, so its program can never change"],
      ["Upkeeps", `${upkeeps}, of ${report.everRegistered} ever registered`],
      ["Holds", `${algo(balance)}, of which ${algo(escrows)} is escrow`],
      ["Solvent", shortfall === 0n ? "yes" : short],
    ]),
  );
  for (const { message } of report.warnings) printWarning(message);
  if (shortfall > 0n) process.exitCode = EXIT_BAD_ANSWER;
}

export async function fund(options: SigningOptions): Promise<void> {
  const { registry, network } = await openToSign(options);
  const plan = await registry.planFund();
  const facts = { registry: Number(registry.appId), amount: plan?.amount ?? 0n };
  if (!plan)
    return printResult(
      options,
      { ...facts, tx_ids: [] },
      () => "The registry is solvent, and needs nothing.",
    );
  await propose(options, {
    title: `Fund registry ${registry.appId} on ${network.name}`,
    plan,
    rows: [["Amount", `${algo(plan.amount)}, which nobody can take back`]],
    facts,
  });
}

export async function update(options: SigningOptions): Promise<void> {
  const { registry } = await openToSign(options);
  const plan = await registry.planUpdate();
  await propose(options, {
    title: `Replace the program of registry ${registry.appId} with this release's`,
    plan,
    rows: [["At stake", `${counted(plan.upkeeps, "upkeep")}, with ${algo(plan.escrows)} in escrow`]],
    facts: { registry: Number(registry.appId) },
  });
}

export async function freeze(options: SigningOptions): Promise<void> {
  const { registry, network } = await openToSign(options);
  await propose(options, {
    title: `Freeze registry ${registry.appId} on ${network.name}`,
    plan: await registry.planFreeze(),
    rows: [["Effect", "nobody can ever change its program again, even to mend a fault. Upkeeps carry on"]],
    facts: { registry: Number(registry.appId) },
  });
}
