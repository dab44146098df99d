import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bundleProject } from "../../cli/project/bundle.ts";
import { readConfig } from "../../cli/support/config.ts";
import { bundledProject, EMPTY_BUNDLE } from "../../keeper/code/bundle.ts";
import { loadConfig, variablesUsed } from "../../keeper/config/load.ts";
import { evmToml, openProject, writeFolder } from "./project.ts";

const SKIPS = 'export default () => ({ skip: "idle" });';

test("a job imports its project's packages, its neighbours, JSON and Node's modules", async () => {
  const ask = await openProject({
    "keeper.toml": evmToml({ a: 'run = "jobs/a.ts"', b: 'run = "./jobs/b.js"' }),
    "node_modules/greet/package.json": "{}",
    "node_modules/greet/index.js": 'module.exports = (name) => require("util").format("hello %s", name);',
    "jobs/names.json": '["ada"]',
    "jobs/a.ts": `import greet from "greet";
      import { createHash } from "node:crypto";
      import names from "./names.json";
      const hash: string = await Promise.resolve(createHash("md5").digest("hex").slice(0, 4));
      export default () => ({ skip: greet(names[0]) + " " + hash });`,
    "jobs/b.js": 'throw new Error("broken as it loads");',
  });
  expect(await ask("a")).toMatchObject({ note: "hello ada d41d" });
  expect(await ask("b")).toMatchObject({ message: "jobs/b.js:1: broken as it loads" });
});

test("a path or compile error names the job, the file and the line", async () => {
  const toml = evmToml({ good: 'run = "good.ts"', typo: 'run = "typo.ts"', lacking: 'run = "lacking.ts"' });
  const folder = writeFolder({ "good.ts": SKIPS, "typo.ts": 'import "./lib.ts";', "lib.ts": "\nconst = 1;" });
  await expect(bundleProject({ toml, folder })).rejects.toThrow(
    /^networks.local.jobs.lacking.run: cannot read .*lacking.ts: there is no such file$/,
  );
  writeFileSync(join(folder, "lacking.ts"), '\n\nimport "not-installed";');
  expect((await bundleProject({ toml, folder }).catch((error) => error)).message.split("\n")).toEqual([
    'networks.local.jobs.typo.run: lib.ts:2:7: Expected identifier but found "="',
    'networks.local.jobs.lacking.run: lacking.ts:3:8: Could not resolve "not-installed". Add the package with `npm install`',
  ]);
});

test("a Worker reads files from its bundle, whose changes change the config's hash", async () => {
  const toml = evmToml({ a: 'run = "a.ts"' });
  const hashWith = async (source) => {
    const bundle = await bundleProject({ toml, folder: writeFolder({ "a.ts": source }) });
    expect(JSON.stringify(bundle).includes("ethersproject")).toBe(false);
    return loadConfig(toml, {}, bundledProject(JSON.parse(JSON.stringify(bundle)))).hash;
  };
  const hash = await hashWith(SKIPS);
  expect(await hashWith(SKIPS)).toBe(hash);
  expect(await hashWith(SKIPS.replace("idle", "busy"))).not.toBe(hash);
  expect(() => loadConfig(toml, {}, bundledProject(EMPTY_BUNDLE))).toThrow(
    /jobs.a.run: a.ts was not bundled/,
  );
  expect(await bundleProject({ toml: evmToml({}), folder: "." })).toBe(EMPTY_BUNDLE);
});

test("a declared secret must be set, and is handed to the Worker", () => {
  const toml = evmToml({ a: 'run = "a.ts"\nsecrets = ["API_KEY"]' });
  expect(() => loadConfig(toml, {})).toThrow("networks.local.jobs.a.secrets: API_KEY is not set");
  expect(variablesUsed(toml, {})).toContain("API_KEY");
});

test("a webhook's secret is redacted", () => {
  const toml = evmToml({ a: 'run = "a.ts"' }).replace('every = "1m"', 'on = { webhook = "${HOOK}" }');
  const key = "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
  expect(loadConfig(toml, { HOOK: `whsec_${key}` }).secrets).toContain(key);
});

test("a node's headers are redacted", () => {
  const toml = evmToml({}).replace(
    /rpc = .*/,
    'rpc = [{ url = "http://a.test", headers = { authorization = "Bearer ${TOKEN}" } }]',
  );
  expect(loadConfig(toml, { TOKEN: "0123456789abcdef" }).secrets).toContain("0123456789abcdef");
});

test("an ABI is bundled without its bytecode", async () => {
  const toml = evmToml({ a: 'run = "a.ts"\nabi = "out/Vault.json"' });
  const artifact = { abi: [{ type: "error", name: "Paused", inputs: [] }], bytecode: "0x6080604052" };
  const folder = writeFolder({ "a.ts": SKIPS, "out/Vault.json": JSON.stringify(artifact) });
  const bundle = await bundleProject({ toml, folder });
  expect(JSON.stringify(bundle.files)).not.toContain(artifact.bytecode);
  expect(loadConfig(toml, {}, bundledProject(bundle)).networks[0].jobs[0].errors).toEqual(artifact.abi);
});

test("a project whose wrangler.toml has no build step is told what to add", () => {
  const warningsWith = (wrangler) => {
    const folder = writeFolder({
      "keeper.toml": evmToml({ a: 'run = "a.ts"' }),
      "a.ts": SKIPS,
      "wrangler.toml": wrangler,
    });
    return readConfig({ config: join(folder, "keeper.toml") }).config.warnings.join();
  };
  expect(warningsWith('name = "old"')).toContain('command = "npx edgekeeper build"');
  expect(warningsWith('[build]\ncommand = "npx edgekeeper build"')).not.toContain("wrangler");
});

test("a watching network with no work draws no warning if code may read it", () => {
  const other = '\n[networks.op]\nchain = "evm"\nchain_id = 10\nrpc = "http://op.test"\nwatch_only = true';
  const warningsWith = (keys) => {
    const folder = writeFolder({ "keeper.toml": evmToml(keys) + other, "a.ts": SKIPS });
    return readConfig({ config: join(folder, "keeper.toml") }).config.warnings.join();
  };
  expect(warningsWith({ a: 'run = "a.ts"' })).not.toContain("networks.op");
  expect(warningsWith({})).toContain("networks.op: it has nothing to keep");
});

test("a config may be a TypeScript module", () => {
  const folder = writeFolder({
    "keeper.config.ts": `const chainId: number = 10;
      export default { networks: { op: { chain: "evm", chain_id: chainId, rpc: ["http://a.test"], watch_only: true, registry: undefined } } };`,
    "package.json": '{ "type": "module" }',
  });
  const { config } = readConfig({ config: join(folder, "keeper.config.ts") });
  expect(config.networks).toMatchObject([{ name: "op", chainId: 10 }]);
});
