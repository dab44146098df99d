import { stringify } from "smol-toml";
import { arcronKeyVariable, arcronTables, usesArcronVariables } from "../../keeper/config/arcron.ts";
import { type Document, integerIfDigits, namesInDocument, present } from "../../keeper/config/document.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { readVariable, referenceTo } from "../../keeper/config/variables.ts";
import { BadInput } from "../../keeper/core/bad-input.ts";
import { printWarning } from "../support/output.ts";
import { readEnvFile } from "../support/variables.ts";
import { ALGORAND_NODES, ARCRON_TESTNET_REGISTRY, type Choices, impliedChain } from "./choices.ts";
import { priceJobToml } from "./price-pusher.ts";

/** A new project's one network, and the secrets that are known so far. */
export interface Draft {
  name: string;
  chain: "algorand" | "evm";
  network: Document;
  alerts?: unknown;
  /** The table of `--template`'s job, as TOML. */
  priceJob?: string;
  secrets: Record<string, string>;
}

export const KEY_VARIABLES = { algorand: "KEEPER_MNEMONIC", evm: "EVM_PRIVATE_KEY" };

/** AlgoKit's LocalNet token, which is public. */
const LOCALNET_TOKEN = "a".repeat(64);
const EVM_NAMES = new Map([
  ["1", "ethereum"],
  ["10", "optimism"],
  ["8453", "base"],
  ["42161", "arbitrum"],
  ["11155111", "sepolia"],
]);

export function draftFrom(choices: Choices): Draft {
  if (choices.fromEnv) return fromArcron(choices.fromEnv);
  const draft = impliedChain(choices) === "evm" ? forEvm(choices) : forAlgorand(choices);
  if (!choices.template) return draft;
  const { cron, every = "1m", to } = choices;
  const schedule = stringify(cron ? { cron } : { every }).trim();
  return { ...draft, priceJob: priceJobToml(draft.name, draft.chain, schedule, to) };
}

function forAlgorand(choices: Choices): Draft {
  const { genesis = "testnet", rpc = ALGORAND_NODES.get(genesis), chainId } = choices;
  if (chainId) throw new BadInput("--chain-id is for EVM chains. For Algorand, pass --genesis");
  if (!rpc) throw new BadInput(`no public node is known for ${genesis}. Pass --rpc URL`);
  const secrets = {};
  const url = hidingToken(rpc, "ALGOD_SERVER", secrets);
  const registry =
    choices.registry ??
    (genesis === "testnet" && !choices.to && !choices.template ? ARCRON_TESTNET_REGISTRY : "");
  const network = {
    chain: "algorand",
    genesis,
    rpc: [genesis === "localnet" ? { url, token: LOCALNET_TOKEN } : url],
    key: referenceTo(KEY_VARIABLES.algorand),
    registry: integerIfDigits(registry),
    jobs: firstJob(choices),
  };
  return {
    name: ALGORAND_NODES.has(genesis) ? genesis : "algorand",
    chain: "algorand",
    network: present(network),
    secrets,
  };
}

function forEvm(choices: Choices): Draft {
  const { chainId, rpc, registry } = choices;
  if (!chainId || !rpc) throw new BadInput("an EVM chain needs --chain-id N and --rpc URL");
  const secrets = {};
  const network = {
    chain: "evm",
    chain_id: integerIfDigits(chainId),
    rpc: [hidingToken(rpc, "RPC_URL", secrets)],
    key: referenceTo(KEY_VARIABLES.evm),
    registry,
    only_paid_cycles: registry ? true : undefined,
    daily_spend: "0.02 ETH",
    jobs: firstJob(choices),
  };
  return { name: EVM_NAMES.get(chainId) ?? "evm", chain: "evm", network: present(network), secrets };
}

function firstJob({ upkeep, to, call, cron, every, template }: Choices): Document | undefined {
  if (template || !(upkeep || to || call || cron || every)) return undefined;
  const name = call?.match(/([A-Za-z]\w{0,63})\s*\(/)?.[1] ?? "upkeep";
  return {
    [name]: present({ cron, every: cron ? every : (every ?? "1m"), upkeep, to: integerIfDigits(to), call }),
  };
}

function fromArcron(path: string): Draft {
  const variables = readEnvFile(path);
  if (!usesArcronVariables(variables))
    throw new BadInput(`${path} has no KEEPER_APP_ID. Add the registry's application id`);
  // The variables are loaded before they are converted, so that an error names the operator's own variable.
  loadConfig("", variables);
  if (arcronKeyVariable(variables) === "DEPLOYER_MNEMONIC") {
    printWarning("DEPLOYER_MNEMONIC is not copied, because a keeper should have a key of its own.");
  }
  const { name, network, alerts } = arcronTables(variables);
  const converted = { ...network, key: referenceTo(KEY_VARIABLES.algorand) };
  const secrets = Object.fromEntries(
    namesInDocument({ converted, alerts }).map((each) => [each, readVariable(variables, each) ?? ""]),
  );
  const [first, ...fallbacks] = network.rpc;
  const rpc = [{ ...first, url: hidingToken(String(first?.url), "ALGOD_SERVER", secrets) }, ...fallbacks];
  return { name, chain: "algorand", network: { ...converted, rpc }, alerts, secrets };
}

/** keeper.toml gets committed, and whatever follows a URL's host may be a token. */
function hidingToken(url: string, variable: string, secrets: Record<string, string>): string {
  if (/^https?:\/\/[^/?@]+\/?$/.test(url)) return url;
  secrets[variable] = url;
  return referenceTo(variable);
}
