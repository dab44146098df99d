import type { Command } from "commander";
import { examples, withNetwork } from "../support/options.ts";

export function register(program: Command): void {
  withNetwork(program.command("simulate"))
    .description("show what a job would send now, and its cost; it signs nothing")
    .argument("<job>", "a job of the config")
    .option("--body <json>", "for a webhook job, the body to try")
    .option("--event <json>", "for an event job, the event's values, by name or in a list")
    .option("--tx <hash>", "for an EVM event job, a transaction to take the log from")
    .addHelpText(
      "after",
      examples(
        "simulate harvest",
        `simulate refund --body '{"amount":5}'`,
        `simulate fulfil --event '{"id":7}'`,
      ),
    )
    .addHelpText("after", "\nIt exits 1 if the job would fail. A job with nothing to send exits 0.")
    .action(async (job, options) => {
      const { simulate } = await import("../simulate/simulate.ts");
      process.exitCode = await simulate(job, options);
    });
}
