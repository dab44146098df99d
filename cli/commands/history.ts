import { type Command, Option } from "commander";
import { parseDuration } from "../../keeper/core/duration.ts";
import { withRemote } from "../remote/options.ts";
import { parseInstant } from "../support/instant.ts";
import { examples, parsedBy } from "../support/options.ts";

export function register(program: Command): void {
  withRemote(program.command("history"))
    .description("list what a running keeper has done, and what it cost")
    .option("--since <time>", "a date, a time in UTC, or how long ago, such as 24h", parsedBy(readSince))
    .option("--task <id>", "only this registry task or job")
    .option("--daily", "each job's totals for each UTC day, which are kept for two years")
    .addOption(new Option("--csv", "print CSV, with amounts in base units").conflicts("json"))
    .addHelpText(
      "after",
      examples(
        "history --task harvest",
        "history --since 24h --csv > runs.csv",
        "history --daily --since 2027-01-01",
      ),
    )
    .action(async (options) => {
      const { history } = await import("../remote/history.ts");
      await history(options);
    });
}

function readSince(text: string): number {
  return /^\s*\d{4}-/.test(text) ? parseInstant(text) : Date.now() - parseDuration(text);
}
