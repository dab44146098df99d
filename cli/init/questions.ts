import { confirm, input, select } from "@inquirer/prompts";
import type { z } from "zod";
import { appId } from "../../keeper/config/algorand/keys.ts";
import { parseFunction } from "../../keeper/config/evm/abi.ts";
import { evmAddress } from "../../keeper/config/evm/keys.ts";
import { integer, textField, url } from "../../keeper/config/fields.ts";
import { cronSchedule } from "../../keeper/core/schedule.ts";
import { ALGORAND_NODES, ARCRON_TESTNET_REGISTRY, type Choices, impliedChain } from "./choices.ts";

/** Asks for what the flags have not said. */
export async function ask(given: Choices): Promise<Choices> {
  if (given.fromEnv) return given;
  const chain =
    impliedChain(given) ??
    (await select<"algorand" | "evm">({
      message: "Which chain?",
      choices: [
        { value: "algorand", name: "Algorand" },
        { value: "evm", name: "Ethereum, or another EVM chain" },
      ],
    }));
  const network = await (chain === "algorand" ? askAlgorand(given) : askEvm(given));
  const generateKey =
    given.generateKey ??
    (!given.watchOnly && (await confirm({ message: "Make a new key for the keeper? It goes in .dev.vars" })));
  return { ...given, ...network, chain, generateKey };
}

async function askAlgorand(given: Choices): Promise<Choices> {
  const genesis =
    given.genesis ?? (await select({ message: "Which network?", choices: [...ALGORAND_NODES.keys()] }));
  const rpc = given.rpc ?? (await text("A node's URL", url, ALGORAND_NODES.get(genesis)));
  if (given.registry || given.to || given.template) return { genesis, rpc };
  const registry = await input({
    message: "The application id of the registry to serve, if any",
    default: genesis === "testnet" ? ARCRON_TESTNET_REGISTRY : undefined,
    validate: (answer) => answer === "" || verdict(appId, answer),
  });
  return { genesis, rpc, registry };
}

async function askEvm(given: Choices): Promise<Choices> {
  const chainId = given.chainId ?? (await text("Its chain id", integer(1, Number.MAX_SAFE_INTEGER)));
  const rpc = given.rpc ?? (await text("A node's URL", url));
  const hasWork = given.registry || given.upkeep || given.to || given.template;
  return { chainId, rpc, ...(hasWork ? {} : await askEvmWork()) };
}

async function askEvmWork(): Promise<Choices> {
  const work = await select({
    message: "What should it keep?",
    choices: [
      { value: "upkeep", name: "A Chainlink Automation contract" },
      { value: "call", name: "A function, on a schedule" },
      { value: "template", name: "A job in TypeScript, starting from a price pusher" },
      { value: "registry", name: "An automation registry" },
      { value: "nothing", name: "Nothing yet" },
    ],
  });
  if (work === "nothing") return {};
  const address = await text("The contract's address", evmAddress);
  if (work === "template") return { template: true, to: address };
  if (work !== "call") return { [work]: address };
  const withoutArguments = textField(parseFunction).refine(
    ({ inputs }) => inputs.length === 0,
    "pick one with no parameters: `args` can be added in keeper.toml",
  );
  const call = await text("The function, such as harvest()", withoutArguments);
  return {
    to: address,
    call,
    cron: await text("Its cron schedule, in UTC", textField(cronSchedule), "0 9 * * *"),
  };
}

function text(message: string, schema: z.ZodType, usual?: string): Promise<string> {
  return input({ message, default: usual, validate: (answer) => verdict(schema, answer) });
}

function verdict(schema: z.ZodType, answer: string): string | true {
  return schema.safeParse(answer).error?.issues[0]?.message ?? true;
}
