import { MINUTE_MS } from "../../keeper/core/time.ts";

/** An object that missed its planned wake by this much, while another was scanning, had been abandoned. */
const ABANDONED_AFTER_MS = 2 * MINUTE_MS;

/** Something that needs a Durable Object of its own. That is one network, or one of its named signers. */
export interface Tenant {
  /** Such as `base`, or `base/swaps`. */
  name: string;
  /** The account that it signs for. Undefined when it has no key. */
  address?: string;
  jobs: string[];
  /** Every spelling of its chain's key, starting with the one that its config uses. */
  chainKeys: string[];
}

/** What a chain's directory remembers about one object. */
export interface Entry {
  object: string;
  name: string;
  address?: string;
  /** False once the tenant has left the config. The entry stays, in case the tenant comes back. */
  isCurrent: boolean;
}

/** What an object's own storage says about whose state it holds. Version 0.1.0 stored no name. */
export interface Traces {
  name?: string;
  addresses: string[];
  jobs: string[];
  wakeAtMs?: number;
  scannedAtMs?: number;
}

/** An object that holds state, but that the directory does not list. */
export type Unlisted = Traces & { object: string };

type Rule<Candidate> = (tenant: Tenant, candidate: Candidate) => boolean;

const sameName = (tenant: Tenant, { name }: { name?: string }) => tenant.name === name;
const sameAddress = ({ address }: Tenant, entry: Entry) => address !== undefined && address === entry.address;

/** The strongest evidence comes first. A name outranks an address, because operators pause by name. */
const ENTRY_RULES: Rule<Entry>[] = [
  (tenant, entry) => entry.isCurrent && sameName(tenant, entry),
  (tenant, entry) => entry.isCurrent && sameAddress(tenant, entry),
  (tenant, entry) => sameName(tenant, entry) && sameAddress(tenant, entry),
  sameName,
  sameAddress,
];

/** The unlisted objects that could hold the state of a tenant whom the directory does not know. */
export function objectsToInspect(tenants: Tenant[], entries: Entry[]): string[] {
  const known = pairUp(tenants, ENTRY_RULES, () => entries, new Map());
  const names = tenants.filter((tenant) => !known.has(tenant)).flatMap(usualObjects);
  return [...new Set(names)].filter((object) => !entries.some((entry) => entry.object === object));
}

/** Gives each tenant of one chain an object, and returns the directory's new entries. */
export function assignObjects(tenants: Tenant[], entries: Entry[], unlisted: Unlisted[]): Entry[] {
  const objects = pairUp(tenants, ENTRY_RULES, () => entries, new Map());
  const unlistedFor = (tenant: Tenant) =>
    usualObjects(tenant).flatMap((object) => unlisted.filter((each) => each.object === object));
  pairUp(tenants, adoptionRules(unlisted, entries.length === 0), unlistedFor, objects);

  // When exactly one tenant has left and one has arrived, a tenant has changed both its name and its key.
  const [arrived, ...othersArrived] = tenants.filter((tenant) => !objects.has(tenant));
  const [left, ...othersLeft] = entries.filter((entry) => entry.isCurrent && !isTaken(objects, entry.object));
  if (arrived && left && othersArrived.length + othersLeft.length === 0) objects.set(arrived, left.object);

  const inUse = new Set([...entries, ...unlisted].map(({ object }) => object));
  const current = tenants.map((tenant): Entry => {
    const object = objects.get(tenant) ?? unusedObject(tenant, inUse);
    inUse.add(object);
    // A key's secret can be missing for a while, and the address is worth remembering until it is back.
    const address = tenant.address ?? entries.find((entry) => entry.object === object)?.address;
    return { object, name: tenant.name, address, isCurrent: true };
  });
  const former = entries.filter(({ object }) => !isTaken(objects, object));
  return [...current, ...former.map((entry) => ({ ...entry, isCurrent: false }))];
}

/** The objects of the other signers that this one's network has, or has had. */
export function otherSignersOf(own: Entry, entries: Entry[]): string[] {
  const networkOf = ({ name }: Entry) => name.split("/")[0];
  return entries
    .filter((entry) => entry.object !== own.object && networkOf(entry) === networkOf(own))
    .map(({ object }) => object);
}

/**
 * Version 0.1.0 had no directory. It kept a chain's first network in an object named for the chain, such as
 * `evm:1`, and each later network in one such as `evm:1/name`.
 */
function adoptionRules(unlisted: Unlisted[], isFirstAssignment: boolean): Rule<Unlisted>[] {
  const lastScanMs = Math.max(0, ...unlisted.map(({ scannedAtMs = 0 }) => scannedAtMs));
  const isLive = ({ wakeAtMs = lastScanMs }: Unlisted) => wakeAtMs + ABANDONED_AFTER_MS >= lastScanMs;
  const isNameless = ({ name, object }: Unlisted) => name === undefined && !object.includes("/");
  const byName: Rule<Unlisted> = (tenant, found) =>
    found.name === undefined ? found.object.endsWith(`/${tenant.name}`) : sameName(tenant, found);
  const byAddress: Rule<Unlisted> = ({ address }, found) => found.addresses.some((each) => each === address);
  const byAllJobs: Rule<Unlisted> = ({ jobs }, found) =>
    jobs.length > 0 && String(jobs.toSorted()) === String(found.jobs.toSorted());
  const byOrder: Rule<Unlisted> = (_, found) => isFirstAssignment && isNameless(found);
  const byJobsAndOrder: Rule<Unlisted> = (tenant, found) =>
    byOrder(tenant, found) && byAllJobs(tenant, found);

  const whileLive = [byName, byAddress, byJobsAndOrder, byOrder].map(
    (rule): Rule<Unlisted> =>
      (tenant, found) =>
        isLive(found) && rule(tenant, found),
  );
  return [...whileLive, byName, byAddress, byOrder];
}

/** Applies each rule in turn to the tenants and objects that are still free, and adds the pairs to `objects`. */
function pairUp<Candidate extends { object: string }>(
  tenants: Tenant[],
  rules: Rule<Candidate>[],
  candidatesFor: (tenant: Tenant) => Candidate[],
  objects: Map<Tenant, string>,
): Map<Tenant, string> {
  for (const rule of rules) {
    for (const tenant of tenants.filter((each) => !objects.has(each))) {
      const match = candidatesFor(tenant).find(
        (each) => !isTaken(objects, each.object) && rule(tenant, each),
      );
      if (match) objects.set(tenant, match.object);
    }
  }
  return objects;
}

function isTaken(objects: Map<Tenant, string>, object: string): boolean {
  return [...objects.values()].includes(object);
}

/** New objects get the same names as in 0.1.0, so a directory that is lost can find them again. */
function usualObjects({ chainKeys, name }: Tenant): string[] {
  return chainKeys.flatMap((chain) => [chain, `${chain}/${name}`]);
}

function unusedObject(tenant: Tenant, inUse: Set<string>): string {
  const [ofChain = "", ofName = ""] = usualObjects(tenant);
  return [ofChain, ofName].find((object) => !inUse.has(object)) ?? `${ofName}/${inUse.size}`;
}
