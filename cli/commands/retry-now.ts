import type { Command } from "commander";
import { withRemote } from "../remote/options.ts";
import { examples } from "../support/options.ts";

export function register(program: Command): void {
  withRemote(program.command("retry-now"))
    .description("have a running keeper try one task now; needs its ADMIN_TOKEN")
    .argument("<id>", "a registry id, or a job's name")
    .option("--run <key>", "the run of an event, a webhook or an operator that failed or was missed")
    .addHelpText(
      "after",
      examples(
        "retry-now 7",
        "retry-now fill --run order-1042",
        "retry-now harvest --network base --url https://keeper.example.com",
      ),
    )
    .action(async (id, options) => {
      const { retryNow } = await import("../remote/commands.ts");
      process.exitCode = await retryNow(id, options);
    });
}
