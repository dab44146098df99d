import { usesArcronVariables } from "../../keeper/config/arcron.ts";
import { loadConfig, TOML_VARIABLE, variablesUsed } from "../../keeper/config/load.ts";
import type { KeeperConfig, NetworkConfig } from "../../keeper/config/types.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { folderProject } from "../project/folder.ts";
import { type ConfigSource, localConfigPath, readSource } from "../project/source.ts";
import { wiringWarnings } from "../project/wiring.ts";
import type { ConfigOptions } from "./options.ts";
import { hideSecrets } from "./output.ts";
import { readVariables } from "./variables.ts";

export interface LoadedConfig {
  config: KeeperConfig;
  /** All that a Worker needs to load the same config, its text included, and no other variable. */
  bindings: Record<string, string>;
  /** Its text is empty when Arcron's variables define the network. */
  source: ConfigSource;
}

/** The first of `--config`, Arcron's variables and ./keeper.toml. It is not checked. */
export function readConfigSource(options: ConfigOptions, given = readVariables(options)) {
  const variables = { ...given };
  const path = options.config ?? defaultPath(variables);
  const source =
    path === undefined ? { toml: variables[TOML_VARIABLE] ?? "", folder: "." } : readSource(path);
  if (path !== undefined) variables[TOML_VARIABLE] = source.toml;
  return { source, variables };
}

/** Prints nothing, not even the config's warnings. */
export function readConfig(options: ConfigOptions, given = readVariables(options)): LoadedConfig {
  const { source, variables } = readConfigSource(options, given);
  const config = loadConfig("", variables, folderProject(source.folder));
  config.warnings.push(...wiringWarnings(source));
  hideSecrets(config.secrets);
  const used = variablesUsed("", variables);
  return {
    config,
    source,
    bindings: Object.fromEntries(Object.entries(variables).filter(([name]) => used.includes(name))),
  };
}

/** The named network, or all of them, with one entry for each signer. */
export function chooseNetworks({ networks }: KeeperConfig, name: string | undefined): NetworkConfig[] {
  const chosen = networks.filter((network) => name === undefined || network.name === name);
  if (chosen.length > 0) return chosen;
  throw new BadInput(`the config has no network named ${name}. It has: ${namesOf(networks)}`);
}

/** The named network, or the only one: on `chain`, if the command works on one kind. */
export function chooseNetwork<Chain extends NetworkConfig["chain"]>(
  config: KeeperConfig,
  name: string | undefined,
  chain?: Chain,
): Extract<NetworkConfig, { chain: Chain }> {
  const fits = (network: NetworkConfig): network is Extract<NetworkConfig, { chain: Chain }> =>
    !chain || network.chain === chain;
  const candidates = chooseNetworks(config, name).filter(fits);
  const [only] = candidates;
  if (!only)
    throw new BadInput(
      `this command needs a network with chain = "${chain}", and ${name ?? "the config"} has none`,
    );
  if (candidates.some(({ name }) => name !== only.name))
    throw new BadInput(`say which network, with --network: ${namesOf(candidates)}`);
  return only;
}

function defaultPath(variables: Record<string, string>): string | undefined {
  if (variables[TOML_VARIABLE] || usesArcronVariables(variables)) return undefined;
  const path = localConfigPath();
  if (path) return path;
  throw new BadInput(
    "there is no keeper.toml here. Pass --config FILE, pass Arcron's variables with --env-file FILE, or run `edgekeeper init`",
  );
}

function namesOf(networks: NetworkConfig[]): string {
  return [...new Set(networks.map(({ name }) => name))].join(", ");
}
