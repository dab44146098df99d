import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { stringify } from "smol-toml";
import { isTable } from "../../keeper/config/document.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { messageOf } from "../../keeper/core/errors.ts";
import { readTextFile } from "../support/files.ts";

/** A config as TOML, and the folder that its paths are relative to. */
export interface ConfigSource {
  toml: string;
  folder: string;
}

const DEFAULT_PATHS = ["keeper.toml", "keeper.config.ts"];

/** The config in the working directory, if it has one. */
export function localConfigPath(): string | undefined {
  return DEFAULT_PATHS.find((path) => existsSync(path));
}

/** Reads a TOML file, or a module whose default export is `defineConfig({ … })`. */
export function readSource(path: string): ConfigSource {
  const text = readTextFile(path);
  return { toml: /\.m?[jt]s$/.test(path) ? stringify(exportedConfig(path)) : text, folder: dirname(path) };
}

function exportedConfig(path: string): object {
  let exported: unknown;
  try {
    exported = createRequire(import.meta.url)(resolve(path)).default;
  } catch (error) {
    throw new BadInput(`cannot load ${path}: ${messageOf(error)}`);
  }
  if (isTable(exported)) return exported;
  throw new BadInput(`${path} exports no config. Write \`export default defineConfig({ … })\``);
}
