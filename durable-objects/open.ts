import { type AlertDispatcher, createDispatcher } from "../keeper/alerts/dispatcher.ts";
import type { KeeperConfig } from "../keeper/config/types.ts";
import type { Keeper } from "../keeper/core/keeper.ts";
import type { Fetch } from "../keeper/core/ports/context.ts";
import type { Clock } from "../keeper/core/time.ts";
import { objectName, openNetwork } from "../keeper/network.ts";
import { sqlDriver } from "./sql-driver.ts";

export interface Network {
  keeper: Keeper;
  dispatcher: AlertDispatcher;
}

/** What the Workers runtime lends the keeper, storage aside. */
export const platform: { clock: Clock; fetch: Fetch; write(line: string): void } = {
  clock: { nowMs: () => Date.now(), sleep: (ms) => scheduler.wait(ms) },
  fetch: (url, init) => fetch(url, init),
  write: (line) => console.log(line),
};

/** The network that this object holds. None, once the config has dropped it. */
export function openOwnNetwork(
  config: KeeperConfig,
  { id, storage }: DurableObjectState,
  namespace: Pick<DurableObjectNamespace, "idFromName">,
): Network | undefined {
  const own = config.networks.find(({ name }) => namespace.idFromName(objectName(config, name)).equals(id));
  if (!own) return undefined;
  const { keeper, outbox, log } = openNetwork(config, own.name, { ...platform, sql: sqlDriver(storage) });
  const { clock, fetch } = platform;
  return { keeper, dispatcher: createDispatcher({ outbox, settings: config.alerts, clock, fetch, log }) };
}
