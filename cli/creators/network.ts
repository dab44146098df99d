// What the creators' commands take from the config, on either chain.
import type { Endpoint, NetworkConfig } from "../../keeper/config/types.ts";
import { readInteger } from "../../keeper/config/values.ts";
import { BadInput, within } from "../../keeper/core/bad-input.ts";
import { MAX_UINT64 } from "../../keeper/core/bigints.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { oneLine } from "../../keeper/core/redact.ts";
import type { RegistryOptions } from "./options.ts";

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

/** Reads the id of a task or an upkeep. */
export function readIdOf(noun: string, text: string): bigint {
  return within(`the ${noun}'s id`, () => readInteger(text, 0n, MAX_UINT64));
}
