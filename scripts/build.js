// Builds dist/, because Node strips no types under node_modules. npm runs this as `prepare`, for a tarball
// and for an install from git alike, so it is plain JavaScript that runs on Node 20.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { CLIENT_BUILD } from "./client-build.js";
import { renderConfigTypes } from "./config-types.js";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const workerSettings = JSON.parse(readFileSync("cli/local/worker-build.json", "utf8"));
const library = {
  bundle: true,
  format: "esm",
  packages: "external",
  external: ["cloudflare:*"],
  target: "es2024",
};

/** The command, the exports that load in Node, and the files that the command starts or bundles by path. */
const PROGRAMS = {
  cli: "cli/bin.js",
  config: "library/config.ts",
  testing: "library/testing.ts",
  runtime: "cli/local/runtime.ts",
  loader: "cli/run/loader.ts",
  tether: "devnet/tether.ts",
  "define-job": "keeper/code/define-job.ts",
  "evm-client": "keeper/code/bundled/evm-client.ts",
  "algod-client": "keeper/code/bundled/algod-client.ts",
  "gelato-sdk": "keeper/code/bundled/gelato-sdk.ts",
  xhr: "keeper/code/bundled/xhr.ts",
};

/** In dist/ every file is a neighbour and ends in .js, and the Worker is already bundled. */
const installedPaths = {
  name: "installed-paths",
  setup({ onLoad }) {
    onLoad({ filter: /cli[\\/]local[\\/]bundle\.ts$/ }, () => ({
      contents:
        'import { join } from "node:path"; export const bundleWorker = async () => join(import.meta.dirname, "worker.js");',
    }));
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, "utf8").replace(
        /new URL\("\.[\w./-]*\/([\w-]+)\.ts", import\.meta\.url\)/g,
        builtProgram,
      ),
      loader: "ts",
    }));
  },
};

function builtProgram(_reference, name) {
  if (!(name in PROGRAMS)) throw new Error(`${name}.ts is named by path, so add it to PROGRAMS`);
  return `new URL("./${name}.js", import.meta.url)`;
}

rmSync("dist", { recursive: true, force: true });
await Promise.all([
  // Split, so that a command loads only the libraries that it uses.
  build({
    ...library,
    entryPoints: PROGRAMS,
    outdir: "dist",
    platform: "node",
    splitting: true,
    plugins: [installedPaths],
  }),
  build({ ...library, entryPoints: ["library/index.ts"], outfile: "dist/index.js", platform: "neutral" }),
  build({ ...CLIENT_BUILD, outdir: "dist" }),
  build({ ...workerSettings, outfile: "dist/worker.js" }),
]);

const tsc = join(createRequire(import.meta.url).resolve("typescript/package.json"), "../bin/tsc");
execFileSync(process.execPath, [tsc, "-p", "tsconfig.package.json"], { stdio: "inherit" });
// The exports' declarations name no file outside these folders.
for (const path of ["library", "clients", "contracts", "keeper"]) {
  cpSync(`node_modules/.cache/edgekeeper/types/${path}`, `dist/types/${path}`, { recursive: true });
}
const schema = JSON.parse(readFileSync("keeper.schema.json", "utf8"));
writeFileSync("dist/types/library/config-types.d.ts", renderConfigTypes(schema));
