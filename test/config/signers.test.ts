import { generatePrivateKey } from "viem/accounts";
import { expect, test } from "vitest";
import { loadConfig } from "../../keeper/config/load.ts";
import { CONTRACT } from "./samples.ts";

const VARIABLES = { A: generatePrivateKey(), B: generatePrivateKey() };
const NETWORK = `[networks.base]\nchain = "evm"\nchain_id = 8453\nrpc = "http://127.0.0.1:1"\n`;
const KEY = `key = "\${A}"\n`;
const SWAPS = `[networks.base.signers.swaps]\nkey = "\${B}"\n`;
const job = (name, more = "") =>
  `[networks.base.jobs.${name}]\nevery = "1m"\nto = "${CONTRACT}"\ncall = "f()"\n${more}\n`;
const SWAP = job("swap", 'signer = "swaps"');
const load = (toml, variables = VARIABLES) => loadConfig(toml, variables);

test("a signer has its own jobs, takes the network's caps, and has neither its registry nor its sweep", () => {
  const settings = `registry = "${CONTRACT}"\ndaily_spend = "1 ETH"\nmax_in_flight = 5\nsweep = { to = "${CONTRACT}", every = "1d" }\n`;
  const { networks, secrets } = load(
    `${NETWORK}${KEY}${settings}${SWAPS}max_in_flight = 9\n${job("own")}${SWAP}`,
  );
  expect(networks).toMatchObject([
    { name: "base", signer: undefined, registry: CONTRACT, maxInFlight: 5, jobs: [{ name: "own" }] },
    {
      name: "base",
      signer: "swaps",
      registry: undefined,
      sweep: undefined,
      dailySpend: 10n ** 18n,
      maxInFlight: 9,
      jobs: [{ name: "swap" }],
    },
  ]);
  expect(secrets).toEqual(expect.arrayContaining(Object.values(VARIABLES)));
});

test("a network whose jobs all name a signer needs no key of its own", () => {
  expect(load(NETWORK + SWAPS + SWAP)).toMatchObject({ networks: [{ signer: "swaps" }], warnings: [] });
});

test("a signer whose secret is not set stops no other", () => {
  expect(load(NETWORK + KEY + SWAPS + SWAP, { A: VARIABLES.A }).networks).toMatchObject([
    { watchOnly: false },
    { watchOnly: true, missingSecret: "B" },
  ]);
});

test("a signer that no job uses is a warning", () => {
  expect(load(NETWORK + KEY + SWAPS + job("own")).warnings).toEqual([
    expect.stringMatching(/^networks.base.signers.swaps: no job uses it/),
  ]);
});

test.each([
  [KEY + SWAPS + job("swap", 'signer = "swap"'), /^networks.base.jobs.swap.signer: .*Did you mean swaps/],
  [KEY + SWAP, /^networks.base.jobs.swap.signer: this network has no signers/],
  [SWAPS + job("own"), /^networks.base.key: missing/],
  [`${KEY}[networks.base.signers.swaps]\n`, /^networks.base.signers.swaps.key: missing/],
  [
    `${KEY}[networks.base.signers.swaps]\n${KEY}`,
    /^networks.base.signers.swaps.key: networks.base uses the same key/,
  ],
  [
    `${KEY}[networks.base.signers.swaps]\nkey = "${VARIABLES.B}"`,
    /^networks.base.signers.swaps.key: a key never goes/,
  ],
  [`${KEY}${SWAPS}daily_spend = "much"`, /^networks.base.signers.swaps.daily_spend: /],
  [`${KEY}${SWAPS}registry = "${CONTRACT}"`, /^networks.base.signers.swaps.registry: unknown key/],
  [`${KEY}daily_spend = "much"\n${SWAPS}`, /^networks.base.daily_spend: /],
  [`${KEY}signers = ["swaps"]`, /^networks.base.signers: write tables with names/],
])("a mistake is reported once, at the key where it is written: %#", (tables, message) => {
  const lines = Promise.try(() => load(NETWORK + tables)).catch((error) => error.message.split("\n"));
  return expect(lines).resolves.toEqual([expect.stringMatching(message)]);
});

test("a signer takes the network's send_rpc unless it has its own, and a relay's credentials are secrets", () => {
  const shared = 'send_rpc = "http://127.0.0.1:2/SharedToken123"\n';
  const own = 'send_rpc = [{ url = "http://127.0.0.1:3", headers = { x-key = "OwnToken123" } }]\n';
  expect(load(NETWORK + shared + SWAPS + SWAP).networks[0].sendRpc).toHaveLength(1);
  const { networks, secrets } = load(NETWORK + KEY + shared + SWAPS + own + SWAP);
  expect(networks.map(({ sendRpc }) => new URL(sendRpc[0].url).port)).toEqual(["2", "3"]);
  expect(secrets).toEqual(expect.arrayContaining(["SharedToken123", "OwnToken123"]));
});

test.each(["[]", '""', `"\${UNSET}"`, `["\${BLANK}"]`])(
  "send_rpc = %s is refused, and not taken to mean public",
  (value) => {
    const toml = `${NETWORK}${SWAPS}send_rpc = ${value}\n${SWAP}`;
    expect(() => load(toml, { ...VARIABLES, BLANK: "" })).toThrow(/signers\.swaps\.send_rpc/);
  },
);
