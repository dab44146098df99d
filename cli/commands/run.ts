import { type Command, Option } from "commander";
import { DEFAULT_HOST, DEFAULT_PORT } from "../support/address.ts";
import { withArcronFlags } from "../support/arcron-flags.ts";
import { examples, wholeNumber, withConfig } from "../support/options.ts";

export function register(program: Command): void {
  const command = withConfig(program.command("run"))
    .description("run the keeper here, in local workerd, with no Cloudflare account")
    .option(
      "--port <n>",
      `for the dashboard and routes; 0 takes a free one (default: ${DEFAULT_PORT})`,
      wholeNumber(0, 65_535),
    )
    .option("--host <address>", "the address to listen on", DEFAULT_HOST)
    .option("--state <dir>", "where state is kept (default: $XDG_STATE_HOME/edgekeeper, else ./.edgekeeper)")
    .option("--no-state", "keep nothing after this run")
    .option("--no-reload", "do not load the config and job files again when they change")
    .option("--once", "scan, send what is due, settle it, log a heartbeat and exit")
    .addOption(
      new Option(
        "--log-format <format>",
        "default: ARCRON_LOG_FORMAT, else json unless on a terminal",
      ).choices(["text", "json"]),
    )
    .option("--json", "the same as --log-format json")
    .option("--clear-backoff", "forget every task's failures first")
    .option("--retry-now <id>", "forget one task's failures first")
    .option("--network <name>", "with Arcron's variables: testnet, mainnet or localnet (ARCRON_NETWORK)");
  withArcronFlags(command)
    .addHelpText(
      "after",
      examples(
        "run",
        "run --env-file .env --once",
        "run --config keeper.toml --port 9000 --state /var/lib/edgekeeper",
      ),
    )
    .addHelpText("after", "\nSIGTERM or Ctrl-C lets the running pass finish. A second signal exits at once.")
    .action(async (options) => {
      const { run } = await import("../run/run.ts");
      process.exitCode = await run(options);
    });
}
