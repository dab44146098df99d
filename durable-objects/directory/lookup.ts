import type { KeeperConfig } from "../../keeper/config/types.ts";
import type { Objects } from "./directory.ts";
import type { Tenant } from "./match.ts";
import { tenantsByChain } from "./tenants.ts";

/** Shared by an isolate's requests, so it holds no promises: in workerd a promise belongs to one request. */
const objects = new WeakMap<Tenant, string>();

/** The name of the object that holds a network or a signer. An isolate asks the directory once for each config. */
export async function objectName(
  config: KeeperConfig,
  getByName: Objects["getByName"],
  network: string,
): Promise<string> {
  for (const { directory, tenants } of tenantsByChain(config)) {
    const tenant = tenants.find(({ name }) => name === network);
    if (!tenant) continue;
    const object =
      objects.get(tenant) ??
      (await getByName(directory).assign(tenants)).find(({ name }) => name === network)?.object;
    if (!object) break;
    objects.set(tenant, object);
    return object;
  }
  throw new Error(`no object holds a network named ${network}`);
}
