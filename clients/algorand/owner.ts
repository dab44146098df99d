// Deploying a registry, and the operations on it as a whole.
import { messageOf } from "../../keeper/core/errors.ts";
import { Refusal } from "../problem.ts";
import { type ConnectOptions, connect, senderOf } from "./connection.ts";
import { inspectRegistry, isFrozen } from "./inspect-registry.ts";
import type { Registry } from "./registry.ts";
import { planGroup, sendGroup } from "./sending.ts";
import * as transactions from "./transactions.ts";

/** Plans a new registry. Its sender can replace its program until it is frozen. */
export async function planDeploy(options: ConnectOptions) {
  const connection = await connect(options);
  const { APP_DEPOSIT: appDeposit, ACCOUNT_DEPOSIT: accountDeposit, createRegistry } = transactions;
  // The app has no address until it exists, so its funding cannot be in the group.
  const locks = appDeposit + accountDeposit + connection.params.minFee;
  return {
    ...{ appDeposit, accountDeposit },
    ...(await planGroup(connection, createRegistry, { locks })),
    async send() {
      const created = await sendGroup(connection, createRegistry);
      const registry = created.confirmed.applicationIndex ?? 0n;
      const funded = await sendGroup(connection, (payer) =>
        transactions.fundRegistry({ ...payer, registry }),
      ).catch((error) => {
        const message = `registry ${registry} exists, but is not funded: ${messageOf(error)}`;
        throw new Refusal("RegistryNotFunded", message, { id: registry });
      });
      return { registry, txIds: [created.txId, funded.txId] };
    },
  };
}

export async function planFund(registry: Registry) {
  const { shortfall: amount } = await inspectRegistry(registry);
  if (amount === 0n) return undefined;
  const build = (payer: transactions.Payer) =>
    transactions.fundRegistry({ ...payer, registry: registry.id }, amount);
  return { amount, ...(await planGroup(registry, build)) };
}

export async function planUpdate(registry: Registry) {
  insistOnCreator(registry);
  const { upkeeps, escrows } = await inspectRegistry(registry);
  const plan = await planGroup(registry, (payer) => transactions.update({ ...payer, registry: registry.id }));
  return { upkeeps, escrows, ...plan };
}

export function planFreeze(registry: Registry) {
  insistOnCreator(registry);
  return planGroup(registry, (payer) => transactions.freeze({ ...payer, registry: registry.id }));
}

function insistOnCreator(registry: Registry): void {
  const { id, app } = registry;
  if (isFrozen(registry))
    throw new Refusal(
      "RegistryFrozen",
      `registry ${id} is frozen, for good. For another program, deploy another registry`,
    );
  if (senderOf(registry) !== app.creator)
    throw new Refusal("NotCreator", `only its creator, ${app.creator}, can do this`);
}
