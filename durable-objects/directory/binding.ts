import type { KeeperConfig } from "../../keeper/config/types.ts";
import type { Assignment, Objects } from "./directory.ts";
import { tenantsByChain } from "./tenants.ts";

const BINDING_KEY = "binding";

/** An object's own copy of its directory entry. It saves a request to the directory at every wake. */
export interface Binding extends Assignment {
  directory: string;
  /** The `ChainTenants.id` that the entry was given for. */
  tenantsId: string;
}

export function storedBinding(storage: DurableObjectStorage): Binding | undefined {
  return storage.kv.get<Binding>(BINDING_KEY);
}

/** Finds which network this object holds. Returns undefined once that network has left the config. */
export async function ownBinding(
  config: KeeperConfig,
  { id, storage }: DurableObjectState,
  namespace: Objects,
): Promise<Binding | undefined> {
  const stored = storedBinding(storage);
  const chains = tenantsByChain(config).filter(({ directory }) => !stored || directory === stored.directory);
  if (stored?.isCurrent && chains.some((chain) => chain.id === stored.tenantsId)) return stored;

  // An object that has never been bound does not know its chain, so it asks every directory.
  const answers = await Promise.allSettled(
    chains.map(async ({ directory, tenants, id: tenantsId }) => {
      const entries = await namespace.getByName(directory).assign(tenants);
      return entries.map((entry): Binding => ({ ...entry, directory, tenantsId }));
    }),
  );
  const own = answers
    .flatMap((answer) => (answer.status === "fulfilled" ? answer.value : []))
    .find(({ object }) => namespace.idFromName(object).equals(id));
  const failure = answers.find((answer) => answer.status === "rejected");
  if (!own && failure) throw failure.reason;
  const binding = own ?? (stored && { ...stored, isCurrent: false });
  if (binding) storage.kv.put(BINDING_KEY, binding);
  return own;
}
