import { addressOfSeed } from "../../chains/algorand/address.ts";
import { ALGO } from "../../core/amount.ts";
import { BadInput } from "../../core/bad-input.ts";
import { integer, oneOf, refuse, table, textField } from "../fields.ts";
import { jobsOf } from "../job.ts";
import { readSigner } from "../key.ts";
import { readSettings, type Surroundings, sharedKeys } from "../network.ts";
import type { AlgorandConfig } from "../types.ts";
import { algorandJob } from "./job.ts";
import { algorandAddress, appId, assetId, maxFee } from "./keys.ts";
import { readMnemonic } from "./values.ts";

export const NAMED_GENESES = ["testnet", "mainnet", "localnet"] as const;

/** These are the defaults of Arcron's own bot. */
const DEFAULTS = { minBalance: 300_000n, maxFee: 10_000n, refusalBackoffRounds: 64 };

const EXPLORERS = new Map([
  ["testnet", "https://lora.algokit.io/testnet/transaction/{tx}"],
  ["mainnet", "https://lora.algokit.io/mainnet/transaction/{tx}"],
]);

const KEY_RULES = {
  read: readMnemonic,
  accountOf: (seed: Uint8Array, rekeyed?: string) => rekeyed ?? addressOfSeed(seed),
};

const genesis = textField((text) => {
  if (!/^[\w.-]{1,64}$/.test(text))
    throw new BadInput(`write ${NAMED_GENESES.join(", ")}, or a genesis id such as "betanet-v1.0"`);
  return NAMED_GENESES.find((name) => name === text.toLowerCase()) ?? text;
});

export const algorandTable = table({
  chain: oneOf(["algorand"]),
  genesis: genesis.describe(
    "The chain that every node must be on: testnet, mainnet, localnet, or a genesis id.",
  ),
  ...sharedKeys(ALGO, algorandAddress, assetId),
  registry: appId.describe("The application id of the Arcron registry to serve.").optional(),
  relay: appId
    .describe(
      "The id that `relay deploy` printed. Upkeeps whose fee pays for it then land in their due round.",
    )
    .optional(),
  max_fee: maxFee
    .describe('The most that one execution, call or transfer may cost in fees. By default "0.01 ALGO".')
    .optional(),
  refusal_backoff_rounds: integer(1, 1_000_000)
    .describe("The longest wait after a target refuses. By default 64.")
    .optional(),
  jobs: jobsOf(algorandJob),
});

export function algorandNetwork(surroundings: Surroundings) {
  return algorandTable.transform(
    (network, context): AlgorandConfig => ({
      chain: "algorand",
      ...readSettings(network, surroundings, { coin: ALGO, minBalance: DEFAULTS.minBalance }),
      ...readSigner(network, surroundings, KEY_RULES, context),
      genesis: network.genesis,
      explorer: network.explorer ?? EXPLORERS.get(network.genesis),
      registry: network.registry,
      relay:
        network.relay !== undefined && network.registry === undefined
          ? refuse(context, ["relay"], "it only calls a registry. Add registry, or remove relay")
          : network.relay,
      maxFee: network.max_fee ?? DEFAULTS.maxFee,
      refusalBackoffRounds: network.refusal_backoff_rounds ?? DEFAULTS.refusalBackoffRounds,
      jobs: network.jobs ?? [],
    }),
  );
}
