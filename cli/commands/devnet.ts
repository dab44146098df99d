import type { Command } from "commander";
import { examples, withNetwork } from "../support/options.ts";

export function register(program: Command): void {
  withNetwork(program.command("devnet"))
    .description(
      "start a practice chain at the config's loopback address, with a counter and a funded keeper",
    )
    .option(
      "--real-algod",
      "use the LocalNet that ALGOD_SERVER, ALGOD_PORT, ALGOD_TOKEN and DEPLOYER_MNEMONIC name",
    )
    .addHelpText("after", examples("devnet", "devnet --network localnet --real-algod"))
    .action(async (options) => {
      const { devnet } = await import("../devnet/devnet.ts");
      await devnet(options);
    });
}
