import { isKms } from "../chains/keys/key.ts";
import { chainKey } from "./chain-key.ts";
import type { ConfigProblem } from "./error.ts";
import { MAX_REQUEST_BUDGETS, MIN_EVM_REQUEST_BUDGET, MIN_KMS_REQUEST_BUDGET } from "./limits.ts";
import { placeOf } from "./signers.ts";
import type { KeeperConfig, NetworkConfig, Variables } from "./types.ts";
import { readVariable } from "./variables.ts";

type Settings = Pick<KeeperConfig, "networks" | "privateReads" | "adminToken">;

/** A shorter token could be guessed. */
const SAFE_TOKEN_LENGTH = 16;
const REFERENCE_IN_URL = /\$\{\s*(\w+)|[/=]\$[A-Z][A-Z\d_]+(?:$|[/?&])/;
const REFERENCE = /\$\{\s*(\w+)[^}]*\}/;
/** Any other variable may be a call's argument, which is free to hold such text. */
const NAME_OF_SECRET = /KEY|MNEMONIC|PASSWORD|RPC|SECRET|SERVER|TOKEN|URL/i;

/** Finds settings that are valid alone, but conflict with another network or with the Cloudflare plan. */
export function conflictsIn(networks: NetworkConfig[]): ConfigProblem[] {
  const firstSigners = networks.filter(({ name }, index) => name !== networks[index - 1]?.name);
  return [
    ...networks.flatMap((network) => sharedKey(network, networks)),
    ...firstSigners.flatMap(unfitBudget),
    ...networks.flatMap(unfitForKms),
  ];
}

/**
 * Finds variables that refer to another variable, as `RPC_URL=https://host/${KEY}` does. Wrangler uploads such a
 * value as it is, so expanding it on this machine would make a local run differ from the deployed keeper.
 */
export function unexpandedIn(names: string[], variables: Variables): ConfigProblem[] {
  return names.flatMap((name) => {
    const value = readVariable(variables, name) ?? "";
    const isUrl = /^https?:/i.test(value);
    const inner = isUrl ? REFERENCE_IN_URL.exec(value) : NAME_OF_SECRET.test(name) && REFERENCE.exec(value);
    if (!inner) return [];
    // After a bare $ the letters may be part of a password, so they are not quoted.
    const reference = inner[1] ? `\${${inner[1]}}` : "a $NAME";
    const message = `its value holds ${reference}, but a variable's value is never expanded. Write the whole value in ${name}, or put the reference in keeper.toml`;
    return [{ key: name, message }];
  });
}

/** Finds settings that are allowed, but probably not what the operator meant. */
export function warningsOf({ networks, privateReads, adminToken }: Settings): string[] {
  const warnings = networks.flatMap((network) => networkWarnings(network, networks));
  if (privateReads && !adminToken) {
    warnings.push(
      "private_reads: ADMIN_TOKEN is not set, so nobody can read the dashboard. Set it to a long random string",
    );
  }
  if (adminToken && adminToken.length < SAFE_TOKEN_LENGTH) {
    warnings.push(
      `ADMIN_TOKEN: it is short enough to guess. Use ${SAFE_TOKEN_LENGTH} random characters or more`,
    );
  }
  return [...warnings, ...networks.flatMap((network) => hookWarnings(network, adminToken))];
}

function hookWarnings({ name, jobs }: NetworkConfig, adminToken: string | undefined): string[] {
  return jobs.flatMap(({ name: job, trigger }) => {
    if (trigger.kind !== "webhook") return [];
    const key = `networks.${name}.jobs.${job}.on.webhook`;
    if (trigger.secret === adminToken)
      return `${key}: it is ADMIN_TOKEN, so the sender could pause the keeper. Give it its own secret`;
    if (trigger.secret.length >= SAFE_TOKEN_LENGTH) return [];
    return `${key}: it is short enough to guess. Use ${SAFE_TOKEN_LENGTH} random characters or more`;
  });
}

function networkWarnings(network: NetworkConfig, networks: NetworkConfig[]): string[] {
  const { name, signer, chain, registry, jobs, watchOnly, dailySpend } = network;
  if (signer)
    return jobs.length > 0 ? [] : [`${placeOf(network)}: no job uses it. Add signer = "${signer}" to one`];
  if (registry === undefined) {
    const isIdle = networks.every((each) => each.name !== name || each.jobs.length === 0);
    // Code on another network may read this one.
    const isRead = watchOnly && networks.some((each) => each.jobs.some((job) => job.code));
    return isIdle && !isRead ? [`networks.${name}: it has nothing to keep. Add a registry or a job`] : [];
  }
  const uncapped = chain === "evm" && !watchOnly && dailySpend === undefined;
  return uncapped
    ? [
        `networks.${name}.daily_spend: lost races and system tasks cost gas, and nothing caps them. Set the most to spend in a day`,
      ]
    : [];
}

/** Two networks with one key on one chain would fight over nonces, and count the same balance twice. */
function sharedKey(network: NetworkConfig, networks: NetworkConfig[]): ConfigProblem[] {
  const first = networks.find((other) => other.key && signerOf(other) === signerOf(network));
  if (!network.key || !first || first === network) return [];
  const message = `${placeOf(first)} uses the same key on the same chain. Merge the two, or give each its own key`;
  return [{ key: `${placeOf(network)}.key`, message }];
}

function unfitBudget({ name, chain, plan, requestBudget }: NetworkConfig): ConfigProblem[] {
  const key = `networks.${name}.request_budget`;
  if (chain === "evm" && requestBudget < MIN_EVM_REQUEST_BUDGET) {
    const message = `on a node that takes no batches, one transaction needs ${MIN_EVM_REQUEST_BUDGET}. Raise it`;
    return [{ key, message }];
  }
  if (requestBudget <= MAX_REQUEST_BUDGETS[plan]) return [];
  const message = `Cloudflare's Free plan has room for ${MAX_REQUEST_BUDGETS.free}. Lower it, or put plan = "paid" at the top of the file`;
  return [{ key, message }];
}

function unfitForKms({ name, key, requestBudget }: NetworkConfig): ConfigProblem[] {
  if (!isKms(key) || requestBudget >= MIN_KMS_REQUEST_BUDGET) return [];
  const message = `each signature from a KMS takes a request. Raise it to ${MIN_KMS_REQUEST_BUDGET} or more`;
  return [{ key: `networks.${name}.request_budget`, message }];
}

function signerOf(network: NetworkConfig): string {
  return `${chainKey(network)} ${network.address}`;
}
