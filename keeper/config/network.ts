import { z } from "zod";
import { BadInput } from "../core/bad-input.ts";
import type { Coin, NetworkSettings } from "../core/settings.ts";
import { isTable } from "./document.ts";
import { amount, boolean, duration, integer, listOf, refuse, table, textField, url } from "./fields.ts";
import { keyField } from "./key.ts";
import { DEFAULT_REQUEST_BUDGETS, MAX_NODES_PER_NETWORK, MAX_REQUEST_BUDGETS } from "./limits.ts";
import type { Variables } from "./types.ts";
import { referenceTo } from "./variables.ts";

/** What a network's schema needs from outside its own table. */
export interface Surroundings {
  name: string;
  signer?: string;
  plan: NetworkSettings["plan"];
  variables: Variables;
}

/** A pass needs a few requests to settle, read the head, simulate and send. */
const MIN_REQUEST_BUDGET = 8;
const DEFAULT_ALIGN_SECONDS = 60;
/** Matches the zero address of EVM and of Algorand. */
const ZERO_ADDRESS = /^(0x0{40}|A{52}Y5HFKQ)$/;

const token = textField((text) => {
  if (!/^[\x20-\x7e]*$/.test(text)) throw new BadInput("a token is one line of ASCII. Copy it again");
  return text || undefined;
});

/** `fetch` sets these itself, or the keeper does. */
const RESERVED_HEADER = /^(host|connection|content-(length|type)|transfer-encoding|upgrade|expect)$/i;

const headerValue = textField((text) => {
  if (/^[\x20-\x7e]+$/.test(text)) return text.trim();
  throw new BadInput("a header's value is one line of ASCII. Copy it again");
});

const headers = z.record(z.string(), headerValue).transform((values, context) => {
  for (const name of Object.keys(values)) {
    if (!/^[\w-]+$/.test(name))
      refuse(context, [], "a header's name is letters, digits and hyphens, as in x-api-key");
    if (RESERVED_HEADER.test(name)) refuse(context, [name], "the keeper sets this header itself. Remove it");
  }
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name.toLowerCase(), value]));
});

const endpoint = z.preprocess(
  (value) => (isTable(value) ? value : { url: value }),
  table({
    url,
    token: token.describe("Sent with each request.").optional(),
    headers: headers.describe("Sent with each request. Their values are treated as secrets.").optional(),
  }).meta({
    type: ["string", "object"],
  }),
);

export const endpoints = listOf(endpoint).refine(
  (nodes) => nodes.length >= 1 && nodes.length <= MAX_NODES_PER_NETWORK,
  `list 1 to ${MAX_NODES_PER_NETWORK} nodes`,
);

const explorer = url.refine(
  (text) => text.includes("{tx}"),
  'put {tx} where the id goes, as in "https://basescan.org/tx/{tx}"',
);

/** The keys that networks have on every chain. `tokenId` reads what names a token, if that is not an address. */
export function sharedKeys<Address extends string>(
  coin: Coin,
  address: z.ZodType<Address>,
  tokenId: z.ZodType<string | bigint> = address,
) {
  return {
    rpc: endpoints.describe("Node URLs, or { url, token, headers } tables. Later ones are fallbacks."),
    key: keyField
      .describe(`The secret that holds the signing key, as "${referenceTo("NAME")}", or a key in a KMS.`)
      .optional(),
    watch_only: boolean.describe("Report and alert, but sign nothing.").optional(),
    address: address
      .describe(
        "The account of a key in a KMS, an Algorand account that is rekeyed to the key, or one to watch.",
      )
      .optional(),
    align_seconds: integer(1, 86_400)
      .describe("Scan at each multiple of this in UTC. By default 60.")
      .optional(),
    events_every: duration.describe("How often to look for events. By default at every block.").optional(),
    request_budget: integer(MIN_REQUEST_BUDGET, MAX_REQUEST_BUDGETS.paid)
      .describe("Outbound requests in one invocation.")
      .optional(),
    min_balance: amount(coin).describe("Warn when the spendable balance is below this.").optional(),
    min_profit: amount(coin).describe("The least that registry work must earn, after fees.").optional(),
    daily_spend: amount(coin).describe("The most to spend in a UTC day.").optional(),
    ours: listOf(address).describe("Registry creators who are not strangers.").optional(),
    explorer: explorer.describe("A transaction's page, with {tx} for its id.").optional(),
    sweep: sweepTable(coin, address, tokenId).describe("Moves surplus earnings off the hot key.").optional(),
    signers: z
      .unknown()
      .describe("More keys, by name. Each has its own nonces, balance and caps.")
      .optional(),
  };
}

function sweepTable(coin: Coin, address: z.ZodType<string>, tokenId: z.ZodType<string | bigint>) {
  return table({
    to: address
      .refine(
        (to) => !ZERO_ADDRESS.test(to),
        "funds sent to the zero address are lost. Use an account of yours",
      )
      .describe("Where the surplus goes."),
    above: amount(coin).describe("Sweep once the surplus reaches this.").optional(),
    every: duration.describe("Sweep once this long has passed.").optional(),
    reserve: amount(coin).describe("What to leave for fees.").optional(),
    tokens: listOf(tokenId)
      .describe("ERC-20 addresses or Algorand asset ids, whose whole balances are swept too.")
      .optional(),
    dry_run: boolean.describe("Log each sweep, and send none.").optional(),
  }).transform(({ to, above, every, reserve, tokens = [], dry_run }, context) => {
    if (above === undefined && every === undefined) {
      refuse(context, [], `nothing triggers it. Add above = "10 ${coin.symbol}", every = "1d", or both`);
    }
    return {
      to,
      above,
      everyMs: every,
      reserve,
      tokens: [...new Set(tokens.map(String))],
      dryRun: dry_run ?? false,
    };
  });
}

type Shared = Omit<z.output<z.ZodObject<ReturnType<typeof sharedKeys>>>, "address">;

export function readSettings(
  network: Shared,
  { name, signer, plan }: Surroundings,
  defaults: { coin: Coin; minBalance: bigint },
) {
  return {
    name,
    signer,
    plan,
    coin: defaults.coin,
    rpc: network.rpc,
    alignSeconds: network.align_seconds ?? DEFAULT_ALIGN_SECONDS,
    eventsEveryMs: network.events_every,
    requestBudget: network.request_budget ?? DEFAULT_REQUEST_BUDGETS[plan],
    minBalance: network.min_balance ?? defaults.minBalance,
    minProfit: network.min_profit ?? 0n,
    dailySpend: network.daily_spend,
    ours: network.ours ?? [],
    explorer: network.explorer,
    sweep: network.sweep,
  };
}
