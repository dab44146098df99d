// Reading a registry's boxes.
import { Buffer } from "node:buffer";
import {
  boxName,
  decodeCallArgs,
  decodeUpkeep,
  idOfBox,
  UnreadableBox,
  type Upkeep,
} from "../../../keeper/chains/algorand/registry/upkeep.ts";
import { inParallel } from "../../../keeper/chains/parallel.ts";
import { readInteger } from "../../../keeper/config/values.ts";
import { BadInput, within } from "../../../keeper/core/bad-input.ts";
import { MAX_UINT64 } from "../../../keeper/core/bigints.ts";
import { printWarning } from "../../support/output.ts";
import type { Registry } from "./session.ts";

export interface Stored {
  upkeep: Upkeep;
  callArgs: Uint8Array[];
}

export function readUpkeepId(text: string): bigint {
  return within("the upkeep's id", () => readInteger(text, 0n, MAX_UINT64));
}

export async function findUpkeep({ node, id: app }: Registry, id: bigint): Promise<Stored | undefined> {
  const box = await node.box(app, boxName(id));
  try {
    return box && { upkeep: decodeUpkeep(id, box), callArgs: decodeCallArgs(box) };
  } catch (error) {
    throw error instanceof UnreadableBox
      ? new BadInput(`${unreadable(id, error)}. App ${app} may be a retired registry`)
      : error;
  }
}

export async function readUpkeep(registry: Registry, id: bigint): Promise<Stored> {
  const stored = await findUpkeep(registry, id);
  if (stored) return stored;
  throw new BadInput(
    `upkeep ${id} ${id < registry.nextId ? "was cancelled" : "was never registered"}. \`edgekeeper upkeep list\` shows those that there are`,
  );
}

/** Lists the upkeeps in the order of their ids, with a warning for each box that cannot be read. */
export async function readUpkeeps(registry: Registry): Promise<Upkeep[]> {
  const listed = await listBoxes(registry);
  const namesOnly = [...listed.keys()].filter((id) => listed.get(id) === undefined);
  const { results, errors } = await inParallel(namesOnly, (id) =>
    registry.node.box(registry.id, boxName(id)),
  );
  if (errors.length > 0) throw errors[0];
  const upkeeps = [...listed].flatMap(([id, value]) => {
    const box = value ?? results.get(id);
    try {
      return box ? [decodeUpkeep(id, box)] : [];
    } catch (error) {
      if (!(error instanceof UnreadableBox)) throw error;
      printWarning(unreadable(id, error));
      return [];
    }
  });
  return upkeeps.sort((a, b) => (a.id < b.id ? -1 : 1));
}

async function listBoxes({ node, id: app }: Registry): Promise<Map<bigint, Buffer | undefined>> {
  const listed = new Map<bigint, Buffer | undefined>();
  const followed = new Set<string | undefined>();
  for (let next: string | undefined; !followed.has(next); ) {
    followed.add(next);
    const page = await node.boxes(app, next);
    for (const { name, value } of page.boxes ?? []) {
      const id = idOfBox(Buffer.from(name, "base64"));
      if (id !== undefined) listed.set(id, value === undefined ? undefined : Buffer.from(value, "base64"));
    }
    next = page["next-token"] || undefined;
  }
  return listed;
}

function unreadable(id: bigint, { message }: UnreadableBox): string {
  return `the box of upkeep ${id} cannot be read: ${message}`;
}
