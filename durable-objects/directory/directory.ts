import {
  assignObjects,
  type Entry,
  objectsToInspect,
  otherSignersOf,
  type Tenant,
  type Traces,
} from "./match.ts";

const ENTRIES_KEY = "directory";

export interface Assignment extends Entry {
  otherSigners: string[];
}

/** The Durable Object namespace, with the two methods that finding an object needs. */
export interface Objects {
  idFromName(name: string): DurableObjectId;
  getByName(name: string): {
    assign(tenants: Tenant[]): PromiseLike<Assignment[]>;
    traces(): PromiseLike<Traces | undefined>;
  };
}

/**
 * Runs in a chain's directory object, and returns the entry of each tenant. The directory remembers which
 * object holds which network, so that no change to the config hands one network's state to another.
 */
export async function assign(
  storage: DurableObjectStorage,
  namespace: Objects,
  tenants: Tenant[],
): Promise<Assignment[]> {
  const read = () => storage.kv.get<Entry[]>(ENTRIES_KEY) ?? [];
  const inspected = await Promise.all(
    objectsToInspect(tenants, read()).map(async (object) => {
      const traces = await namespace.getByName(object).traces();
      return traces ? [{ ...traces, object }] : [];
    }),
  );
  // Another request may have assigned objects during that wait, so the entries are read again.
  const before = read();
  const unlisted = inspected.flat().filter(({ object }) => !before.some((entry) => entry.object === object));
  const after = assignObjects(tenants, before, unlisted);
  if (JSON.stringify(after) !== JSON.stringify(before)) storage.kv.put(ENTRIES_KEY, after);
  return after
    .filter(({ isCurrent }) => isCurrent)
    .map((entry) => ({ ...entry, otherSigners: otherSignersOf(entry, after) }));
}
