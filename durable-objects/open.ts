import { type AlertDispatcher, createDispatcher } from "../keeper/alerts/dispatcher.ts";
import type { KeeperConfig } from "../keeper/config/types.ts";
import { freezeAndHandOver, type Handover } from "../keeper/core/jobs/handover.ts";
import type { Keeper } from "../keeper/core/keeper.ts";
import type { Fetch } from "../keeper/core/ports/context.ts";
import type { Clock } from "../keeper/core/time.ts";
import { type Host, openNetwork } from "../keeper/network.ts";
import { openStore } from "../keeper/store/store.ts";
import { wakeBy } from "./alarm.ts";
import { sqlDriver } from "./sql-driver.ts";

export interface Network {
  keeper: Keeper;
  dispatcher: AlertDispatcher;
}

/** The clock, the network and the log, as the Workers runtime provides them. */
export const platform: { clock: Clock; fetch: Fetch; write(line: string): void } = {
  clock: { nowMs: () => Date.now(), sleep: (ms) => scheduler.wait(ms) },
  fetch: (url, init) => fetch(url, init),
  write: (line) => console.log(line),
};

/** Opens the keeper and the alert dispatcher of one network, on an object's storage. */
export function openStoredNetwork(
  config: KeeperConfig,
  name: string,
  ctx: DurableObjectState,
  peers: Pick<Host, "runCode" | "askOtherSigners">,
): Network {
  const wake = () => ctx.waitUntil(wakeBy(ctx.storage, Date.now() + 1));
  const host = { ...platform, ...peers, sql: sqlDriver(ctx.storage), wake };
  const { keeper, outbox, log } = openNetwork(config, name, host);
  const { clock, fetch } = platform;
  return { keeper, dispatcher: createDispatcher({ outbox, settings: config.alerts, clock, fetch, log }) };
}

/** What an object that the config no longer uses has stored of these jobs. */
export function handOverRetired(storage: DurableObjectStorage, jobs: string[]): Handover {
  return freezeAndHandOver(openStore(sqlDriver(storage), platform.clock).store, jobs);
}
