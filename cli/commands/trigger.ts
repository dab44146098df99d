import type { Command } from "commander";
import { withRemote } from "../remote/options.ts";
import { examples } from "../support/options.ts";

export function register(program: Command): void {
  withRemote(program.command("trigger"))
    .description("have a running keeper start a run of a manual job; needs its ADMIN_TOKEN")
    .argument("<job>", 'a job with on = "manual" or manual = true')
    .option("--key <key>", "a name for the run, so that repeating the command adds no second run")
    .addHelpText("after", examples("trigger payout", "trigger payout --key 2027-01 --network base"))
    .action(async (job, options) => {
      const { trigger } = await import("../remote/commands.ts");
      await trigger(job, options);
    });
}
