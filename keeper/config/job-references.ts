// What jobs name outside the config: files and secrets. These are found before the config is checked, because a
// build has the document but none of its variables.
import { type Document, isTable } from "./document.ts";
import { dottedKey } from "./error.ts";

/** The keys whose value is the path of a file. */
export const FILE_KEYS = ["run", "web3_function", "abi"] as const;
export type FileKey = (typeof FILE_KEYS)[number];

export interface NamedFile {
  key: FileKey;
  path: string;
  /** The dotted key that names it, such as `networks.base.jobs.price.run`. */
  place: string;
  /** The `chain` of the job's network, as it is written. */
  chain: string;
}

type Path = (string | number)[];
type Change = (table: Document, path: Path) => Document;

/** A job's tables that may name a file of their own. Its `args` and `params` are data, whatever their keys are. */
const INNER_TABLES = ["calls", "allow", "when", "resolver", "on"];

export function filesNamedIn(document: Document): NamedFile[] {
  const chainOf = ([, network = ""]: Path) =>
    String((document.networks as Record<string, Document>)[network]?.chain)
      .trim()
      .toLowerCase();
  return collect(document, (table, at) =>
    FILE_KEYS.flatMap((key) => {
      const path = table[key];
      return typeof path === "string"
        ? [{ key, path, place: dottedKey([...at, key]), chain: chainOf(at) }]
        : [];
    }),
  );
}

/** The variables that code jobs declare in `secrets`. */
export function secretsNamedIn(document: Document): { name: string; place: string }[] {
  return collect(document, (table, at) =>
    [table.secrets]
      .flat()
      .flatMap((name) => (typeof name === "string" ? [{ name, place: dottedKey([...at, "secrets"]) }] : [])),
  );
}

/** Changes each job's table, and each of its `INNER_TABLES`. */
export function mapJobs(document: Document, change: Change): Document {
  const inner = (value: unknown, path: Path): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => inner(item, [...path, index]));
    return isTable(value) ? change(value, path) : value;
  };
  const job: Change = (table, path) =>
    change(
      mapValues(table, (value, key) => (INNER_TABLES.includes(key) ? inner(value, [...path, key]) : value)),
      path,
    );
  return mapNamedTables(document, "networks", (network, networkName) =>
    mapNamedTables(network, "jobs", (table, name) => job(table, ["networks", networkName, "jobs", name])),
  );
}

function collect<Item>(document: Document, find: (table: Document, path: Path) => Item[]): Item[] {
  const found: Item[] = [];
  mapJobs(document, (table, path) => {
    found.push(...find(table, path));
    return table;
  });
  return found;
}

function mapNamedTables(parent: Document, key: string, change: (table: Document, name: string) => Document) {
  const tables = parent[key];
  if (!isTable(tables)) return parent;
  return { ...parent, [key]: mapValues(tables, (item, name) => (isTable(item) ? change(item, name) : item)) };
}

function mapValues(table: Document, change: (value: unknown, key: string) => unknown): Document {
  return Object.fromEntries(Object.entries(table).map(([key, value]) => [key, change(value, key)]));
}
