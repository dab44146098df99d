// Compiles contracts/evm into its committed artifacts. With --check it writes nothing, and fails if
// they differ. An ABI and its bytecode are separate modules, so that the Worker bundles no bytecode.
import { existsSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { compileSolidity } from "./solc.ts";

const ARTIFACTS = join(import.meta.dirname, "..", "contracts", "evm", "artifacts");
const HEADER = "// Written by scripts/build-evm.ts. Do not edit.\n";

/** Each key is the name of an artifact. */
const ABIS = {
  registry: "interfaces/IAutomationRegistry",
  executor: "Executor",
  "demo-counter": "DemoCounter",
  "wrapped-coin": "WrappedCoin",
};
const BYTECODES = {
  registry: [
    "AutomationRegistry",
    "modules/CycleModule",
    "modules/RemovalModule",
    "modules/RegistrationModule",
    "modules/UpdateModule",
    "modules/KeeperViewModule",
    "modules/AdminModule",
    "modules/ViewModule",
  ],
  "demo-counter": ["DemoCounter"],
  "wrapped-coin": ["WrappedCoin"],
};

function build(): Map<string, string> {
  const sources = new Set([...Object.values(ABIS), ...Object.values(BYTECODES).flat()]);
  // Supra's updateConfigBuffer has more arguments than the older pipeline can decode.
  const compiled = compileSolidity(
    [...sources].map((source) => `contracts/evm/src/${source}.sol`),
    { viaIR: true },
  );
  const files = new Map<string, string>();
  const constructorAbi = compiled.AutomationRegistry?.abi.filter(({ type }) => type === "constructor") ?? [];
  for (const [name, source] of Object.entries(ABIS)) {
    const abi = [...(name === "registry" ? constructorAbi : []), ...(compiled[basename(source)]?.abi ?? [])];
    const items = abi.map((item) => `  ${JSON.stringify(item, withoutInternalTypes)},\n`).join("");
    files.set(`${name}-abi.ts`, `${HEADER}export const ${camelCase(name)}Abi = [\n${items}] as const;\n`);
  }
  for (const [name, contracts] of Object.entries(BYTECODES)) {
    const constants = contracts
      .map((source) => basename(source))
      .map(
        (contract) =>
          `export const ${camelCase(contract)}Bytecode: Hex =\n  "${compiled[contract]?.bytecode}";\n`,
      );
    files.set(`${name}-bytecode.ts`, `${HEADER}import type { Hex } from "viem";\n\n${constants.join("")}`);
  }
  return files;
}

function camelCase(name: string): string {
  return name
    .replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())
    .replace(/^./, (letter) => letter.toLowerCase());
}

function withoutInternalTypes(key: string, value: unknown): unknown {
  return key === "internalType" ? undefined : value;
}

function committed(name: string): string | undefined {
  const path = join(ARTIFACTS, name);
  return existsSync(path) ? readFileSync(path, "utf8").replaceAll("\r\n", "\n") : undefined;
}

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
const built = build();
const names = new Set([...built.keys(), ...globSync("*", { cwd: ARTIFACTS })]);
const stale = [...names].filter((name) => built.get(name) !== committed(name));
if (stale.length === 0) console.log("The EVM artifacts match their sources.");
else if (check) {
  console.error(`Out of date: ${stale.join(", ")}. Run node scripts/build-evm.ts and commit.`);
  process.exitCode = 1;
} else {
  for (const name of stale) {
    const content = built.get(name);
    if (content === undefined) rmSync(join(ARTIFACTS, name));
    else writeFileSync(join(ARTIFACTS, name), content);
  }
  console.log(`Wrote ${stale.join(", ")}.`);
}
