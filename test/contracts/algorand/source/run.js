// Runs the Algorand contracts' source under Algorand's own testing library. The library's transformer needs a
// TypeScript 5 program, so this compiles the specs and the contracts that they import, and then runs the result.
// The library records inner transactions without running them, and meters neither opcodes nor balances.
import { execFileSync, spawnSync } from "node:child_process";
import { globSync, rmSync } from "node:fs";
import { join } from "node:path";

const HERE = import.meta.dirname;
const OUT = join(HERE, ".cache");
const LIBRARY = "@algorandfoundation/algorand-typescript";

if (spawnSync("npm", ["ls", "--prefix", HERE], { stdio: "ignore" }).status !== 0)
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-audit"], { cwd: HERE, stdio: "inherit" });
const { default: ts } = await import("typescript");
const { puyaTsTransformer } = await import(`${LIBRARY}-testing/vitest-transformer`);

const program = ts.createProgram(globSync(join(HERE, "*.algo.spec.ts")), {
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.ESNext,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  strict: true,
  types: [],
  rootDir: join(HERE, "../../../.."),
  outDir: OUT,
  rewriteRelativeImportExtensions: true,
  // The contracts live elsewhere, and must get the version of the language that the testing library was made for.
  paths: { [LIBRARY]: [join(HERE, "node_modules", LIBRARY, "index.d.ts")] },
});
rmSync(OUT, { recursive: true, force: true });
program.emit(undefined, undefined, undefined, false, { before: [puyaTsTransformer.factory(program)] });

const specs = globSync(join(OUT, "**/*.spec.js"));
if (specs.length === 0) throw new Error("no spec was compiled");
for (const spec of specs) await import(spec);
