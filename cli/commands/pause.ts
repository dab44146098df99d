import type { Command } from "commander";
import { withRemote } from "../remote/options.ts";
import { examples } from "../support/options.ts";

const ORDERS = [
  ["pause", "have a running keeper stop sending; needs its ADMIN_TOKEN"],
  ["resume", "end a pause; needs the keeper's ADMIN_TOKEN"],
] as const;

export function register(program: Command): void {
  for (const [order, description] of ORDERS) {
    withRemote(program.command(order))
      .description(description)
      .argument("[id]", "a registry id, or a job's name (default: the whole of each network)")
      .addHelpText("after", examples(order, `${order} harvest --network base`))
      .action(async (id, options) => {
        const { pauseOrResume } = await import("../remote/commands.ts");
        await pauseOrResume(order, id, options);
      });
  }
}
