import { globSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { afterEach, describe, expect, test, vi } from "vitest";
import { chooseNetwork, readConfig } from "../../cli/support/config.ts";
import { parseInstant } from "../../cli/support/instant.ts";
import { printError, printResult } from "../../cli/support/output.ts";
import manifest from "../../package.json" with { type: "json" };
import { ALGORAND, EVM, load, PRIVATE_KEY } from "../config/samples.ts";
import { folderWith, invokeInShell } from "./invoke.ts";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test("--version is the package's", async () => {
  expect(await invokeInShell(["--version"])).toEqual({
    code: 0,
    stdout: `${manifest.version}\n`,
    stderr: "",
  });
});

test("every command has examples, and every one that acts takes --json", async () => {
  const program = new Command();
  for (const file of globSync("cli/commands/*.ts")) (await import(resolve(file))).register?.(program);
  const beneath = (parent) => parent.commands.flatMap((command) => [command, ...beneath(command)]);
  expect(beneath(program).length).toBeGreaterThan(5);
  for (const command of beneath(program)) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help, command.name()).toContain("Examples:\n  edgekeeper ");
    if (command.commands.length === 0) expect(help, command.name()).toContain("--json");
  }
});

test.each([["--help"], ["cron", "@daily"]])("%s loads no chain SDK and no workerd", async (...args) => {
  const spy = `import { registerHooks } from "node:module";
    registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });`;
  const { code, stderr } = await invokeInShell(args, {
    nodeFlags: [`--import=data:text/javascript,${encodeURIComponent(spy)}`],
  });
  expect(code).toBe(0);
  expect(stderr).toContain("node_modules/commander/");
  expect(stderr).not.toMatch(/node_modules\/(viem|algosdk|miniflare|workerd|zod)\//);
});

test("cron lists ticks as JSON, in UTC whatever the machine's zone", async () => {
  const args = ["cron", "0 9 * * MON-fri", "--after", "2027-01-01T09:00", "--count", "2", "--json"];
  const { stdout } = await invokeInShell(args, { env: { TZ: "Asia/Tokyo" } });
  expect(JSON.parse(stdout)).toEqual(["2027-01-04T09:00:00Z", "2027-01-05T09:00:00Z"]);
});

test("cron says the schedule in words, with no colour in a pipe", async () => {
  const { stdout } = await invokeInShell(["cron", "@weekly", "--after", "2027-01-01", "--count", "1"]);
  expect(stdout).toBe("At 00:00, only on Sunday (UTC)\n0 0 * * 0\n\n2027-01-03T00:00:00Z  Sun  +2d\n");
});

test.each([
  [["cron", "5/15 * * * *"], "5-59/15"],
  [["cron", "0", "9", "a.txt", "b.txt"], "in quotes"],
  [["cron", "@daily", "--count", "0"], "--count"],
  [["crom"], "Did you mean cron?"],
])("%j exits 2 with the fix on stderr, and no stack", async (args, fix) => {
  const { code, stdout, stderr } = await invokeInShell(args);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toContain(fix);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("a time must be ISO 8601, and exist", () => {
  expect(parseInstant("2027-01-01 09:00+09:00")).toBe(Date.UTC(2027, 0, 1));
  for (const text of ["01/02/2027", "2027-02-30", "2027-13-01", "5"])
    expect(() => parseInstant(text)).toThrow("ISO 8601");
});

describe("reading a config", () => {
  const files = (more = {}) => {
    const dir = folderWith({
      "keeper.toml": EVM,
      env: `EVM_PRIVATE_KEY=${PRIVATE_KEY}\nADMIN_TOKEN=from-the-file\nOTHER=1`,
      ...more,
    });
    return { config: join(dir, "keeper.toml"), envFile: join(dir, "env") };
  };

  test("puts the environment over the env file, and hands on only what is used", () => {
    vi.stubEnv("ADMIN_TOKEN", "from-the-environment");
    vi.stubEnv("EVM_PRIVATE_KEY", "");
    expect(readConfig(files()).bindings).toEqual({
      EDGEKEEPER_TOML: EVM,
      EVM_PRIVATE_KEY: PRIVATE_KEY,
      ADMIN_TOKEN: "from-the-environment",
    });
  });

  test("names a file that it cannot read, and why", () => {
    expect(() => readConfig({ ...files(), config: "nowhere.toml" })).toThrow(
      "cannot read nowhere.toml: there is no such file",
    );
    expect(() => readConfig(files({ env: Buffer.from("\uFEFFA=1", "utf16le") }))).toThrow("Save it as UTF-8");
    expect(() => readConfig(files({ env: "#".repeat(2 ** 21 + 1) }))).toThrow("over 2 MiB");
  });

  test("keeps its secrets, and a stranger's escape codes, out of all later output", () => {
    readConfig(files());
    const [out, err] = [process.stdout, process.stderr].map((stream) =>
      vi.spyOn(stream, "write").mockReturnValue(true),
    );
    printResult({ json: true }, { reason: PRIVATE_KEY, fee: 2n ** 64n }, () => "");
    printError(`\u001b[2Jno: ${PRIVATE_KEY}`);
    expect(JSON.parse(out.mock.calls[0][0])).toEqual({ reason: "[redacted]", fee: "18446744073709551616" });
    expect(err.mock.calls[0][0]).toContain(" no: [redacted]\n");
  });

  test("picks the only network that fits, and otherwise asks", () => {
    const config = load(ALGORAND + EVM);
    expect(chooseNetwork(config, undefined, "evm").name).toBe("base");
    expect(() => chooseNetwork(config, undefined)).toThrow("--network: algo, base");
    expect(() => chooseNetwork(config, "bsae")).toThrow("It has: algo, base");
  });
});
