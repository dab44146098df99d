// The thread that `load` starts. It posts one `Loaded`, or throws.
import { registerHooks } from "node:module";
import { fileURLToPath } from "node:url";
import { parentPort, workerData } from "node:worker_threads";
import { stop as stopEsbuild } from "esbuild";
import { TOML_VARIABLE } from "../../keeper/config/load.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { bundleProject } from "../project/bundle.ts";
import { localConfigPath } from "../project/source.ts";
import { chooseNetworks } from "../support/config.ts";
import { readConfigWithFlags } from "../support/flagged-config.ts";
import { LOCAL_SECRETS } from "../support/variables.ts";
import type { Loaded, LoadRequest } from "./load.ts";

const { options, variables } = workerData as LoadRequest;
const readAtMs = Date.now();
const files = new Set([options.envFile ?? LOCAL_SECRETS, options.config ?? localConfigPath() ?? []].flat());

// A keeper.config.ts may import other files.
const hooks = registerHooks({
  load(url, context, next) {
    if (url.startsWith("file:") && !url.includes("/node_modules/")) files.add(fileURLToPath(url));
    return next(url, context);
  },
});
const { config, bindings, source } = readConfigWithFlags(options, variables);
hooks.deregister();
if (chooseNetworks(config, options.network).length < config.networks.length) {
  throw new BadInput("run keeps every network of its config. Leave out --network");
}
const project = await bundleProject(source, (path) => files.add(path)).finally(stopEsbuild);

parentPort?.postMessage({
  deployment: { variables: bindings, project },
  isArcrons: !bindings[TOML_VARIABLE],
  secrets: config.secrets,
  missingKeys: config.networks.flatMap(({ missingSecret }) => missingSecret ?? []),
  files: [...files],
  readAtMs,
} satisfies Loaded);
