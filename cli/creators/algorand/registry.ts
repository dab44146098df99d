// The `registry` commands on Algorand.
import * as client from "../../../keeper/chains/algorand/registry/client.ts";
import { BadInput } from "../../../keeper/core/bad-input.ts";
import { max, sum } from "../../../keeper/core/bigints.ts";
import { messageOf } from "../../../keeper/core/errors.ts";
import { EXIT_BAD_ANSWER } from "../../support/exit.ts";
import { printResult } from "../../support/output.ts";
import type { RegistryOptions, SigningOptions } from "../options.ts";
import { counted, sheet } from "../proposal.ts";
import { propose, send } from "./sending.ts";
import {
  algo,
  creatorOn,
  openChain,
  openRegistry,
  openToSign,
  type Registry,
  type Signer,
} from "./session.ts";
import { readUpkeeps } from "./upkeeps.ts";

export async function deploy(options: SigningOptions): Promise<void> {
  const chain = await openChain(options);
  const session = { ...chain, ...creatorOn(options, chain) };
  await propose(options, session, {
    title: `Deploy an Arcron registry on ${chain.network.name}`,
    rows: [
      ["App deposit", `${algo(client.APP_DEPOSIT)}, locked in the signer's account for good`],
      ["Its account", `${algo(client.ACCOUNT_DEPOSIT)} and a fee, without which the last payouts would fail`],
      [
        "Trust",
        "the signer can replace the program, and so take every escrow, until `edgekeeper registry freeze`",
      ],
    ],
    facts: {},
    // The app has no address until it exists, so its funding cannot be in the group.
    locks: client.APP_DEPOSIT + client.ACCOUNT_DEPOSIT + chain.params.minFee,
    build: client.createRegistry,
    async send() {
      const created = await send(session, client.createRegistry);
      const registry = created["application-index"] ?? 0n;
      const funded = await send(session, (payer) => client.fundRegistry({ ...payer, registry })).catch(
        (error) => {
          throw new Error(
            `registry ${registry} exists, but is not funded. Run \`edgekeeper registry fund --registry ${registry}\`.\n${messageOf(error)}`,
          );
        },
      );
      return {
        text: `Deployed. Add this under [networks.${chain.network.name}]: registry = ${registry}`,
        facts: { registry: Number(registry), tx_ids: [created.txId, funded.txId] },
      };
    },
  });
}

export async function show(options: RegistryOptions): Promise<void> {
  const registry = await openRegistry(options);
  const { id, address, app, network } = registry;
  const { upkeeps, balance, escrows, shortfall } = await readBooks(registry);
  const isOurs = app.program.equals(client.REGISTRY_PROGRAMS.approvalProgram);
  const frozen = isFrozen(registry);
  const facts = {
    registry: Number(id),
    address,
    creator: app.creator,
    frozen,
    our_program: isOurs,
    upkeeps,
    balance,
    escrows,
    shortfall,
  };
  printResult(options, facts, () =>
    sheet(`Registry ${id} on ${network.name}`, [
      ["Address", `${address}, which targets see as their caller`],
      ["Creator", app.creator],
      ["Program", isOurs ? "this release's" : "not this release's"],
      [
        "Frozen",
        frozen
          ? "yes: its program can never change"
          : "no: its creator can replace the program, and so take every escrow",
      ],
      ["Upkeeps", `${upkeeps}, of ${registry.nextId} ever registered`],
      ["Holds", `${algo(balance)}, of which ${algo(escrows)} is escrow`],
      [
        "Solvent",
        shortfall === 0n
          ? "yes"
          : `no: it is ${algo(shortfall)} short, so the last payouts will fail. Run \`edgekeeper registry fund\``,
      ],
    ]),
  );
  if (shortfall > 0n) process.exitCode = EXIT_BAD_ANSWER;
}

export async function fund(options: SigningOptions): Promise<void> {
  const session = await openToSign(options);
  const { shortfall } = await readBooks(session);
  const facts = { registry: Number(session.id), amount: shortfall };
  if (shortfall === 0n)
    return printResult(
      options,
      { ...facts, tx_ids: [] },
      () => "The registry is solvent, and needs nothing.",
    );
  await propose(options, session, {
    title: `Fund registry ${session.id} on ${session.network.name}`,
    rows: [["Amount", `${algo(shortfall)}, which nobody can take back`]],
    facts,
    build: (payer) => client.fundRegistry({ ...payer, registry: session.id }, shortfall),
  });
}

export async function update(options: SigningOptions): Promise<void> {
  const session = await openAsCreator(options);
  const { upkeeps, escrows } = await readBooks(session);
  await propose(options, session, {
    title: `Replace the program of registry ${session.id} with this release's`,
    rows: [["At stake", `${counted(upkeeps, "upkeep")}, with ${algo(escrows)} in escrow`]],
    facts: { registry: Number(session.id) },
    build: (payer) => client.update({ ...payer, registry: session.id }),
  });
}

export async function freeze(options: SigningOptions): Promise<void> {
  const session = await openAsCreator(options);
  await propose(options, session, {
    title: `Freeze registry ${session.id} on ${session.network.name}`,
    rows: [["Effect", "nobody can ever change its program again, even to mend a fault. Upkeeps carry on"]],
    facts: { registry: Number(session.id) },
    build: (payer) => client.freeze({ ...payer, registry: session.id }),
  });
}

async function openAsCreator(options: SigningOptions): Promise<Registry & Signer> {
  const session = await openToSign(options);
  if (isFrozen(session))
    throw new BadInput(
      `registry ${session.id} is frozen, for good. For another program, deploy another registry`,
    );
  if (session.sender === session.app.creator) return session;
  throw new BadInput(
    `only its creator, ${session.app.creator}, can do this. Set CREATOR_KEY to that account's mnemonic`,
  );
}

/** A registry with no `frozen` key has no `update` either. */
function isFrozen({ app }: Registry): boolean {
  return app.globals.get("frozen") !== 0n;
}

/** The account is read on both sides of the listing, so that a run or a top-up in between does not look like a shortfall. */
async function readBooks(registry: Registry) {
  const before = await registry.node.account(registry.address);
  const upkeeps = await readUpkeeps(registry);
  const after = await registry.node.account(registry.address);
  const escrows = sum(upkeeps.map(({ balance }) => balance));
  const free = max(before.amount - before.minBalance, after.amount - after.minBalance);
  return { upkeeps: upkeeps.length, balance: after.amount, escrows, shortfall: max(0n, escrows - free) };
}
