// What the creators' commands take from the config, on either chain.
import type { Endpoint, NetworkConfig } from "../../keeper/config/types.ts";
import { readVariable } from "../../keeper/config/variables.ts";
import { BadInput, within } from "../../keeper/core/bad-input.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { oneLine } from "../../keeper/core/redact.ts";
import { readVariables } from "../support/config.ts";
import { hideSecrets, printWarning } from "../support/output.ts";
import type { RegistryOptions } from "./options.ts";

const CREATOR_KEY = "CREATOR_KEY";

export function creatorKey<Key>(
  options: RegistryOptions,
  network: { name: string; key?: Key },
  read: (secret: string) => Key,
): Key {
  const secret = readVariable(readVariables(options), CREATOR_KEY);
  if (secret) {
    hideSecrets([secret]);
    return within(CREATOR_KEY, () => read(secret));
  }
  if (!network.key) throw new BadInput(`there is no key to sign with on ${network.name}. Set ${CREATOR_KEY}`);
  printWarning(
    `${CREATOR_KEY} is not set, so this signs with the keeper's own key. Whoever gets that hot key also gets what it owns here`,
  );
  return network.key;
}

export function registryOf<Id>(
  { registry }: RegistryOptions,
  network: { name: string; registry?: Id },
  read: (text: string) => Id,
): Id {
  if (registry !== undefined) return within("--registry", () => read(registry));
  if (network.registry !== undefined) return network.registry;
  throw new BadInput(
    `${network.name} has no registry. Add one to its config, pass --registry, or run \`edgekeeper registry deploy\``,
  );
}

/** The first node that answers and is on the right chain. A command uses only that node, so that it sees its own transactions. */
export async function firstSoundNode<Node>(
  { name, rpc }: NetworkConfig,
  connect: (endpoint: Endpoint) => Promise<Node>,
): Promise<Node> {
  const reasons: string[] = [];
  for (const endpoint of rpc) {
    try {
      return await connect(endpoint);
    } catch (error) {
      reasons.push(`node ${reasons.length + 1}: ${oneLine(messageOf(error))}`);
    }
  }
  throw new Error(`no node of ${name} can be used. Check its rpc.\n${reasons.join("\n")}`);
}

/** Reads an option if it was given, and names it in any error. */
export function readOption<Value>(flag: string, text: string | undefined, read: (text: string) => Value) {
  return text === undefined ? undefined : within(flag, () => read(text));
}
