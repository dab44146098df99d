import { existsSync } from "node:fs";
import { parseEnvFile } from "../../keeper/config/env-file.ts";
import { readTextFile } from "./files.ts";
import type { ConfigOptions } from "./options.ts";

/** The file that wrangler would use in this folder. */
export const LOCAL_SECRETS = ".dev.vars";

/** The env file's variables, overridden by the environment's. A variable that is blank in the environment keeps the file's value. */
export function readVariables({ envFile }: ConfigOptions): Record<string, string> {
  const path = envFile ?? (existsSync(LOCAL_SECRETS) ? LOCAL_SECRETS : undefined);
  const variables = path === undefined ? {} : readEnvFile(path);
  for (const [name, value = ""] of Object.entries(process.env)) {
    variables[name] = value || (variables[name] ?? "");
  }
  return variables;
}

export function readEnvFile(path: string): Record<string, string> {
  return parseEnvFile(readTextFile(path));
}
