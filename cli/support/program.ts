import { Command, CommanderError } from "commander";
import { Refusal } from "../../clients/problem.ts";
import manifest from "../../package.json" with { type: "json" };
import { withAdvice } from "../creators/advice.ts";
import { EXIT_CANNOT_RUN } from "./exit.ts";
import { examples } from "./options.ts";
import { printError } from "./output.ts";

/** Ends with an exit code, and never with a stack trace unless `EDGEKEEPER_DEBUG` asks for one. */
export async function runProgram(commands: ((program: Command) => void)[]): Promise<void> {
  // Subcommands inherit these settings when they are made, so the settings come first.
  const program = new Command("edgekeeper")
    .description("Calls smart contracts when they are due, on Algorand and any EVM chain.")
    .version(manifest.version)
    .exitOverride()
    .showHelpAfterError("Add --help for usage and examples.")
    .addHelpText("after", examples("demo", "init my-keeper", "doctor", "run --env-file .env"))
    .addHelpText("after", '\nExit codes: 0; 1 for "ran, and the answer is bad"; 2 for "cannot run".');
  for (const register of commands) register(program);
  process.stdout.on("error", leaveIfNobodyReads);

  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT_CANNOT_RUN;
  printError(inWords(error));
  return EXIT_CANNOT_RUN;
}

function inWords(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  if (process.env.EDGEKEEPER_DEBUG && error.stack) return error.stack;
  if (error instanceof Refusal) return withAdvice(error);
  if (error.name === "ExitPromptError") return "cancelled";
  // viem's full message runs to a page, and quotes the whole request.
  if ("shortMessage" in error) return String(("details" in error && error.details) || error.shortMessage);
  return error.message;
}

/** As when the output is piped to `head`. */
function leaveIfNobodyReads(error: NodeJS.ErrnoException): void {
  if (error.code !== "EPIPE") throw error;
  process.exit();
}
