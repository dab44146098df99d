import { type Command, Option } from "commander";
import { examples, withJson } from "../support/options.ts";

const NETWORK_FLAGS = [
  "chain",
  "genesis",
  "chainId",
  "rpc",
  "registry",
  "upkeep",
  "to",
  "call",
  "cron",
  "every",
  "template",
];

export function register(program: Command): void {
  withJson(program.command("init"))
    .description("write a small project that deploys as it is; it overwrites nothing")
    .argument("[dir]", "where to write it", ".")
    .addOption(
      new Option("--from-env <file>", "convert the env file of Arcron's bot").conflicts(NETWORK_FLAGS),
    )
    .addOption(
      new Option("--chain <kind>", "default: evm with --chain-id, else algorand").choices([
        "algorand",
        "evm",
      ]),
    )
    .addOption(
      new Option("--genesis <name>", "Algorand: testnet (the default), mainnet, localnet or an id").conflicts(
        "chainId",
      ),
    )
    .option("--chain-id <n>", "EVM: the chain's id")
    .option("--rpc <url>", "a node; one with a token in its URL goes in .dev.vars")
    .option("--registry <id>", "the registry to serve (default on TestNet: Arcron's)")
    .option("--upkeep <address>", "a first job: a Chainlink Automation contract")
    .option("--to <target>", "a first job: the contract or application to call")
    .option("--call <signature>", "its function, which takes no arguments")
    .option("--cron <expression>", "its schedule")
    .option("--every <duration>", "or its period (default: 1m)")
    .addOption(
      new Option(
        "--template",
        "a first job in TypeScript, with its test: it pushes a price to --to",
      ).conflicts(["upkeep", "call"]),
    )
    .option("--generate-key", "make a key and an admin token in .dev.vars, and print neither")
    .addOption(new Option("--watch-only", "report and alert, but sign nothing").conflicts("generateKey"))
    .option("--github", "also write a GitHub Actions workflow that deploys on each push")
    .option("--package <spec>", "where the project gets edgekeeper (default: where this copy came from)")
    .option("-y, --yes", "ask nothing, even on a terminal")
    .addHelpText(
      "after",
      examples(
        "init my-keeper",
        "init my-keeper --from-env ../arcron/.env",
        "init my-keeper --chain-id 8453 --rpc https://mainnet.base.org --upkeep 0x… --generate-key",
        "init my-keeper --chain-id 8453 --rpc https://mainnet.base.org --template --to 0x…",
      ),
    )
    .action(async (dir, options) => {
      const { init } = await import("../init/init.ts");
      await init(dir, options);
    });
}
