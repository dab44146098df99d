import { expect, test } from "vitest";
import { parseEnvFile } from "../../keeper/config/env-file.ts";
import { loadConfig } from "../../keeper/config/load.ts";

const TOML = `[networks.n]
  chain = "evm"
  chain_id = 31337
  rpc = "\${NODE}"
  watch_only = true`;
const load = (lines) =>
  loadConfig(TOML, parseEnvFile(`PROVIDER_KEY=hunter2\nNODE=http://127.0.0.1:1\n${lines}`));

test.each([
  ["NODE=https://node.test/v2/${PROVIDER_KEY}", "NODE: its value holds ${PROVIDER_KEY}"],
  ['NODE="https://node.test/?key=${PROVIDER_KEY:-none}"', "NODE: its value holds ${PROVIDER_KEY}"],
  ["NODE=https://node.test/v2/$PROVIDER_KEY", "NODE: its value holds a $NAME"],
  ["ADMIN_TOKEN=${PROVIDER_KEY}", "ADMIN_TOKEN: its value holds ${PROVIDER_KEY}"],
])("%s in an env file is refused by name", (line, message) => {
  expect(() => load(line)).toThrow(message);
});

test("so is one among Arcron's variables", () => {
  const variables = { KEEPER_APP_ID: "1", ALGOD_SERVER: "https://node.test/${PROVIDER_KEY}" };
  expect(() => loadConfig("", variables)).toThrow("ALGOD_SERVER: its value holds");
});

test("a dollar in a password, and a variable that is not used, are left alone", () => {
  const { networks } = load("NODE=https://me:pa$SWORD@node.test/\nOTHER_URL=https://x.test/${Y}");
  expect(networks[0].rpc[0].url).toContain("pa$SWORD");
});
