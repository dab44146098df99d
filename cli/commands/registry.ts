import type { Command } from "commander";
import { reading, SIGNS_WITH, signing, subcommand, withConsent } from "../creators/options.ts";
import { examples } from "../support/options.ts";

const either = () => import("../creators/registry.ts");
const algorand = () => import("../creators/algorand/registry.ts");
const evm = () => import("../creators/evm/owner.ts");

export function register(program: Command): void {
  const registry = program
    .command("registry")
    .description("deploy, inspect and govern a registry, on either chain")
    .addHelpText("after", examples("registry deploy --network local --json", "registry show"))
    .addHelpText("after", SIGNS_WITH);

  const samples = ["--network local --json", "--network base --token 0x4200… --params params.json"];
  withConsent(subcommand(registry, "deploy", "deploy a registry, and fund what it needs", samples))
    .option("--token <address>", "EVM: the ERC-20 for fees (default: a new wrapped coin)")
    .option("--params <file>", "EVM: JSON with any fields of Config, ChainLimits and KeeperTerms")
    .action(async (options) => (await either()).deploy(options));
  reading(registry, "show", "show a registry's settings, load and solvency", "", "--json").action(
    async (options) => (await either()).show(options),
  );
  addAlgorandOperations(registry.commandsGroup("On Algorand:"));
  signing(
    registry.commandsGroup("On an EVM chain:"),
    "turn",
    "end a cycle whose time is up, as a keeper would",
    "",
  ).action(async (options) => (await import("../creators/evm/cycle.ts")).turn(options));
  addEvmOperations(registry.commandsGroup("On an EVM chain, for the owner:"));
}

function addAlgorandOperations(registry: Command): void {
  signing(registry, "fund", "pay what the account lacks to honour every escrow", "").action(async (options) =>
    (await algorand()).fund(options),
  );
  signing(registry, "update", "replace the program with this release's", "--dry-run").action(
    async (options) => (await algorand()).update(options),
  );
  signing(registry, "freeze", "give up updating, for good", "").action(async (options) =>
    (await algorand()).freeze(options),
  );
}

function addEvmOperations(registry: Command): void {
  signing(registry, "configure", "change settings", "--params params.json")
    .requiredOption(
      "--params <file>",
      "JSON with any fields of Config, ChainLimits, KeeperTerms and DataLengthCaps",
    )
    .action(async (options) => (await evm()).configure(options));
  for (const [name, on, description] of [
    ["enable", true, "switch automation on"],
    ["disable", false, "switch automation off, which ends and refunds every task"],
  ] as const) {
    signing(registry, name, description, "", "--registration")
      .option("--registration", "switch only the registration of new tasks")
      .action(async (options) => (await evm()).toggle(on, options));
  }
  for (const [name, granted, description] of [
    ["authorize", true, "let an account register system tasks"],
    ["revoke", false, "stop an account registering system tasks"],
  ] as const) {
    signing(registry, `${name} <address>`, description, "0x…").action(async (address, options) =>
      (await evm()).authorize(granted, address, options),
    );
  }
  signing(registry, "withdraw-fees [amount]", "take earned fees (default: all)", "", '"0.1 WCOIN" --to 0x…')
    .option("--to <address>", "who gets them (default: the owner)")
    .action(async (amount, options) => (await evm()).withdrawFees(amount, options));
  signing(registry, "transfer <address>", "offer the ownership to another account", "0x…").action(
    async (address, options) => (await evm()).transfer(address, options),
  );
  signing(registry, "accept", "accept the ownership", "").action(async (options) =>
    (await evm()).accept(options),
  );
}
