// What `edgekeeper` is to Node, which cannot load the Worker: enough for a command to read a keeper.config.ts.
import type { Config } from "./config-types.ts";

export type { Config };

/** Gives a config its types, and does nothing else. The keys are those of keeper.toml. */
export function defineConfig(config: Config): Config {
  return config;
}
