import { stringify } from "smol-toml";
import { type Document, present } from "../../keeper/config/document.ts";
import manifest from "../../package.json" with { type: "json" };
import { COMPATIBILITY_DATE } from "../local/compatibility.ts";
import { BUNDLE_PATH } from "../project/wiring.ts";
import type { Draft } from "./draft.ts";
import { TEMPLATE_PACKAGES } from "./price-pusher.ts";

export const WORKER = `import { createKeeper } from "edgekeeper";
import project from "../${BUNDLE_PATH}";
import toml from "../keeper.toml";

const keeper = createKeeper(toml, project);

export default keeper;
export const { KeeperObject } = keeper;
`;

export const GITIGNORE = `node_modules/
.wrangler/
.edgekeeper/
.dev.vars
.env
`;

const EXAMPLE_CALLS = {
  algorand: ["to = 769891902", 'call = "tick()uint64"'],
  evm: ['to = "0x…"', 'call = "harvest(uint256)"', 'args = ["7"]', 'when = { call = "ready()" }'],
};

export function keeperToml({ name, chain, network, alerts, priceJob }: Draft): string {
  // As tables of their own, the nodes would swallow any key that is added below them.
  const nodes = (network.rpc as (string | Document)[]).map((node) =>
    typeof node === "string" ? JSON.stringify(node) : `{ ${stringify(node).trim().replaceAll("\n", ", ")} }`,
  );
  const tables = stringify(present({ alerts, networks: { [name]: { ...network, rpc: 0 } } }))
    .replace(/^(\w+ = )\[ (.*) \]$/gm, "$1[$2]")
    .replace(/^rpc = 0$/m, () => `rpc = [${nodes.join(", ")}]`);
  const example = [
    "A job of your own looks like this:",
    `[networks.${name}.jobs.example]`,
    'cron = "0 9 * * 1-5"',
    ...EXAMPLE_CALLS[chain],
  ];
  return `#:schema ./node_modules/edgekeeper/keeper.schema.json
# After a change, run \`npx edgekeeper doctor\`, and deploy again.

${tables.trim()}

${priceJob ?? example.map((line) => `# ${line}`).join("\n")}
`;
}

export function wranglerToml(project: string): string {
  return `name = "${project}"
main = "src/index.js"
compatibility_date = "${COMPATIBILITY_DATE}"
minify = true

[build]
# Bundles the code and ABIs that keeper.toml names.
command = "npx edgekeeper build"
watch_dir = ["keeper.toml", "jobs", "src"]

[triggers]
# A watchdog only. Schedules belong in keeper.toml: Cloudflare numbers weekdays differently.
crons = ["* * * * *"]

[[durable_objects.bindings]]
name = "KEEPER"
class_name = "KeeperObject"

[[migrations]]
tag = "v1"
new_sqlite_classes = ["KeeperObject"]

[[rules]]
type = "Text"
globs = ["**/*.toml"]
fallthrough = true

[observability]
enabled = true
`;
}

export function packageJson(project: string, origin: string, { priceJob }: Draft): string {
  const extra = priceJob ? TEMPLATE_PACKAGES : undefined;
  const contents = {
    name: project,
    private: true,
    type: "module",
    engines: manifest.engines,
    scripts: {
      start: "edgekeeper run",
      doctor: "edgekeeper doctor",
      deploy: "wrangler deploy",
      test: extra && "vitest run",
    },
    dependencies: { edgekeeper: origin, ...extra?.dependencies },
    devDependencies: { ...extra?.devDependencies, wrangler: manifest.devDependencies.wrangler },
  };
  return `${JSON.stringify(contents, null, 2)}\n`;
}

export function envFile(comment: string, variables: [name: string, value: string][]): string {
  const lines = variables.map(([name, value]) => `${name}=${value && `'${value.replace(/\s+/g, " ")}'`}`);
  return `# ${comment}\n${lines.join("\n")}\n`;
}
