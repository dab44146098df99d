import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildFailure, type BuildOptions, build, type Message } from "esbuild";
import type { ProgramSource } from "../../keeper/code/program.ts";
import { ConfigError, type ConfigProblem } from "../../keeper/config/error.ts";
import type { NamedFile } from "../../keeper/config/job-references.ts";
import { nodeBuiltins } from "./node-builtins.ts";
import { originsOf } from "./origins.ts";

/** The keeper's own modules that are bundled with job code. */
const OWN = {
  defineJob: fileURLToPath(new URL("../../keeper/code/define-job.ts", import.meta.url)),
  evm: fileURLToPath(new URL("../../keeper/code/bundled/evm-client.ts", import.meta.url)),
  algorand: fileURLToPath(new URL("../../keeper/code/bundled/algod-client.ts", import.meta.url)),
  gelato: fileURLToPath(new URL("../../keeper/code/bundled/gelato-sdk.ts", import.meta.url)),
  xhr: fileURLToPath(new URL("../../keeper/code/bundled/xhr.ts", import.meta.url)),
};

const SETTINGS: BuildOptions = {
  bundle: true,
  format: "esm",
  platform: "browser",
  target: "es2024",
  // A program is the body of a function, where `import.meta` is a syntax error.
  supported: { "import-meta": false },
  // In a Worker this holds every secret, and a job is to see only those that it declares.
  define: { "process.env": "{}" },
  alias: { "edgekeeper/jobs": OWN.defineJob, "@gelatonetwork/web3-functions-sdk": OWN.gelato },
  // Code may import viem or algosdk without installing them. A copy of the project's own comes first.
  nodePaths: createRequire(import.meta.url).resolve.paths("viem") ?? [],
  plugins: [nodeBuiltins],
  // Names are kept, because errors quote them.
  minifyWhitespace: true,
  legalComments: "none",
  sourcemap: "external",
  sourcesContent: false,
  outfile: "program.js",
  logLevel: "silent",
};

interface Plan {
  files: NamedFile[];
  /** The source of the entry module, which calls `provide` with the program's `ProgramExports`. */
  entry: string;
  options: BuildOptions;
}

/** The `run` files make one program, and so share their dependencies. Each Web3 Function makes one of its own. */
export async function compileCode(
  named: NamedFile[],
  givenFolder: string,
  onRead: (path: string) => void,
): Promise<ProgramSource[]> {
  const folder = realpathSync(givenFolder);
  const jobs = named.filter(({ key }) => key === "run");
  const functions = Map.groupBy(
    named.filter(({ key }) => key === "web3_function"),
    ({ path }) => path,
  );
  const plans = [
    ...(jobs.length > 0 ? [jobsPlan(jobs, folder)] : []),
    ...[...functions].map(([path, files]) => functionPlan(path, files, folder)),
  ];
  const results = await Promise.all(plans.map((plan) => compile(plan, folder, onRead)));
  const problems = results.flatMap((result) => (Array.isArray(result) ? result : []));
  if (problems.length > 0) throw new ConfigError(problems);
  return results as ProgramSource[];
}

function jobsPlan(files: NamedFile[], folder: string): Plan {
  const jobs = pathsOf(files).map((path) => `${quote(path)}: () => import(${quote(resolve(folder, path))})`);
  const clients = (["evm", "algorand"] as const)
    // A chain that comes from a variable could be either.
    .filter((chain) => files.some((file) => file.chain === chain || file.chain.includes("${")))
    .map((chain) => `${chain}: (network) => require(${quote(OWN[chain])}).openClient(network)`);
  const entry = `provide({ jobs: { ${jobs.join()} }, clients: { ${clients.join()} } });`;
  return { files, entry, options: { conditions: ["workerd", "worker", "module"] } };
}

function functionPlan(path: string, files: NamedFile[], folder: string): Plan {
  const file = resolve(folder, path);
  const entry = `import { asJob } from ${quote(OWN.gelato)};
    const load = (network) => import(${quote(file)}).then(() => asJob(network));
    provide({ jobs: { ${quote(path)}: load }, clients: {} });`;
  // Functions import the SDK's types without `type`, which this setting would take for imports of values.
  const compilerOptions = { verbatimModuleSyntax: false };
  const tsconfigRaw = JSON.stringify({ extends: nearestTsconfig(dirname(file)), compilerOptions });
  return { files, entry, options: { inject: [OWN.xhr], tsconfigRaw } };
}

async function compile(
  plan: Plan,
  folder: string,
  onRead?: (path: string) => void,
): Promise<ProgramSource | ConfigProblem[]> {
  try {
    const { outputFiles, metafile } = await build({
      ...SETTINGS,
      ...plan.options,
      stdin: { contents: plan.entry, resolveDir: folder },
      absWorkingDir: folder,
      write: false,
      metafile: true,
    });
    const textOf = (ending: string) => outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? "";
    const isUsers = (path: string) =>
      !/^<|node_modules\//.test(path) && !Object.values(OWN).includes(resolve(folder, path));
    for (const path of Object.keys(metafile.inputs).filter(isUsers)) onRead?.(resolve(folder, path));
    return { paths: pathsOf(plan.files), code: textOf(".js"), origins: originsOf(textOf(".map"), isUsers) };
  } catch (error) {
    if (!(error instanceof Error && "errors" in error)) throw error;
    return problemsOf(plan, (error as BuildFailure).errors, folder);
  }
}

/** esbuild does not say which job imported a faulty file, so a shared program's files are then compiled one by one. */
async function problemsOf({ files }: Plan, errors: Message[], folder: string): Promise<ConfigProblem[]> {
  const byPath = [...Map.groupBy(files, ({ path }) => path).values()];
  if (byPath.length === 1)
    return errors.map((error) => ({ key: files[0]?.place ?? "", message: describe(error) }));
  const results = await Promise.all(byPath.map((group) => compile(jobsPlan(group, folder), folder)));
  return results.flatMap((result) => (Array.isArray(result) ? result : []));
}

function describe({ text, location }: Message): string {
  const hint = /^Could not resolve "[^./]/.test(text) ? ". Add the package with `npm install`" : "";
  const isInFile = location && location.file !== "<stdin>";
  return `${isInFile ? `${location.file}:${location.line}:${location.column + 1}: ` : ""}${text}${hint}`;
}

function nearestTsconfig(folder: string): string | undefined {
  const path = join(folder, "tsconfig.json");
  if (existsSync(path)) return path;
  return dirname(folder) === folder ? undefined : nearestTsconfig(dirname(folder));
}

function pathsOf(files: NamedFile[]): string[] {
  return [...new Set(files.map(({ path }) => path))];
}

function quote(text: string): string {
  return JSON.stringify(text);
}
