import type { Command } from "commander";
import { withRemote } from "../remote/options.ts";
import { examples } from "../support/options.ts";

export function register(program: Command): void {
  withRemote(program.command("status"))
    .description("show a running keeper's health, balances and jobs")
    .addHelpText("after", examples("status", "status --url https://keeper.example.com --json"))
    .action(async (options) => {
      const { status } = await import("../remote/status.ts");
      process.exitCode = await status(options);
    });
}
