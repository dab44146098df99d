import { ALGO, formatAmount } from "../core/amount.ts";
import { NAMED_GENESES } from "./algorand/network.ts";
import { integerIfDigits, present } from "./document.ts";
import { ConfigError, type ConfigProblem } from "./error.ts";
import type { Variables } from "./types.ts";
import { readVariable, referenceTo } from "./variables.ts";

/** Where each variable of Arcron's bot goes in a network's table. */
const KEYS = {
  KEEPER_APP_ID: "registry",
  ALGOD_SERVER: "rpc[0].url",
  ALGOD_TOKEN: "rpc[0].token",
  ALGOD_SERVER_FALLBACK: "rpc[1].url",
  ALGOD_TOKEN_FALLBACK: "rpc[1].token",
  KEEPER_ADDRESS: "address",
  KEEPER_ALIGN_SECONDS: "align_seconds",
  KEEPER_MIN_BALANCE: "min_balance",
  KEEPER_MAX_OUTER_FEE: "max_fee",
  KEEPER_TARGET_REFUSAL_BACKOFF: "refusal_backoff_rounds",
  KEEPER_SWEEP_TO: "sweep.to",
  KEEPER_SWEEP_ABOVE: "sweep.above",
  KEEPER_SWEEP_EVERY: "sweep.every",
  KEEPER_SWEEP_RESERVE: "sweep.reserve",
  KEEPER_SWEEP_DRY_RUN: "sweep.dry_run",
  ARCRON_OURS: "ours",
} as const;
const OTHERS = [
  "ARCRON_NETWORK",
  "ARCRON_ALLOW_MAINNET",
  "ALGOD_PORT",
  "KEEPER_MNEMONIC",
  "DEPLOYER_MNEMONIC",
  "DISCORD_WEBHOOK_URL",
] as const;

export const ARCRON_VARIABLES: readonly string[] = [...Object.keys(KEYS), ...OTHERS];

type Read = (name: keyof typeof KEYS | (typeof OTHERS)[number]) => string | undefined;

export function usesArcronVariables(variables: Variables): boolean {
  return Boolean(readVariable(variables, "KEEPER_APP_ID"));
}

/** Arcron falls back on the deployer's key, which the keeper then accepts only on a frozen registry. */
export function arcronKeyVariable(variables: Variables) {
  const deployerOnly =
    !readVariable(variables, "KEEPER_MNEMONIC") && readVariable(variables, "DEPLOYER_MNEMONIC");
  return deployerOnly ? "DEPLOYER_MNEMONIC" : "KEEPER_MNEMONIC";
}

/** What Arcron's variables say, as the tables of a keeper.toml. Whatever may be secret stays a reference. */
export function arcronTables(variables: Variables) {
  const read: Read = (name) => readVariable(variables, name) || undefined;
  const secret: Read = (name) => read(name) && referenceTo(name);
  const genesis = readGenesis(read);
  const network = {
    chain: "algorand",
    genesis,
    rpc: readNodes(read, secret),
    key: referenceTo(arcronKeyVariable(variables)),
    // KEEPER_ADDRESS is only for watching. Beside a key, `address` would mean a rekeyed account.
    address: read(arcronKeyVariable(variables)) ? undefined : read("KEEPER_ADDRESS"),
    registry: integerIfDigits(read("KEEPER_APP_ID")),
    // To Arcron, 0 means "do not align". Here every scan is aligned, and work never waits for one.
    align_seconds: integerIfDigits(read("KEEPER_ALIGN_SECONDS")) || undefined,
    min_balance: microAlgo(read("KEEPER_MIN_BALANCE")),
    max_fee: microAlgo(read("KEEPER_MAX_OUTER_FEE")),
    refusal_backoff_rounds: integerIfDigits(read("KEEPER_TARGET_REFUSAL_BACKOFF")),
    ours: read("ARCRON_OURS")
      ?.split(/[\s,;]+/)
      .filter(Boolean),
    sweep: readSweep(read),
  };
  const discord = secret("DISCORD_WEBHOOK_URL");
  return {
    name: genesis,
    network: { ...present(network), rpc: network.rpc },
    alerts: discord && { discord },
  };
}

/** The same problem, under the name of the variable that the operator wrote. */
export function inArcronTerms({ key, message }: ConfigProblem, variables: Variables): ConfigProblem {
  const inNetwork = key.replace(/^networks\.\w+\./, "").replace(/^ours\[\d+\]/, "ours");
  if (key === "alerts.discord") return { key: "DISCORD_WEBHOOK_URL", message };
  if (inNetwork === "key")
    return { key: arcronKeyVariable(variables), message: message.replace(/^the secret \w+: /, "") };
  if (inNetwork === "sweep") {
    return {
      key: "KEEPER_SWEEP_TO",
      message: "nothing triggers the sweep. Set KEEPER_SWEEP_ABOVE, KEEPER_SWEEP_EVERY or both",
    };
  }
  return { key: Object.entries(KEYS).find(([, path]) => path === inNetwork)?.[0] ?? key, message };
}

function readGenesis(read: Read): string {
  const written = read("ARCRON_NETWORK")?.toLowerCase() ?? "testnet";
  if (!NAMED_GENESES.some((name) => name === written))
    refuse("ARCRON_NETWORK", `use one of: ${NAMED_GENESES.join(", ")}`);
  if (written === "mainnet" && read("ARCRON_ALLOW_MAINNET") !== "1") {
    refuse("ARCRON_NETWORK", "mainnet spends real ALGO. Set ARCRON_ALLOW_MAINNET=1 to go ahead");
  }
  return written;
}

function readNodes(read: Read, secret: Read) {
  const server =
    read("ALGOD_SERVER") ?? refuse("ALGOD_SERVER", "missing. Set it to the URL of an Algorand node");
  const first = { url: withPort(server, read("ALGOD_PORT")), token: secret("ALGOD_TOKEN") };
  const fallback = { url: secret("ALGOD_SERVER_FALLBACK"), token: secret("ALGOD_TOKEN_FALLBACK") };
  return [first, fallback].filter(({ url }) => url).map(present);
}

function withPort(server: string, port: string | undefined): string {
  if (!port || !URL.canParse(server)) return server;
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65_535)
    refuse("ALGOD_PORT", "write a port number, or leave it empty");
  return Object.assign(new URL(server), { port }).href;
}

function readSweep(read: Read) {
  const triggers = {
    above: microAlgo(read("KEEPER_SWEEP_ABOVE")),
    every: read("KEEPER_SWEEP_EVERY")?.replace(/^[\d_.]+$/, "$&s"),
  };
  const to = read("KEEPER_SWEEP_TO");
  if (!to && !triggers.above && !triggers.every) return undefined;
  const dryRun = read("KEEPER_SWEEP_DRY_RUN")
    ?.replace(/^(1|yes|on)$/i, "true")
    .replace(/^(0|no|off)$/i, "false");
  return present({ to, ...triggers, reserve: microAlgo(read("KEEPER_SWEEP_RESERVE")), dry_run: dryRun });
}

function microAlgo(text: string | undefined): string | undefined {
  const value = integerIfDigits(text);
  return typeof value === "bigint" ? formatAmount(value, ALGO) : value;
}

function refuse(key: string, message: string): never {
  throw new ConfigError([{ key, message }]);
}
