import { expect, test } from "vitest";
import { load, MNEMONIC, OTHER_ACCOUNT, refusal, SEED } from "./samples.ts";

const BOT = { KEEPER_APP_ID: "769891898", ALGOD_SERVER: "https://node.test" };
const network = (variables) => load("", { ...BOT, ...variables }).networks[0];

test("an operator's variables define one network", () => {
  const config = load("", {
    ...BOT,
    ARCRON_NETWORK: "LocalNet",
    ALGOD_PORT: "4001",
    ALGOD_TOKEN: "first-token",
    ALGOD_SERVER_FALLBACK: "https://spare.test",
    ALGOD_TOKEN_FALLBACK: "second-token",
    KEEPER_MAX_OUTER_FEE: "12_000",
    KEEPER_MIN_BALANCE: 500000,
    KEEPER_ALIGN_SECONDS: "30",
    KEEPER_TARGET_REFUSAL_BACKOFF: "8",
    KEEPER_SWEEP_TO: OTHER_ACCOUNT,
    KEEPER_SWEEP_ABOVE: "5000000",
    KEEPER_SWEEP_EVERY: "86400",
    KEEPER_SWEEP_RESERVE: "1 ALGO",
    KEEPER_SWEEP_DRY_RUN: "1",
    ARCRON_OURS: `${OTHER_ACCOUNT}, ${OTHER_ACCOUNT},`,
    DISCORD_WEBHOOK_URL: "https://discord.test/hook",
  });
  expect(config.alerts.discord).toBe("https://discord.test/hook");
  expect(config.networks).toMatchObject([
    {
      name: "localnet",
      genesis: "localnet",
      registry: 769_891_898n,
      rpc: [
        { url: "https://node.test:4001/", token: "first-token" },
        { url: "https://spare.test", token: "second-token" },
      ],
      key: SEED,
      maxFee: 12_000n,
      minBalance: 500_000n,
      alignSeconds: 30,
      refusalBackoffRounds: 8,
      sweep: { to: OTHER_ACCOUNT, above: 5_000_000n, everyMs: 86_400_000, reserve: 1_000_000n, dryRun: true },
      ours: [OTHER_ACCOUNT, OTHER_ACCOUNT],
      arcronEnv: { keyVariable: "KEEPER_MNEMONIC" },
    },
  ]);
});

test("blank variables are unset", () => {
  const blanks = {
    ALGOD_PORT: "",
    ALGOD_TOKEN: "",
    KEEPER_SWEEP_TO: "",
    KEEPER_MIN_BALANCE: " ",
    KEEPER_ALIGN_SECONDS: "0",
  };
  expect(network(blanks)).toEqual(network({}));
});

test("the deployer's key serves only when there is no other, and is marked", () => {
  expect(network({ DEPLOYER_MNEMONIC: "unread" }).arcronEnv.keyVariable).toBe("KEEPER_MNEMONIC");
  expect(network({ KEEPER_MNEMONIC: "", DEPLOYER_MNEMONIC: MNEMONIC })).toMatchObject({
    key: SEED,
    arcronEnv: { keyVariable: "DEPLOYER_MNEMONIC" },
  });
});

test("with no key it watches KEEPER_ADDRESS", () => {
  expect(network({ KEEPER_MNEMONIC: "", KEEPER_ADDRESS: OTHER_ACCOUNT })).toMatchObject({
    watchOnly: true,
    missingSecret: "KEEPER_MNEMONIC",
    address: OTHER_ACCOUNT,
  });
});

test("with a key, KEEPER_ADDRESS is not taken for a rekeyed account", () => {
  expect(network({ KEEPER_ADDRESS: OTHER_ACCOUNT }).address).toBe(network({}).address);
});

test("MainNet needs its opt-in", () => {
  expect(refusal("", { ...BOT, ARCRON_NETWORK: "mainnet" })).toContain("ARCRON_ALLOW_MAINNET=1");
  expect(network({ ARCRON_NETWORK: "mainnet", ARCRON_ALLOW_MAINNET: "1" }).genesis).toBe("mainnet");
});

test.each([
  ["KEEPER_APP_ID", "12x"],
  ["ARCRON_NETWORK", "betanet"],
  ["ALGOD_SERVER", ""],
  ["ALGOD_SERVER", "node.test"],
  ["ALGOD_SERVER_FALLBACK", "spare.test"],
  ["ALGOD_PORT", "http"],
  ["KEEPER_MNEMONIC", "two words"],
  ["KEEPER_MIN_BALANCE", "0.3"],
  ["KEEPER_SWEEP_TO", OTHER_ACCOUNT],
  ["ARCRON_OURS", "nobody"],
  ["DISCORD_WEBHOOK_URL", "hook"],
])("a wrong %s is refused by its own name", (name, value) => {
  expect(refusal("", { ...BOT, [name]: value })).toMatch(new RegExp(`^${name}: `));
});
