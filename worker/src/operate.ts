import type { Env, HealthSummary, NetworkObject } from "../../durable-objects/network-object.ts";
import { platform } from "../../durable-objects/open.ts";
import { pingHeartbeat } from "../../keeper/alerts/heartbeat.ts";
import type { KeeperConfig } from "../../keeper/config/types.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { workerLog } from "./log.ts";
import { Networks } from "./networks.ts";
import type { Operation } from "./operation.ts";

type Outcome = { ok: boolean; health?: HealthSummary };

/** Warnings go to the log, once an isolate. On /health they would tell the public of a weak token. */
const warnedOf = new WeakSet<KeeperConfig>();

/** Performs an operation on every network at once. Resolves to whether it succeeded on all of them. */
export async function operate(operation: Operation, config: KeeperConfig, env: Env): Promise<boolean> {
  const networks = new Networks(config, env);
  const log = workerLog(config);
  if (!warnedOf.has(config)) for (const warning of config.warnings) log("config_warning", { warning });
  warnedOf.add(config);
  const outcomes = await Promise.all(
    config.networks.map((settings) =>
      networks
        .callSigner(settings, (object) => perform(operation, object))
        .catch((error): Outcome => {
          log("fatal", { network: settings.name, signer: settings.signer, reason: messageOf(error) });
          return { ok: false };
        }),
    ),
  );
  if (operation.kind === "cron" || operation.kind === "once") {
    const summaries = outcomes.map(({ health }) => health);
    await pingHeartbeat({ settings: config.alerts, fetch: platform.fetch, log }, summaries);
  }
  return outcomes.every(({ ok }) => ok);
}

async function perform(operation: Operation, object: DurableObjectStub<NetworkObject>): Promise<Outcome> {
  switch (operation.kind) {
    case "cron":
      return { ok: true, health: await object.tick() };
    case "once":
      return object.once();
    case "start":
      await object.start();
      return { ok: true };
    case "clear_backoff":
      await object.clearBackoff(operation.task);
      return { ok: true };
    case "drain":
      await object.drain();
      return { ok: true };
  }
}
