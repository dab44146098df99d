import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { BadInput } from "../../keeper/core/bad-input.ts";
import type { ConfigOptions, JsonOptions } from "../support/options.ts";
import { printResult, printWarning } from "../support/output.ts";
import { bundleProject } from "./bundle.ts";
import { localConfigPath, readSource } from "./source.ts";
import { BUNDLE_PATH, wiringWarnings } from "./wiring.ts";

export async function build(options: ConfigOptions & JsonOptions): Promise<void> {
  const configPath = options.config ?? localConfigPath();
  if (!configPath) throw new BadInput("there is no keeper.toml here. Pass --config FILE");
  const source = readSource(configPath);
  const bundle = await bundleProject(source);
  const path = join(source.folder, BUNDLE_PATH);
  const text = JSON.stringify(bundle);
  mkdirSync(dirname(path), { recursive: true });
  // `wrangler dev` would take a rewrite for a change, and build again.
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);

  for (const warning of wiringWarnings(source)) printWarning(warning);
  const files = Object.keys(bundle.files).length;
  const bytes = Buffer.byteLength(text);
  printResult(
    options,
    { path, files, bytes },
    () => `Wrote ${path}. Files named: ${files}. Bytes: ${bytes}.`,
  );
}
