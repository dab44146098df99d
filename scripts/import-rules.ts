import { posix } from "node:path";

/** The text of each source file, by its path from the root. */
export type Sources = ReadonlyMap<string, string>;

/** A file may import from its own layer and from those beneath. */
const LAYERS = [
  ["cli/"],
  ["devnet/"],
  ["library/"],
  ["worker/"],
  ["durable-objects/"],
  ["keeper/network.ts", "keeper/code/"],
  ["keeper/config/", "keeper/store/", "keeper/alerts/"],
  ["keeper/chains/"],
  ["keeper/core/"],
  ["contracts/", "package.json", "keeper.toml", "keeper.schema.json"],
];

/** Only types: what a chain is built from. Erased before anything runs. */
const CONFIG_SHAPES = "keeper/config/types.ts";
/** Keys live in config/ and chains/. Alerts share one file of the latter, which makes HTTP requests. */
const OPEN_TO_ALERTS = ["keeper/alerts/", "keeper/core/", "keeper/chains/http.ts"];
const SIGNING_PACKAGES = /^(algosdk|viem|@noble|@scure)(\/|$)/;
const PURE_PACKAGES = ["cronstrue", "node:buffer"];
const AMBIENT_IO =
  /(?<![\w.#])(fetch\((?!\w+: )|Date\.now\(|new Date\(\)|set(Timeout|Interval)\(|Math\.random\(|(console|process|crypto|performance)\.\w)/;

/** Each rule says what is wrong with one import, if anything is. */
const RULES: ((file: string, target: string) => string | false)[] = [
  (file, target) =>
    layerOf(target) < layerOf(file) &&
    !(target === CONFIG_SHAPES && file.startsWith("keeper/chains/")) &&
    "imports point down the layout",
  (_file, target) =>
    /^(test|bench|scripts)\//.test(target) && "the product needs no test, benchmark or script",
  (file, target) =>
    file.startsWith("keeper/") &&
    /^(cloudflare:|@cloudflare\/|miniflare|wrangler)/.test(target) &&
    "keeper/ knows nothing of Cloudflare",
  (file, target) =>
    file.startsWith("keeper/core/") &&
    isPackage(target) &&
    !PURE_PACKAGES.includes(target) &&
    "core/ does no I/O, and knows no chain",
  (file, target) =>
    file.startsWith("devnet/algod/") &&
    target.startsWith("keeper/") &&
    "the stand-in must not share the keeper's mistakes",
  (file, target) =>
    chainOf(file) !== undefined &&
    chainOf(target) !== undefined &&
    chainOf(file) !== chainOf(target) &&
    "neither chain knows the other",
];

export function findViolations(sources: Sources): string[] {
  const graph = new Map([...sources].map(([file, text]) => [file, importsOf(file, text)]));
  const direct = [...graph].flatMap(([file, targets]) =>
    targets.flatMap((target) =>
      RULES.flatMap((rule) => rule(file, target) || []).map(
        (reason) => `${file} imports ${target}: ${reason}`,
      ),
    ),
  );
  const homeless = [...sources.keys()].filter((file) => layerOf(file) === LAYERS.length);
  return [
    ...homeless.map((file) => `${file} is in no layer`),
    ...direct,
    ...ambientIo(sources),
    ...routesToKeys(graph),
  ];
}

function ambientIo(sources: Sources): string[] {
  return [...sources].flatMap(([file, text]) => {
    const [use] = (file.startsWith("keeper/core/") && AMBIENT_IO.exec(withoutComments(text))) || [];
    return use ? [`${file} uses ${use}…: core/ does no I/O, and its clock is passed in`] : [];
  });
}

/** Follows every import from alerts/, however deep, and types too. */
function routesToKeys(graph: Map<string, string[]>): string[] {
  const routes = new Map(
    [...graph.keys()].filter((file) => file.startsWith("keeper/alerts/")).map((file) => [file, file]),
  );
  const violations: string[] = [];
  for (const [file, route] of routes) {
    for (const target of graph.get(file) ?? []) {
      const allowed = isPackage(target)
        ? !SIGNING_PACKAGES.test(target)
        : OPEN_TO_ALERTS.some((open) => target.startsWith(open));
      if (!allowed) violations.push(`${route} imports ${target}: alerts/ must not be able to reach a key`);
      else if (!routes.has(target)) routes.set(target, `${route} imports ${target}, which`);
    }
  }
  return violations;
}

/** Static, dynamic and type imports, and re-exports. The formatter sees to the quotes. */
function importsOf(file: string, text: string): string[] {
  const found = withoutComments(text).matchAll(
    /(?:^(?:import|export|\})[^"\n]*\bfrom |^import |\bimport\(\s*)"([^"]+)"/gm,
  );
  return [...found].map(([, path = ""]) =>
    path.startsWith(".") ? posix.join(posix.dirname(file), path) : path,
  );
}

function withoutComments(text: string): string {
  return text.replace(/^\s*(\/\/|\/?\*).*$/gm, "");
}

/** Packages lie beneath every layer. */
function layerOf(path: string): number {
  const index = LAYERS.findIndex((places) => places.some((place) => path.startsWith(place)));
  return index < 0 ? LAYERS.length : index;
}

function isPackage(target: string): boolean {
  return layerOf(target) === LAYERS.length;
}

function chainOf(path: string): string | undefined {
  return /^keeper\/chains\/(\w+)\//.exec(path)?.[1];
}
