import { algorandChain } from "./chains/algorand/index.ts";
import { evmChain } from "./chains/evm/index.ts";
import { fingerprint } from "./chains/fingerprint.ts";
import { endpointsOf } from "./config/network-endpoints.ts";
import type { KeeperConfig, NetworkConfig } from "./config/types.ts";
import { Misconfigured } from "./core/errors.ts";
import type { AskOtherSigners } from "./core/jobs/handover.ts";
import { Keeper } from "./core/keeper.ts";
import { jsonLog } from "./core/log.ts";
import type { OpenChain } from "./core/ports/chain.ts";
import type { RunCode } from "./core/ports/code.ts";
import type { Fetch, Log } from "./core/ports/context.ts";
import type { Outbox } from "./core/ports/store.ts";
import { redactor } from "./core/redact.ts";
import { fullName, type JobSettings } from "./core/settings.ts";
import type { KeeperDeps } from "./core/state/deps.ts";
import type { Clock } from "./core/time.ts";
import type { SqlDriver } from "./store/driver.ts";
import { openStore } from "./store/store.ts";

/** What a network needs of the place that it runs in. */
export interface Host {
  sql: SqlDriver;
  clock: Clock;
  fetch: Fetch;
  /** Takes one JSON log line, already redacted. */
  write(line: string): void;
  /** Runs a job's code. Only a config with a code job needs it. */
  runCode?: RunCode;
  /** Calls the keeper's `tick` at once. A host that polls `wakeAtMs` can do without it. */
  wake?(): void;
  /** Only a network that has, or has had, several signers needs it. */
  askOtherSigners?: AskOtherSigners;
}

export interface Network {
  keeper: Keeper;
  outbox: Outbox;
  log: Log;
}

/** `name` is that of a network, or the `fullName` of one of its signers. */
export function openNetwork(config: KeeperConfig, name: string, host: Host): Network {
  const deps = networkDeps(config, name, host);
  return { keeper: new Keeper(deps), outbox: deps.outbox, log: deps.log };
}

export function networkDeps(config: KeeperConfig, name: string, host: Host): KeeperDeps & { outbox: Outbox } {
  const settings = networkNamed(config, name);
  const { clock } = host;
  const { discord, slack, telegram, webhook, kinds } = config.alerts;
  const redact = redactor(config.secrets);
  const log = jsonLog(settings, clock, redact, host.write);
  const { store, outbox } = openStore(host.sql, clock);
  return {
    settings,
    jobs: settings.jobs,
    otherSignersJobs: config.networks.flatMap((other): JobSettings[] =>
      other.name === settings.name && other !== settings ? other.jobs : [],
    ),
    askOtherSigners: host.askOtherSigners,
    configId: fingerprint(
      JSON.stringify([config.hash, name, endpointsOf(settings), settings.key, settings.address]),
    ),
    alerts: { kinds, hasChannel: [discord, slack, telegram, webhook].some(Boolean) },
    unfundedIsFatal: settings.chain === "algorand" && settings.arcronEnv !== undefined,
    openChain: chainOpener(settings),
    store,
    clock,
    // workerd refuses its own `fetch` when that is called as a method.
    fetch: host.fetch.bind(undefined),
    runCode: host.runCode ?? (() => Promise.reject(new Error("this host runs no code"))),
    wake: () => host.wake?.(),
    log,
    redact,
    outbox,
  };
}

function chainOpener(settings: NetworkConfig): OpenChain {
  return settings.chain === "algorand" ? algorandChain(settings) : evmChain(settings);
}

/** The account that a network signs for. Undefined when the network has no key. */
export function signingAddress({ key, address }: NetworkConfig): string | undefined {
  return key && address;
}

function networkNamed(config: KeeperConfig, name: string): NetworkConfig {
  const settings =
    config.networks.find((network) => fullName(network) === name) ??
    config.networks.find((network) => network.name === name);
  if (!settings) throw new Misconfigured(`The config has no network named ${name}.`);
  return settings;
}
