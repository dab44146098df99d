// Plants one violation of each rule in a small tree, and runs the real tools on it with the project's configs.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, inject, test } from "vitest";

const ROOT = join(import.meta.dirname, "../..");

function treeOf(files) {
  const folder = mkdtempSync(join(inject("scratchFolder"), "layout-"));
  for (const [path, text] of Object.entries({ ".gitignore": "node_modules", ...files })) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  for (const path of [
    ".dependency-cruiser.js",
    "package.json",
    "biome.json",
    "scripts/no-ambient-time.grit",
  ]) {
    cpSync(join(ROOT, path), join(folder, path));
  }
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return (tool, ...args) =>
    spawnSync(process.execPath, [join(ROOT, "node_modules/.bin", tool), ...args], {
      cwd: folder,
      encoding: "utf8",
    });
}

const IMPORTED =
  `cli/main.ts worker/src/app.ts test/support.ts keeper/stray.ts keeper/core/time.ts keeper/config/load.ts
  keeper/config/types.ts keeper/config/evm/types.ts keeper/chains/algorand/node.ts keeper/chains/evm/signer.ts`.split(
    /\s+/,
  );

/** A file, its text, and the rule that it breaks, if any. */
const IMPORTS = [
  ["cli/fine.ts", 'import "../keeper/core/time.ts"; import "node:fs";'],
  ["keeper/chains/evm/fine.ts", 'import type { A } from "../../config/evm/types.ts";'],
  ["keeper/code/fine.ts", 'import "../config/load.ts";'],
  ["keeper/core/fine.ts", 'import "temporal-polyfill"; import "node:buffer";'],
  ["examples/fine.ts", 'import "edgekeeper/jobs"; import "viem";'],
  ["keeper/core/type.ts", 'import type { A } from "../config/types.ts";', "imports-point-down"],
  ["keeper/chains/load.ts", 'import { a } from "../config/load.ts";', "imports-point-down"],
  ["durable-objects/a.ts", 'export * from "../worker/src/app.ts";', "imports-point-down"],
  ["devnet/a.ts", 'await import("../cli/main.ts");', "imports-point-down"],
  ["keeper/chains/value.ts", 'import { a } from "../config/types.ts";', "chains-take-only-config-types"],
  ["cli/stray.ts", 'import "../keeper/stray.ts";', "in-no-layer"],
  ["cli/one.ts", 'import type { A } from "./two.ts";', "no-cycles"],
  ["cli/two.ts", 'import type { A } from "./one.ts";'],
  ["cli/tested.ts", 'import "../test/support.ts";', "product-stands-alone"],
  ["examples/a.ts", 'import "../keeper/core/time.ts";', "examples-use-public-names"],
  ["keeper/store/a.ts", 'import { DurableObject } from "cloudflare:workers";', "keeper-knows-no-cloudflare"],
  ["keeper/store/b.ts", 'import "miniflare";', "keeper-knows-no-cloudflare"],
  ["keeper/core/files.ts", 'import "node:fs";', "core-is-pure"],
  ["keeper/core/chain.ts", 'import "viem";', "core-is-pure"],
  ["devnet/algod/a.ts", 'import "../../keeper/core/time.ts";', "stand-in-is-independent"],
  ["keeper/chains/evm/a.ts", 'import "../algorand/node.ts";', "chains-are-separate"],
  ["keeper/alerts/config.ts", 'import type { A } from "../config/types.ts";', "alerts-reach-no-key"],
  ["keeper/alerts/signs.ts", 'import "viem";', "alerts-reach-no-key"],
  ["keeper/alerts/indirect.ts", 'import "../chains/http.ts";', "alerts-reach-no-key"],
  ["keeper/chains/http.ts", 'import "./evm/signer.ts";'],
];

test("the import check refuses each planted import, and no other", () => {
  const run = treeOf(Object.fromEntries([...IMPORTED.map((path) => [path, "export {};"]), ...IMPORTS]));
  const folders = ["cli", "devnet", "durable-objects", "examples", "keeper"];
  const { violations } = JSON.parse(run("depcruise", ...folders, "--output-type", "json").stdout).summary;
  const planted = IMPORTS.flatMap(([path, , rule]) => (rule ? `${path}: ${rule}` : []));
  expect(violations.map(({ from, rule }) => `${from}: ${rule.name}`).sort()).toEqual(planted.sort());
  expect(run("depcruise", ...folders).status).not.toBe(0);
});

test.each([
  ["new Date(0)", 0],
  ["Date.now()", 1],
  ["new Date()", 1],
  ["Math.random()", 1],
  ['fetch("/")', 1],
  ["setTimeout(String)", 1],
])("the linter ends on %s in core/ with exit code %i", (expression, exitCode) => {
  const text = `export const value = ${expression};\n`;
  const run = treeOf({ "keeper/core/a.ts": text, "cli/a.ts": text });
  expect([run("biome", "lint", "keeper").status, run("biome", "lint", "cli").status]).toEqual([exitCode, 0]);
});
