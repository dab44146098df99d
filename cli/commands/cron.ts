import type { Command } from "commander";
import { examples, wholeNumber, withJson } from "../support/options.ts";

export function register(program: Command): void {
  withJson(program.command("cron"))
    .description("say a schedule in words, and list its next ticks")
    .argument("<expression>", "five fields in quotes, or a macro such as @daily")
    .option("--timezone <zone>", "the zone of the expression, such as Europe/Paris (default: UTC)")
    .option("--after <time>", "list ticks after this ISO 8601 time (default: now)")
    .option("--count <n>", "how many ticks to list", wholeNumber(1, 10_000), 5)
    .addHelpText(
      "after",
      examples(
        'cron "0 9 * * mon-fri"',
        'cron "0 17 L * *" --timezone America/New_York',
        "cron @monthly --after 2027-01-01T00:00:00Z --count 12 --json",
      ),
    )
    .allowExcessArguments()
    .action(async (expression, options, { args }: Command) => {
      if (args.length > 1)
        throw new Error(
          'put the expression in quotes, as in "0 9 * * 1-5": the shell takes a bare * for file names',
        );
      const { printTicks } = await import("../cron/ticks.ts");
      printTicks(expression, options);
    });
}
