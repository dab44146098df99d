import type { Command } from "commander";
import { examples, withNetwork } from "../support/options.ts";

export function register(program: Command): void {
  withNetwork(program.command("doctor"))
    .description("check all that a deploy needs, and give the fix for each finding; it signs nothing")
    .option("--self-hosted", "the keeper runs by `edgekeeper run`, so Cloudflare's limits do not apply")
    .addHelpText(
      "after",
      examples("doctor", "doctor --self-hosted --env-file .env", "doctor --network base --json"),
    )
    .addHelpText("after", "\nIt exits 1 if a check fails. A warning does not change the exit code.")
    .action(async (options) => {
      const { doctor } = await import("../doctor/doctor.ts");
      process.exitCode = await doctor(options);
    });
}
