// Reading a registry's boxes.
import { Buffer } from "node:buffer";
import {
  boxName,
  decodeCallArgs,
  decodeUpkeep,
  idOfBox,
  UnreadableBox,
  type Upkeep as UpkeepBox,
} from "../../keeper/chains/algorand/registry/upkeep.ts";
import { inParallel } from "../../keeper/chains/parallel.ts";
import { type Problem, problem, Refusal } from "../problem.ts";
import { ifFound } from "./node.ts";
import type { Registry } from "./registry.ts";

export type { UpkeepBox };

/** A page also ends at a million bytes. */
const BOXES_PER_PAGE = 10_000;

export interface Stored {
  box: UpkeepBox;
  callArgs: Uint8Array[];
}

export async function findUpkeep(registry: Registry, id: bigint): Promise<Stored | undefined> {
  const bytes = await findBytes(registry, id);
  try {
    return bytes && { box: decodeUpkeep(id, bytes), callArgs: decodeCallArgs(bytes) };
  } catch (error) {
    if (!(error instanceof UnreadableBox)) throw error;
    throw new Refusal(
      "UnreadableBox",
      `${unreadable(id, error)}. App ${registry.id} may be a retired registry`,
    );
  }
}

export async function readUpkeep(registry: Registry, id: bigint): Promise<Stored> {
  const stored = await findUpkeep(registry, id);
  if (stored) return stored;
  const fate = id < registry.nextId ? "was cancelled" : "was never registered";
  throw new Refusal("NoSuchUpkeep", `upkeep ${id} ${fate}`, { id });
}

/** Lists the upkeeps in the order of their ids, with a warning for each box that cannot be read. */
export async function readBoxes(registry: Registry): Promise<{ boxes: UpkeepBox[]; warnings: Problem[] }> {
  const listed = await listBoxes(registry);
  // An older node lists only names.
  const namesOnly = [...listed.keys()].filter((id) => listed.get(id) === undefined);
  const { results, errors } = await inParallel(namesOnly, (id) => findBytes(registry, id));
  if (errors.length > 0) throw errors[0];
  const warnings: Problem[] = [];
  const boxes = [...listed].flatMap(([id, value]) => {
    const bytes = value ?? results.get(id);
    try {
      return bytes ? [decodeUpkeep(id, bytes)] : [];
    } catch (error) {
      if (!(error instanceof UnreadableBox)) throw error;
      warnings.push(problem("UnreadableBox", unreadable(id, error), { id }));
      return [];
    }
  });
  return { boxes: boxes.sort((a, b) => (a.id < b.id ? -1 : 1)), warnings };
}

async function findBytes({ algod, id: app }: Registry, id: bigint): Promise<Buffer | undefined> {
  const box = await ifFound(algod.getApplicationBoxByName(app, boxName(id)).do());
  return box && Buffer.from(box.value);
}

async function listBoxes({ algod, id: app }: Registry): Promise<Map<bigint, Buffer | undefined>> {
  const listed = new Map<bigint, Buffer | undefined>();
  const followed = new Set<string | undefined>();
  for (let next: string | undefined; !followed.has(next); ) {
    followed.add(next);
    const page = await algod.getApplicationBoxes(app).limit(BOXES_PER_PAGE).include("values").next(next).do();
    for (const { name, value } of page.boxes) {
      const id = idOfBox(Buffer.from(name));
      if (id !== undefined) listed.set(id, value && Buffer.from(value));
    }
    next = page.nextToken || undefined;
  }
  return listed;
}

function unreadable(id: bigint, { message }: UnreadableBox): string {
  return `the box of upkeep ${id} cannot be read: ${message}`;
}
