// Runs forge on contracts/evm: `node scripts/forge.ts test -vvv`. Its tests deploy the committed
// bytecode, so run scripts/build-evm.ts first if a contract has changed.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { encodeAbiParameters, type Hex, parseGwei } from "viem";
import { registryAbi } from "../contracts/evm/artifacts/registry-abi.ts";
import * as bytecodes from "../contracts/evm/artifacts/registry-bytecode.ts";
import { settingsFor } from "../keeper/chains/evm/registry/defaults.ts";

const ROOT = join(import.meta.dirname, "..");
const CACHE = join(ROOT, ".cache", "forge");

/** Skips the package's launcher, which exits with 0 when tests fail. */
function forgeBinary(): string {
  const arch = process.arch === "x64" ? "amd64" : process.arch;
  return createRequire(import.meta.url).resolve(`@foundry-rs/forge-${process.platform}-${arch}/bin/forge`);
}

/** forge needs solc as an executable, and would otherwise download one. */
function solcProgram(): string {
  const path = join(CACHE, "solc");
  mkdirSync(CACHE, { recursive: true });
  writeFileSync(path, '#!/bin/sh\nexec "$SOLC_NODE" "$SOLC_SCRIPT" "$@"\n', { mode: 0o755 });
  return path;
}

/** What `registry deploy` would choose where gas costs 1 gwei, as the constructor's last three arguments. */
function shippedSettings(): Hex {
  const { config, limits, terms } = settingsFor({
    gasPrice: parseGwei("1"),
    tip: parseGwei("0.1"),
    dataFee: 0n,
  });
  const [, , , , ...parameters] = registryAbi[0].inputs;
  return encodeAbiParameters(parameters, [config, limits, terms]);
}

const { status } = spawnSync(forgeBinary(), process.argv.slice(2), {
  cwd: join(ROOT, "contracts", "evm"),
  stdio: "inherit",
  env: {
    ...process.env,
    ...bytecodes,
    shippedSettings: shippedSettings(),
    FOUNDRY_SOLC: solcProgram(),
    SOLC_NODE: process.execPath,
    SOLC_SCRIPT: join(import.meta.dirname, "solc.ts"),
  },
});
process.exitCode = status ?? 1;
