import type { Hex } from "viem";
import { privateKeyToAddress } from "viem/accounts";
import { ETH } from "../../core/amount.ts";
import { BadInput } from "../../core/bad-input.ts";
import { parseDuration } from "../../core/duration.ts";
import type { Coin } from "../../core/settings.ts";
import { SECOND_MS } from "../../core/time.ts";
import { amount, boolean, duration, integer, oneOf, refuse, table, textField } from "../fields.ts";
import { jobsOf } from "../job.ts";
import { readSigner } from "../key.ts";
import { endpoints, readSettings, type Surroundings, sharedKeys } from "../network.ts";
import type { EvmConfig } from "../types.ts";
import { evmJob } from "./job.ts";
import { evmAddress } from "./keys.ts";
import { readPrivateKey } from "./values.ts";

const DEFAULTS = {
  /** A thousandth of a coin. */
  minBalance: 10n ** 15n,
  /** geth's pool queues this many transactions for one account. */
  maxInFlight: 64,
  confirmations: 2,
  bumpAfterMs: 30 * SECOND_MS,
  batchSize: 100,
};
/** geth takes no larger batch. */
const MAX_BATCH_SIZE = 1_000;

/** A secret signs only for its own account, so `address` is ignored beside one. */
const KEY_RULES = { read: readPrivateKey, accountOf: (key: Hex) => privateKeyToAddress(key) };

const coinField = textField((symbol): Coin => {
  if (!/^[A-Za-z][A-Za-z\d.]{0,11}$/.test(symbol))
    throw new BadInput('write the symbol of the native coin, such as "POL"');
  return { ...ETH, symbol };
});

export function evmTable(coin: Coin) {
  return table({
    chain: oneOf(["evm"]),
    chain_id: integer(1, Number.MAX_SAFE_INTEGER).describe("Every node must report this chain id."),
    coin: coinField.describe('The native coin that amounts are written in. By default "ETH".').optional(),
    ...sharedKeys(coin, evmAddress),
    send_rpc: endpoints
      .describe("Private relays, written like rpc. Signed calls go only to these. Later ones are fallbacks.")
      .optional(),
    registry: evmAddress.describe("The automation registry to serve.").optional(),
    standby: duration
      .describe("Makes this keeper a spare, which does only the registry work that has waited this long.")
      .optional(),
    only_paid_cycles: boolean
      .describe("Decline to take the registry into its next cycle when that would lose money.")
      .optional(),
    max_gas_price: amount(coin).describe('Never bid more than this for gas, such as "5 gwei".').optional(),
    min_tip: amount(coin).describe("The least priority fee, for a chain that has a floor.").optional(),
    max_fee: amount(coin).describe("The most that one transaction may cost.").optional(),
    max_in_flight: integer(1, 5_000).describe("Unmined transactions at once. By default 64.").optional(),
    confirmations: integer(1, 1_000)
      .describe("Blocks, counting its own, before a receipt is final. By default 2.")
      .optional(),
    mines_on_demand: boolean
      .describe(
        "Take the last block as final once no block has come for 30 s. By default only on a local chain.",
      )
      .optional(),
    block_time: textField(parseDuration)
      .describe(
        "The least time between two blocks, which lets a tick be sent for its own block. Known chains have a default.",
      )
      .optional(),
    bump_after: duration
      .describe('Raise the price of a transaction unmined for this long. By default "30s".')
      .optional(),
    batch_size: integer(1, MAX_BATCH_SIZE)
      .describe("The most calls in one JSON-RPC request. By default 100.")
      .optional(),
    jobs: jobsOf(evmJob(coin)),
  });
}

/** Amounts are written in the network's coin, so the `coin` key is read before the rest. */
export function evmNetwork(surroundings: Surroundings, writtenCoin: unknown) {
  const coin = coinField.safeParse(writtenCoin).data ?? ETH;
  return evmTable(coin).transform((network, context): EvmConfig => {
    const { max_gas_price: maxGasPrice, min_tip: minTip = 0n } = network;
    if (maxGasPrice !== undefined && minTip > maxGasPrice) {
      refuse(
        context,
        ["min_tip"],
        "it is above max_gas_price, so nothing could be sent. Lower it, or raise the cap",
      );
    }
    for (const { name, caps } of network.jobs ?? []) {
      if ((caps?.maxGasPrice ?? minTip) < minTip)
        refuse(
          context,
          ["jobs", name, "max_gas_price"],
          "it is under min_tip, so nothing could be sent. Raise it",
        );
    }
    return {
      chain: "evm",
      ...readSettings(network, surroundings, { coin, minBalance: DEFAULTS.minBalance }),
      ...readSigner(network, surroundings, KEY_RULES, context),
      chainId: network.chain_id,
      sendRpc: network.send_rpc,
      registry: network.registry,
      standbyMs: network.standby,
      onlyPaidCycles: network.only_paid_cycles ?? false,
      maxGasPrice,
      minTip,
      maxFee: network.max_fee,
      maxInFlight: network.max_in_flight ?? DEFAULTS.maxInFlight,
      confirmations: network.confirmations ?? DEFAULTS.confirmations,
      minesOnDemand: network.mines_on_demand,
      blockTimeMs: network.block_time,
      bumpAfterMs: network.bump_after ?? DEFAULTS.bumpAfterMs,
      batchSize: network.batch_size ?? DEFAULTS.batchSize,
      jobs: network.jobs ?? [],
    };
  });
}
