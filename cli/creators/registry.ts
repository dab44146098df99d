// The two `registry` commands that serve both chains.
import { BadInput } from "../../keeper/core/bad-input.ts";
import { chooseNetwork, readConfig } from "../support/config.ts";
import type { DeployOptions } from "./evm/deploy.ts";
import type { RegistryOptions } from "./options.ts";

export async function deploy(given: DeployOptions): Promise<void> {
  // A deploy risks only network fees, so a script needs no --yes.
  const options = { ...given, yes: given.yes || !process.stdin.isTTY };
  if (chainOf(options) === "evm") return (await import("./evm/deploy.ts")).deploy(options);
  if (options.token !== undefined || options.params !== undefined) {
    throw new BadInput(
      "an Algorand registry has no fee token and no settings. Leave out --token and --params",
    );
  }
  return (await import("./algorand/registry.ts")).deploy(options);
}

export async function show(options: RegistryOptions): Promise<void> {
  const commands =
    chainOf(options) === "evm" ? import("./evm/show-registry.ts") : import("./algorand/registry.ts");
  return (await commands).show(options);
}

function chainOf(options: RegistryOptions) {
  return chooseNetwork(readConfig(options).config, options.network).chain;
}
