// biome-ignore-all lint/suspicious/noTemplateCurlyInString: keeper.toml names its variables this way
import { privateKeyToAddress } from "viem/accounts";
import { describe, expect, test } from "vitest";
import { addressOfSeed } from "../../keeper/chains/algorand/address.ts";
import { variablesUsed } from "../../keeper/config/load.ts";
import {
  ALGORAND,
  CONTRACT,
  EVM,
  EVM_JOB,
  load,
  MNEMONIC,
  OTHER_ACCOUNT,
  PRIVATE_KEY,
  refusal,
  SEED,
} from "./samples.ts";

const POKE = `${EVM_JOB}call = "poke()"\n`;

test("fills in each chain's defaults", () => {
  const [algorand, evm] = load(ALGORAND + POKE).networks;
  expect(algorand).toMatchObject({
    name: "algo",
    key: SEED,
    watchOnly: false,
    alignSeconds: 60,
    requestBudget: 45,
    minBalance: 300_000n,
    maxFee: 10_000n,
    minProfit: 0n,
    refusalBackoffRounds: 64,
  });
  expect(evm).toMatchObject({
    key: PRIVATE_KEY,
    chainId: 31337,
    maxInFlight: 64,
    confirmations: 2,
    bumpAfterMs: 30_000,
    batchSize: 100,
    jobs: [{ name: "harvest", graceMs: 600_000, catchUp: false, value: 0n }],
  });
});

test("reads amounts in the network's own coin", () => {
  const toml = `plan = "paid"\n${EVM}coin = "POL"\ndaily_spend = "2 POL"\nmax_gas_price = "300 gwei"\nsweep = { to = "${CONTRACT}", every = "1d", dry_run = true }`;
  expect(load(toml).networks[0]).toMatchObject({
    coin: { symbol: "POL", decimals: 18 },
    dailySpend: 2n * 10n ** 18n,
    maxGasPrice: 300n * 10n ** 9n,
    requestBudget: 500,
    sweep: { to: CONTRACT, everyMs: 86_400_000, dryRun: true },
  });
});

test("reads a condition, a Chainlink upkeep and a Gelato resolver", () => {
  const toml = `${POKE}when = { call = "ready()", revert_is_false = true }
    [networks.base.jobs.refill]\nevery = "15s"\nstandby = "2m"\nupkeep = "${CONTRACT}"\ncheck_data = "0xAB"
    [networks.base.jobs.compound]\ncron = "@hourly"\nto = "${CONTRACT}"\ncall = "transfer(address,uint)"\nresolver = { call = "checker()" }`;
  expect(load(toml).networks[0].jobs).toMatchObject([
    { action: { kind: "call", when: { to: CONTRACT, signature: "ready()", revertIsFalse: true } } },
    { standbyMs: 120_000, action: { kind: "upkeep", to: CONTRACT, checkData: "0xab" } },
    {
      trigger: { schedule: { text: "0 * * * *" } },
      action: { kind: "resolver", selector: "0xa9059cbb", resolver: { to: CONTRACT } },
    },
  ]);
});

test("takes the given text, then Arcron's variables, then the bundled text", () => {
  const arcron = { KEEPER_APP_ID: 7, ALGOD_SERVER: "http://127.0.0.1:4001" };
  const names = [{ ...arcron, EDGEKEEPER_TOML: EVM }, arcron, { KEEPER_APP_ID: "" }].map(
    (variables) => load(ALGORAND, variables).networks[0].name,
  );
  expect(names).toEqual(["base", "testnet", "algo"]);
});

describe("keys", () => {
  test.each([undefined, "", "  "])("a secret of %j leaves the network watching, and says which", (secret) => {
    const [network] = load(`${ALGORAND}address = "${OTHER_ACCOUNT}"`, { KEEPER_MNEMONIC: secret }).networks;
    expect(network).toMatchObject({
      watchOnly: true,
      missingSecret: "KEEPER_MNEMONIC",
      address: OTHER_ACCOUNT,
    });
    expect(network.key).toBeUndefined();
  });

  test("watch_only loads no key, even one that is set", () => {
    const [network] = load(`${ALGORAND}watch_only = true`).networks;
    expect([network.watchOnly, network.key, network.missingSecret]).toEqual([true, undefined, undefined]);
  });

  test.each([
    ["in quotes", `"${PRIVATE_KEY}"`],
    ["as a number", PRIVATE_KEY],
    ["bare", PRIVATE_KEY.slice(2)],
    ["in a list", `["${PRIVATE_KEY}"]`],
    ["with no closing quote", `"${PRIVATE_KEY}`],
    ["after a reference", `"\${EVM_PRIVATE_KEY}${PRIVATE_KEY}"`],
    ["as bare words", MNEMONIC],
  ])("a literal key %s is refused, and not repeated", (_how, literal) => {
    const message = refusal(EVM.replace(/key = .*/, () => `key = ${literal}`));
    expect(message).toMatch(/key/);
    for (const part of ["a1b2a1b2", String(BigInt(PRIVATE_KEY)).slice(0, 12), MNEMONIC.slice(0, 14)])
      expect(message).not.toContain(part);
  });

  test.each(["chain_id", "registry", "min_balance", "bump_after", "coin", "explorer"])(
    "a secret misplaced in %s is not repeated",
    (key) => {
      for (const name of ["EVM_PRIVATE_KEY", "KEEPER_MNEMONIC"]) {
        const message = refusal(`${EVM.replace(`${key} = 31337`, "")}${key} = "\${${name}}"`);
        expect(message).toContain(`networks.base.${key}`);
        for (const part of ["a1b2a1b2", String(BigInt(PRIVATE_KEY)).slice(0, 12), MNEMONIC.slice(0, 14)])
          expect(message).not.toContain(part);
      }
    },
  );

  test("a secret misplaced in a schedule is not repeated", () => {
    const toml = POKE.replace('every = "1m"', 'cron = "${WORDS} * * * *"');
    expect(refusal(toml, { WORDS: "CorrectHorseBattery" })).not.toMatch(/horse/i);
  });

  test("one key cannot serve one chain twice, under any of the chain's names", () => {
    const twin = (toml) => toml.replace(/networks\.\w+/, "networks.twin");
    expect(refusal(EVM + twin(EVM))).toMatch(/networks.twin.key: networks.base uses the same key/);
    expect(refusal(ALGORAND + twin(ALGORAND).replace("localnet", "dockernet-v1"))).toMatch(/same key/);
    expect(load(EVM + twin(EVM).replace("31337", "1")).networks).toHaveLength(2);
    expect(load(EVM + twin(EVM), { EVM_PRIVATE_KEY: "" }).networks).toHaveLength(2);
  });
});

test.each([
  [`${EVM}max_gas_prize = "5 gwei"`, "networks.base.max_gas_prize: unknown key. Did you mean max_gas_price?"],
  [EVM.replace("rpc", "rpc_url"), "Did you mean rpc?"],
  [EVM.replace("chain_id", "chainId"), "Did you mean chain_id?"],
  [EVM.replace("chain =", "chian ="), "networks.base.chian: unknown key. Did you mean chain?"],
  [EVM.replace("networks", "network"), "network: unknown key. Did you mean networks?"],
  [`${EVM}plan = "paid"`, "networks.base.plan: unknown key here. Move it to the top of the file"],
  [`${POKE}wen = { call = "ready()" }`, "Did you mean when?"],
  [`[alerts]\nkinds = ["low_balanse"]\n${EVM}`, "alerts.kinds[0]: unknown value. Did you mean low_balance?"],
  [`${EVM}daily_spend = 5`, "networks.base.daily_spend: 5 has no unit"],
  [`${EVM}daily_spend = "0,02 ETH"`, "networks.base.daily_spend: the comma"],
  [
    `${EVM}registry = "${CONTRACT.replace("Fb", "fB")}"`,
    "networks.base.registry: the address fails its checksum",
  ],
  [`${EVM}registry = ${CONTRACT}`, "networks.base.registry: put it in quotes"],
  [
    `${ALGORAND}ours = ["${OTHER_ACCOUNT.replace(/^..../, "AAAA")}"]`,
    "networks.algo.ours[0]: the address fails its checksum",
  ],
  [`${ALGORAND}registry = 0`, "networks.algo.registry: out of range"],
  [`${ALGORAND}sweep = { to = "${OTHER_ACCOUNT}" }`, "networks.algo.sweep: nothing triggers it"],
  [
    `${ALGORAND}sweep = { to = "${addressOfSeed(SEED)}", every = "1d" }`,
    "sweep.to: this is the keeper's own address",
  ],
  [
    `${EVM}sweep = { to = "${privateKeyToAddress(PRIVATE_KEY)}", every = "1d" }`,
    "sweep.to: this is the keeper's own address",
  ],
  [
    `${EVM}sweep = { to = "0x${"0".repeat(40)}", every = "1d" }`,
    "sweep.to: funds sent to the zero address are lost",
  ],
  [
    `${EVM}min_tip = "2 gwei"\n[networks.base.jobs.a]\nevery = "1m"\nto = "${CONTRACT}"\ncall = "f()"\nmax_gas_price = "1 gwei"`,
    "networks.base.jobs.a.max_gas_price: it is under min_tip",
  ],
  [`${EVM}min_tip = "2 gwei"\nmax_gas_price = "1 gwei"`, "networks.base.min_tip: it is above max_gas_price"],
  [`${EVM}request_budget = 8`, "request_budget: on a node that takes no batches"],
  [`${EVM}request_budget = 50`, 'plan = "paid"'],
  [`${EVM}explorer = "https://scan.test/tx/"`, "{tx}"],
  [EVM.replace(/key = .*/, ""), "networks.base.key: missing"],
  [EVM.replace("http://", "ws://"), "networks.base.rpc[0].url: write a whole URL"],
  [EVM.replace("http://127.0.0.1:8545", "${RPC_URL}"), "networks.base.rpc[0]: ${RPC_URL} is not set"],
  [POKE.replace("jobs.harvest", "jobs.7up"), "networks.base.jobs.7up: start the name with a letter"],
  [POKE.replace('every = "1m"', ""), "networks.base.jobs.harvest: it has no schedule"],
  [POKE.replace('"1m"', "60"), "networks.base.jobs.harvest.every: 60 has no unit"],
  [POKE.replace('"1m"', "1m"), "keeper.toml line 7, every: not valid TOML"],
  [POKE.replace("every =", "every =\u00a0"), "no-break space"],
  [`${POKE}cron = "@daily"`, "a job has one schedule"],
  [`${POKE}standby = "2m"`, "networks.base.jobs.harvest.standby: a job with no condition"],
  [`${POKE}upkeep = "${CONTRACT}"`, "networks.base.jobs.harvest.call: an upkeep brings its own"],
  [
    `${POKE}resolver = { call = "checker()" }\nargs = []`,
    "networks.base.jobs.harvest.args: a resolver supplies",
  ],
  [
    `${EVM_JOB}call = "harvest"`,
    "networks.base.jobs.harvest.call: write the function with its parameter types",
  ],
  [
    `${EVM_JOB}call = "harvest(address,uint8 share)"\nargs = ["${CONTRACT}", 256]`,
    "networks.base.jobs.harvest.args: argument 2 (uint8 share): out of range",
  ],
  [`${ALGORAND}[networks.algo.jobs.draw]\nevery = "1m"\nto = 5\ncall = "tick()"`, "return type"],
  [
    `${ALGORAND}[networks.algo.jobs.draw]\nevery = "1m"\nto = 5\ncall = "tick()void"\nwhen = { call = "n()uint64" }`,
    "when.call: a condition returns a bool",
  ],
  ["", "networks: there is none"],
])("names the key and the fix: %#", (toml, message) => {
  expect(refusal(toml)).toContain(message);
});

test("a blank variable is unset, except as a node's token", () => {
  const toml = EVM.replace(/rpc = .*/, () => 'rpc = [{ url = "${URL}", token = "${TOKEN}" }]');
  expect(refusal(toml, { URL: "", TOKEN: "" })).toMatch(
    /^networks.base.rpc\[0\].url: \$\{URL\} is not set[^\n]*$/,
  );
  expect(load(toml, { URL: "https://a.test", TOKEN: "" }).networks[0].rpc).toEqual([
    { url: "https://a.test" },
  ]);
});

test("reports every problem at once, and no more than fit a screen", () => {
  expect(refusal(`plan = "gold"\n${ALGORAND}max_fee = 1\n${EVM}batch_size = 0`).split("\n")).toHaveLength(3);
  const strays = Array.from({ length: 100 }, (_, index) => `stray${index} = 1`).join("\n");
  expect(refusal(EVM + strays)).toMatch(/^(.*\n){20}and 80 more$/);
});

test("refuses what is past its limits", () => {
  const many = (count, text) => Array.from({ length: count }, (_, index) => text(index)).join("\n");
  const jobs = (count) =>
    EVM + many(count, (index) => `[networks.base.jobs.j${index}]\nevery = "1m"\nupkeep = "${CONTRACT}"`);
  expect(load(jobs(5_000)).networks[0].jobs).toHaveLength(5_000);
  expect(refusal(jobs(5_001))).toMatch(/at most 5000 jobs/);
  expect(refusal(many(21, (index) => EVM.replace("base", `n${index}`)))).toMatch(/at most 20/);
  expect(refusal(`${EVM}#${"x".repeat(2 ** 21)}`)).toMatch(/over 2 MiB/);
  expect(refusal(`a = ${"[".repeat(10_000)}`)).toMatch(/not valid TOML/);
  expect(refusal(`[${"a.".repeat(10_000)}a]`)).toMatch(/nest at most/);
});

describe("secrets", () => {
  const toml = `[alerts]
    discord = "https://discord.test/api/webhooks/1234567890/hook-Token"
    telegram = { token = "42:bot-secret", chat_id = -1001 }
    ${ALGORAND.replace(/rpc = .*/, 'rpc = [{ url = "https://algod.test", token = "${TOKEN}" }]')}
    ${EVM.replace(/rpc = .*/, 'rpc = ["https://a.test/ethereum/v2/PathToken9", "https://b.test/?key=query%2Btoken9", "https://me:pass-word@c.test"]')}`;
  const { secrets } = load(toml, { TOKEN: "algod-token", ADMIN_TOKEN: "admin-token-admin-token" });

  test.each([
    "hook-Token",
    "42:bot-secret",
    "algod-token",
    "PathToken9",
    "query+token9",
    "key=query%2Btoken9",
    "pass-word",
    "admin-token-admin-token",
    MNEMONIC,
    PRIVATE_KEY.slice(2),
  ])("include %s", (secret) => {
    expect(secrets).toContain(secret);
  });

  test("leave ordinary words alone", () => {
    const line = "ethereum v2 api webhooks https://algod.test";
    expect(secrets.filter((secret) => line.includes(secret))).toEqual([]);
  });
});

test("the hash follows the settings, and neither comments nor secrets", () => {
  const { hash } = load(EVM);
  expect(load(`# note\r\n${EVM}`, { EVM_PRIVATE_KEY: "" }).hash).toBe(hash);
  expect(load(`${EVM}confirmations = 3`).hash).not.toBe(hash);
});

test("warns of what is allowed but probably not meant", () => {
  expect(load(POKE).warnings).toEqual([]);
  expect(load(`private_reads = true\n${ALGORAND}${EVM}registry = "${CONTRACT}"`).warnings).toEqual([
    expect.stringContaining("nothing to keep"),
    expect.stringContaining("daily_spend"),
    expect.stringContaining("ADMIN_TOKEN is not set"),
  ]);
});

test("lists the variables that it reads, and none from a comment or an escape", () => {
  const toml = `${EVM_JOB}call = "say(string)"\nargs = ["$\${KEPT} \${WORD}"] # \${NOT_THIS}`;
  expect(variablesUsed(toml, {})).toEqual(["EDGEKEEPER_TOML", "ADMIN_TOKEN", "EVM_PRIVATE_KEY", "WORD"]);
  expect(load(toml, { WORD: "${EVM_PRIVATE_KEY}" }).networks[0].jobs[0].action.call.data).toContain(
    Buffer.from("${KEPT} ${EVM_PRIVATE_KEY}").toString("hex"),
  );
});
