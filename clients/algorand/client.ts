import { planCancel } from "./cancel.ts";
import { type ConnectOptions, connect } from "./connection.ts";
import { inspectRegistry } from "./inspect-registry.ts";
import { inspectUpkeep, listUpkeeps } from "./inspect-upkeep.ts";
import { planFreeze, planFund, planUpdate } from "./owner.ts";
import { planRegister } from "./register.ts";
import { type Registry, readRegistry } from "./registry.ts";
import { planTopUp } from "./top-up.ts";

export type RegistryClient = Awaited<ReturnType<typeof openRegistry>>;

/**
 * A client for one Arcron registry. Each `plan…` method simulates and prices a change, and signs nothing.
 *
 *     const registry = await openRegistry({ algod, appId, sender, signer });
 *     const plan = await registry.planRegister({ target, call: { method: "tick()uint64" }, every: { rounds: 100 } });
 *     const { id } = await plan.send();
 */
export async function openRegistry(options: ConnectOptions & { appId: bigint | number }) {
  const read = async () => readRegistry(await connect(options), BigInt(options.appId));
  const { id, address } = await read();
  /** A page may keep its client for hours, so each action reads the round and the app again. */
  const bind =
    <Args extends unknown[], Result>(action: (registry: Registry, ...args: Args) => Promise<Result>) =>
    async (...args: Args) =>
      action(await read(), ...args);

  return {
    appId: id,
    /** The registry's account, which every target sees as its caller. */
    address,

    /** Reads who controls the registry, and whether it can pay out every escrow. */
    inspect: bind(inspectRegistry),
    /** Lists upkeeps with their states. It simulates the first 25 that are due. */
    listUpkeeps: bind(listUpkeeps),
    /** Reads one upkeep and simulates its call, to say why it is or is not running. */
    inspectUpkeep: bind(inspectUpkeep),

    /** Escrows a recurring call. */
    planRegister: bind(planRegister),
    /** Adds to anyone's escrow. */
    planTopUp: bind(planTopUp),
    /** Deletes an upkeep, and takes back its escrow, its deposit and its bonuses. */
    planCancel: bind(planCancel),

    /** Pays what the registry's account lacks to honour every escrow. Undefined if it lacks nothing. */
    planFund: bind(planFund),
    /** For the registry's creator. Replaces its program with this release's. */
    planUpdate: bind(planUpdate),
    /** For the registry's creator. Gives up updating, for good. */
    planFreeze: bind(planFreeze),
  };
}
