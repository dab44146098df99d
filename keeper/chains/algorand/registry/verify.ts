import { Misconfigured } from "../../../core/errors.ts";
import { HOUR_MS } from "../../../core/time.ts";
import type { Registry } from "./registry.ts";

/** A deleted app lists no boxes, just as an empty registry does, so the app is verified again this often. */
const VERIFIED_FOR_MS = 4 * HOUR_MS;
const RETIRED_ON_TESTNET = [769823086n, 769802474n, 769772891n];
const CURRENT_ON_TESTNET = 769891898n;

/** Throws `Misconfigured` unless the app is a registry that this key may keep. */
export async function verifyRegistry(registry: Registry): Promise<void> {
  const { appId, address, algod, config, context } = registry;
  const subject = `${appId} ${address} ${config.arcronEnv?.keyVariable}`;
  const verified = context.state("arcron verified", () => ({ subject: "", atMs: 0 }));
  if (verified.subject === subject && context.clock.nowMs() - verified.atMs < VERIFIED_FOR_MS) return;

  if (config.genesis === "testnet" && RETIRED_ON_TESTNET.includes(appId)) {
    throw new Misconfigured(
      `App ${appId} is a retired Arcron registry. The current one is ${CURRENT_ON_TESTNET}.`,
    );
  }
  const app = await algod.application(appId);
  if (!app) {
    throw new Misconfigured(
      `App ${appId} does not exist on ${config.genesis}. Check the registry's id and the network.`,
    );
  }
  const globals = new Map(app["global-state"].map(({ key, value }) => [key.toString(), value.uint]));
  if (!globals.has("next_upkeep_id")) {
    throw new Misconfigured(
      `App ${appId} on ${config.genesis} is not an Arcron registry: it has no next_upkeep_id.`,
    );
  }
  // A registry with no `frozen` key has no `update` either.
  if (globals.get("frozen") === 0n) refuseAdminKey(registry, app.creator);
  Object.assign(verified, { subject, atMs: context.clock.nowMs() });
}

/** Arcron's rule for its env files: a key that can rewrite the registry does not belong in a bot. */
function refuseAdminKey({ appId, address, config }: Registry, creator: string): void {
  if (!config.arcronEnv || !config.key) return;
  const fix = "Set KEEPER_MNEMONIC to an account of its own.";
  if (address === creator) {
    throw new Misconfigured(
      `This key is the creator of app ${appId}, which is not frozen, and could rewrite it. ${fix}`,
    );
  }
  if (config.arcronEnv.keyVariable === "DEPLOYER_MNEMONIC") {
    throw new Misconfigured(
      `DEPLOYER_MNEMONIC may keep only a frozen registry, and app ${appId} is not. ${fix}`,
    );
  }
}
