import { TOML_VARIABLE } from "../../keeper/config/load.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { arcronVariables } from "./arcron-flags.ts";
import { type LoadedConfig, readConfig } from "./config.ts";
import type { NetworkOptions } from "./options.ts";
import { readVariables } from "./variables.ts";

/** `readConfig`, with Arcron's flags over its variables. There, `--network` is one of them. */
export function readConfigWithFlags(
  options: NetworkOptions,
  variables = readVariables(options),
): LoadedConfig {
  const flagged = arcronVariables(options);
  const network = options.network && { ARCRON_NETWORK: options.network };
  const loaded = readConfig(options, { ...variables, ...flagged, ...network });
  if (Object.keys(flagged).length > 0 && loaded.bindings[TOML_VARIABLE]) {
    throw new BadInput(
      "Arcron's flags do not change a keeper.toml. Edit the file, or pass --app-id and no --config",
    );
  }
  return loaded;
}
