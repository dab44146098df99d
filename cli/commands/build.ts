import type { Command } from "commander";
import { examples, withJson } from "../support/options.ts";

export function register(program: Command): void {
  withJson(program.command("build"))
    .description("bundle the code and ABIs that the config names; wrangler runs this before it deploys")
    .option("--config <file>", "the config (default: ./keeper.toml)")
    .addHelpText("after", examples("build"))
    .action(async (options) => {
      const { build } = await import("../project/build.ts");
      await build(options);
    });
}
