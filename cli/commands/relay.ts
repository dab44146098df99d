import type { Command } from "commander";
import { subcommand, withConsent } from "../creators/options.ts";
import { examples } from "../support/options.ts";

const commands = () => import("../creators/algorand/relay.ts");

export function register(program: Command): void {
  const relay = program
    .command("relay")
    .description("deploy and empty the app that lands Arcron upkeeps in their due round")
    .addHelpText("after", examples("relay deploy", "relay withdraw"))
    .addHelpText("after", "\nSigns with the network's own key, since that key owns the relay.");
  const onRelay = (usage: string, description: string, ...samples: string[]) =>
    withConsent(
      subcommand(relay, usage, description, samples).option(
        "--relay <id>",
        "another relay than the config's",
      ),
    );

  withConsent(subcommand(relay, "deploy", "deploy a relay for the keeper's account", ["", "--json"])).action(
    async (options) => (await commands()).deploy(options),
  );
  onRelay("opt-in <asset>", "let the relay receive bonuses in an asset", "10458941").action(
    async (asset, options) => (await commands()).optIn(asset, options),
  );
  onRelay(
    "withdraw",
    "move the relay's bonuses and spare ALGO to the keeper's account",
    "",
    "--close --relay 1234",
  )
    .option("--close", "also delete the relay, and take back its deposits")
    .action(async (options) => (await commands()).withdraw(options));
}
