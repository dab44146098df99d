// The rules of the layout, which `npm run lint` checks. Imports of types count like any other.

/** A file may import from its own layer and from those after it. */
const LAYERS = [
  ["cli/"],
  ["devnet/"],
  ["library/", "clients/"],
  ["worker/"],
  ["durable-objects/"],
  ["keeper/network\\.ts"],
  ["keeper/config/", "keeper/code/", "keeper/store/", "keeper/alerts/"],
  ["keeper/chains/"],
  ["keeper/core/"],
];

const startsWith = (...places) => `^(${places.flat().join("|")})`;
const packages = (...names) => `(^|node_modules/)(${names.join("|")})(/|$)`;
const refuse = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });

const CONFIG_TYPES = "^keeper/config/([^/]+/types|types)\\.ts$";
const PRODUCT = startsWith(
  "cli/",
  "devnet/",
  "library/",
  "clients/",
  "worker/",
  "durable-objects/",
  "keeper/",
);

const layerRules = LAYERS.slice(1).map((places, index) =>
  refuse(
    "imports-point-down",
    "A file imports only from its own layer and from those beneath it.",
    { path: startsWith(places) },
    {
      path: startsWith(...LAYERS.slice(0, index + 1)),
      ...(places.includes("keeper/chains/") && { pathNot: CONFIG_TYPES }),
    },
  ),
);

export default {
  forbidden: [
    ...layerRules,
    refuse(
      "chains-take-only-config-types",
      "A chain is built from the config's types, and runs none of the config's code.",
      { path: "^keeper/chains/" },
      { path: CONFIG_TYPES, dependencyTypesNot: ["type-only"] },
    ),
    refuse(
      "in-no-layer",
      "Each file under keeper/ belongs to a layer in .dependency-cruiser.js.",
      {},
      { path: "^keeper/", pathNot: startsWith(...LAYERS) },
    ),
    refuse("no-cycles", "Move what both files need into a third.", {}, { circular: true }),
    refuse(
      "product-stands-alone",
      "The product needs no test, benchmark, script or example.",
      { path: PRODUCT },
      { path: startsWith("test/", "bench/", "scripts/", "examples/") },
    ),
    refuse(
      "examples-use-public-names",
      'An example imports "edgekeeper" and its subpaths, as a user would.',
      { path: "^examples/" },
      { pathNot: "^examples/", dependencyTypes: ["local"] },
    ),
    refuse(
      "keeper-knows-no-cloudflare",
      "keeper/ also runs in plain Node.",
      { path: "^keeper/" },
      { path: ["^cloudflare:", packages("@cloudflare", "miniflare", "wrangler")] },
    ),
    refuse(
      "core-is-pure",
      "core/ does no I/O and knows no chain, so it uses only packages that compute.",
      { path: "^keeper/core/" },
      { pathNot: [PRODUCT, packages("cronstrue", "temporal-polyfill", "(node:)?buffer")] },
    ),
    refuse(
      "stand-in-is-independent",
      "The stand-in for algod must not share the keeper's mistakes.",
      { path: "^devnet/algod/" },
      { path: "^keeper/" },
    ),
    refuse(
      "chains-are-separate",
      "Neither chain knows the other. Both use keys/, which knows neither.",
      { path: "^keeper/chains/([^/]+)/" },
      { path: "^keeper/chains/[^/]+/", pathNot: "^keeper/chains/($1|keys)/" },
    ),
    refuse(
      "alerts-reach-no-key",
      "Keys live in config/ and chains/. However indirectly, alerts use only the HTTP client there.",
      { path: "^keeper/alerts/" },
      {
        path: [PRODUCT, packages("algosdk", "viem", "@noble", "@scure")],
        pathNot: startsWith("keeper/alerts/", "keeper/core/", "keeper/chains/(http|throttling)\\.ts"),
        reachable: true,
      },
    ),
  ],
  options: {
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules" },
    skipAnalysisNotInRules: true,
  },
};
