// Registers the task that renews subscriptions.
import { openRegistry } from "edgekeeper/evm";
import { type Address, type Client, parseAbi } from "viem";

const abi = parseAbi(["function isDue() view returns (bool)", "function renew()"]);

/** Enough for a full batch. A simulation would find nothing due, and so allow far too little. */
const FULL_BATCH_GAS = 700_000n;

export async function registerRenewals(
  client: Client,
  registry: Address,
  subscriptions: Address,
): Promise<bigint> {
  const { planRegister } = await openRegistry({ client, address: registry });
  const plan = await planRegister({
    call: { to: subscriptions, abi, functionName: "renew" },
    when: { to: subscriptions, abi, functionName: "isDue" },
    // A tick waits for the predicate. With a schedule, the task also need never expire.
    cron: "* * * * *",
    gas: FULL_BATCH_GAS,
    startNow: true,
  });
  for (const { message } of plan.warnings) console.warn(message);
  return (await plan.send()).id;
}
