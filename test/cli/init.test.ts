import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "smol-toml";
import { afterEach, expect, test, vi } from "vitest";
import { init } from "../../cli/init/init.ts";
import { parseEnvFile } from "../../keeper/config/env-file.ts";
import { loadConfig } from "../../keeper/config/load.ts";
import { CONTRACT, MNEMONIC, OTHER_ACCOUNT } from "../config/samples.ts";
import { folderWith, invoke } from "./invoke.ts";

const read = (...path) => readFileSync(join(...path), "utf8");
const configIn = (dir) => loadConfig(read(dir, "keeper.toml"), parseEnvFile(read(dir, ".dev.vars")));
const quietly = (dir, choices) => {
  vi.spyOn(process.stdout, "write").mockReturnValue(true);
  return init(dir, { yes: true, ...choices });
};

afterEach(() => vi.restoreAllMocks());

test("writes a project with a new key, says whom to fund, and prints no secret", async () => {
  const cwd = folderWith();
  const { code, stdout, stderr } = await invoke(["init", "My Keeper", "--generate-key"], { cwd });
  const dir = join(cwd, "My Keeper");
  const config = configIn(dir);

  expect(code).toBe(0);
  expect(config.networks).toMatchObject([{ genesis: "testnet", registry: 769_891_898n, watchOnly: false }]);
  expect(config.adminToken).toHaveLength(64);
  expect(stdout).toContain(`Fund ${config.networks[0].address}`);
  expect(config.secrets.filter((secret) => (stdout + stderr).includes(secret))).toEqual([]);
  expect(statSync(join(dir, ".dev.vars")).mode & 0o777).toBe(0o600);
  expect(read(dir, ".gitignore")).toContain(".dev.vars\n");
  expect(parseEnvFile(read(dir, ".dev.vars.example"))).toEqual({ KEEPER_MNEMONIC: "", ADMIN_TOKEN: "" });
  expect(JSON.parse(read(dir, "package.json")).dependencies).toEqual({ edgekeeper: `file:${resolve(".")}` });
  const { alias: _alias, ...deployed } = parse(read("wrangler.toml"));
  expect(parse(read(dir, "wrangler.toml"))).toEqual({
    ...deployed,
    name: "my-keeper",
    main: "src/index.js",
    build: expect.objectContaining({ command: "npx edgekeeper build" }),
  });
});

test("starts someone leaving Chainlink with their upkeep, and keeps the node's token out of keeper.toml", async () => {
  const dir = folderWith();
  const rpc = "https://base.test/v2/Token#1$x";
  await quietly(dir, { chainId: "8453", rpc, upkeep: CONTRACT, generateKey: true });
  expect(configIn(dir).networks).toMatchObject([
    { name: "base", rpc: [{ url: rpc }], jobs: [{ action: { kind: "upkeep", to: CONTRACT } }] },
  ]);
  expect(read(dir, "keeper.toml")).not.toContain("Token");
});

test("a keeper of an EVM registry starts by declining cycle work that would lose money", async () => {
  const dir = folderWith();
  await quietly(dir, { chainId: "8453", rpc: "https://base.test", registry: CONTRACT, generateKey: true });
  expect(configIn(dir).networks).toMatchObject([{ onlyPaidCycles: true }]);
});

test("--from-env gives the settings of the env file, with its secrets apart", async () => {
  const bot = `KEEPER_APP_ID=77\nALGOD_SERVER=https://node.test/path-token\nALGOD_PORT=8443\nALGOD_TOKEN=node-token
    ALGOD_SERVER_FALLBACK=https://spare.test\nKEEPER_MNEMONIC="${MNEMONIC.replace(" ", "\n")}"\nKEEPER_MIN_BALANCE=450000
    KEEPER_SWEEP_TO=${OTHER_ACCOUNT}\nKEEPER_SWEEP_EVERY=3600\nDISCORD_WEBHOOK_URL=https://discord.test/hook-token\nDEPLOYER_MNEMONIC=deployer`;
  const dir = folderWith({ "bot.env": bot });
  await quietly(dir, { fromEnv: join(dir, "bot.env") });

  const [before, after] = [loadConfig("", parseEnvFile(bot)), configIn(dir)];
  expect(after.networks).toEqual([{ ...before.networks[0], arcronEnv: undefined }]);
  expect(after.alerts).toEqual(before.alerts);
  expect(read(dir, "keeper.toml") + read(dir, ".dev.vars.example")).not.toMatch(
    new RegExp(`-token|${MNEMONIC.slice(0, 12)}`),
  );
  expect(read(dir, ".dev.vars")).not.toContain("deployer");
  expect(read(dir, "keeper.toml")).toContain(
    'rpc = [{ url = "${ALGOD_SERVER}", token = "${ALGOD_TOKEN}" }, {',
  );
});

test("leaves a package.json as it is", async () => {
  const dir = folderWith({ "package.json": "{}" });
  await quietly(dir, { watchOnly: true });
  expect(read(dir, "package.json")).toBe("{}");
  expect(loadConfig(read(dir, "keeper.toml"), {}).networks).toMatchObject([{ watchOnly: true }]);
});

test.each([
  [{ "wrangler.toml": "mine" }, {}, "already has wrangler.toml"],
  [{ ".dev.vars": "KEY=mine" }, { generateKey: true }, "already has .dev.vars"],
  [{ ".gitignore": "dist/" }, { generateKey: true }, "git would see your secrets"],
  [{}, { chain: "evm" }, "--chain-id N and --rpc URL"],
  [{}, { chainId: "1", rpc: "https://a.test", upkeep: "0x12" }, "upkeep: write an address"],
])("writes nothing when it refuses: %#", async (files, choices, message) => {
  const dir = folderWith(files);
  await expect(quietly(dir, choices)).rejects.toThrow(message);
  expect(Object.fromEntries(readdirSync(dir).map((name) => [name, read(dir, name)]))).toEqual(files);
});
