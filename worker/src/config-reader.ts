import { ConfigError } from "../../keeper/config/error.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import type { Project } from "../../keeper/config/project.ts";
import type { KeeperConfig, Variables } from "../../keeper/config/types.ts";

/** The config that these variables give, or what is wrong with it. */
export type ConfigReader = (variables: Variables) => KeeperConfig | ConfigError;

/** Loads the config anew only when a variable changes: an isolate can outlive a change of secrets. */
export function configReader(toml: string, project: Project): ConfigReader {
  let last: { variables: string; loaded: KeeperConfig | ConfigError } | undefined;
  return (bindings) => {
    const variables = JSON.stringify(
      Object.entries(bindings).filter(([, value]) => typeof value !== "object"),
    );
    if (last?.variables !== variables) last = { variables, loaded: load(toml, bindings, project) };
    return last.loaded;
  };
}

function load(toml: string, variables: Variables, project: Project): KeeperConfig | ConfigError {
  try {
    return loadConfig(toml, variables, project);
  } catch (error) {
    if (error instanceof ConfigError) return error;
    throw error;
  }
}
