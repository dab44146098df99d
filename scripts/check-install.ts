// Installs the package outside the checkout, from a tarball and from a git URL, and uses it as a newcomer
// would. It needs an npm registry, and takes a few minutes. The git install sees only what is committed.
import assert from "node:assert/strict";
import {
  existsSync,
  mkdirSync,
  mkdtempDisposableSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { createTestClient, type Hex, http, parseEther, publicActions, zeroHash } from "viem";
import { type Anvil, startAnvil } from "../devnet/anvil.ts";
import manifest from "../package.json" with { type: "json" };
import { freePort, pack, ROOT, run, start, until } from "./outside.ts";

const SHIPPED = ["LICENSE", "README.md", "dist", "docs", "examples", "keeper.schema.json", "package.json"];
const TARGET = "0x00000000000000000000000000000000000c0de1";
/** Stores 1 in slot 0, whatever it is called with. */
const TARGET_CODE = "0x600160005500";

const CONSUMER = `import { createKeeper, defineConfig, type KeeperWorker } from "edgekeeper";
export const keeper: KeeperWorker = createKeeper("");
// @ts-expect-error Without its types, this would pass.
createKeeper(7);
createKeeper(defineConfig({ networks: { base: { chain: "evm", chain_id: 8453, rpc: ["https://node.test"] } } }));
// @ts-expect-error The key is chain_id.
defineConfig({ networks: { base: { chain: "evm", chainId: 8453, rpc: ["https://node.test"] } } });
`;

const CLIENT_CONSUMER = `import { registryArc56 } from "edgekeeper/algorand";
import { type RegistryClient, registryAbi } from "edgekeeper/evm";
export const firstId = async (registry: RegistryClient): Promise<bigint | undefined> => (await registry.listTasks())[0]?.id;
// @ts-expect-error An id is a bigint.
export const cancel = (registry: RegistryClient) => registry.planCancel(["7"]);
console.log(registryArc56.name, registryAbi.length);
`;

/** Replaces the template's job, which asks a public API for its price. */
const LOCAL_JOB = `import { defineJob } from "edgekeeper/jobs";
import { parseAbi } from "viem";
const abi = parseAbi(["function update(uint256 height)"]);
export default defineJob(async ({ client, params }) => ({
  calls: [{ to: params.to, abi, functionName: "update", args: [await client.getBlockNumber()] }],
}));
`;

using scratch = mkdtempDisposableSync(join(tmpdir(), "edgekeeper-install-"));
// An empty cache makes the demo fetch anvil.
process.env.XDG_CACHE_HOME = join(scratch.path, "cache");
const sources = {
  tarball: `file:${await pack(scratch.path)}`,
  git: `git+${pathToFileURL(ROOT).href.replace(/\/$/, "")}`,
};
for (const [kind, source] of Object.entries(sources)) {
  const anvil = await startAnvil();
  await checkInstall(join(scratch.path, kind), source, anvil).finally(anvil.stop);
  console.log(`Installed from ${kind}: init, doctor, run, demo, the types and wrangler's build all work.`);
}

async function checkInstall(dir: string, source: string, anvil: Anvil): Promise<void> {
  mkdirSync(dir);
  writeFileSync(join(dir, "package.json"), "{}");
  await run(dir, "npm", "install", source);
  const strays = readdirSync(join(dir, "node_modules", manifest.name)).filter(
    (name) => !SHIPPED.includes(name) && name !== "node_modules",
  );
  assert.deepEqual(strays, []);
  assert.ok(!existsSync(join(dir, "node_modules/@foundry-rs")), "installing it fetches anvil");
  assert.equal((await edgekeeper(dir, "--version")).trim(), manifest.version);
  await assert.rejects(edgekeeper(dir, "run", "--env-file", "missing.env"), { code: 2 });
  assert.match(
    await edgekeeper(dir, "demo", "--executions", "1", "--port", "0", "--json"),
    /"event":"executed"/,
  );

  writeFileSync(join(dir, "consumer.mts"), CONSUMER);
  await typeCheck(dir, "consumer.mts");
  writeFileSync(join(dir, "clients.mts"), CLIENT_CONSUMER);
  await typeCheck(dir, "--skipLibCheck", "clients.mts");
  assert.match(await run(dir, process.execPath, "clients.mts"), /^Registry \d+/);

  const project = `${dir}-project`;
  const network = ["--chain-id", String(anvil.chainId), "--rpc", anvil.url];
  const job = ["--to", TARGET, "--call", "poke()", "--every", "1s"];
  const { address } = JSON.parse(
    await edgekeeper(dir, "init", project, ...network, ...job, "--generate-key", "--json"),
  );
  const { dependencies } = JSON.parse(readFileSync(join(project, "package.json"), "utf8"));
  assert.equal(dependencies.edgekeeper.replace(/#.*/, ""), source);
  await checkProject(project, address, anvil);
  assert.ok(!/ethersproject/.test(readFileSync(join(project, "out/index.js"), "utf8")), "it carries ethers");
  if (source.startsWith("file:")) await checkTemplate(dir, network, anvil);
}

/** A project with a code job passes its own test, type-checks, builds, and runs by itself and under wrangler. */
async function checkTemplate(dir: string, network: string[], anvil: Anvil): Promise<void> {
  const project = `${dir}-template`;
  const job = ["--template", "--to", TARGET, "--every", "1s"];
  const { address } = JSON.parse(
    await edgekeeper(dir, "init", project, ...network, ...job, "--generate-key", "--json"),
  );
  await run(project, "npm", "install");
  await run(project, "npm", "test");
  const lenient = ["--skipLibCheck", "--allowImportingTsExtensions"];
  await typeCheck(project, ...lenient, "jobs/price.ts", "jobs/price.test.ts");

  writeFileSync(join(project, "jobs/price.ts"), LOCAL_JOB);
  await checkProject(project, address, anvil);
  assert.match(readFileSync(join(project, "out/index.js"), "utf8"), /function update\(uint256 height\)/);
  assert.match(await edgekeeper(project, "simulate", "price"), /update/);

  await chainOf(anvil).setStorageAt({ address: TARGET, index: 0, value: zeroHash });
  const port = String(await freePort());
  const flags = ["--ip", "127.0.0.1", "--port", port, "--inspector-port", String(await freePort())];
  await using dev = start(project, ["node_modules/.bin/wrangler", "dev", ...flags]);
  const explain = () => `The job did not run under wrangler dev:\n${dev.output}`;
  await until(() => dev.output.includes("Ready on"), explain);
  // wrangler dev fires no cron trigger, so the first request is what starts the keeper.
  await fetch(`http://127.0.0.1:${port}/health`);
  await until(() => hasRun(anvil), explain);
}

async function checkProject(project: string, keeper: Hex, anvil: Anvil): Promise<void> {
  const chain = chainOf(anvil);
  await chain.setCode({ address: TARGET, bytecode: TARGET_CODE });
  await chain.setStorageAt({ address: TARGET, index: 0, value: zeroHash });
  await chain.setBalance({ address: keeper, value: parseEther("1") });

  await run(project, "npm", "install");
  await run(
    project,
    "node_modules/.bin/wrangler",
    "deploy",
    "--dry-run",
    "--outdir",
    "out",
    "--secrets-file",
    ".dev.vars",
  );
  await edgekeeper(project, "doctor");
  // A new job starts with its next tick, which the second run finds due.
  for (let runs = 0; runs < 2; runs++) await edgekeeper(project, "run", "--once", "--state", "state");
  assert.ok(await hasRun(anvil), "the job did not run");
}

function chainOf(anvil: Anvil) {
  return createTestClient({ mode: "anvil", transport: http(anvil.url) }).extend(publicActions);
}

async function hasRun(anvil: Anvil): Promise<boolean> {
  return Number(await chainOf(anvil).getStorageAt({ address: TARGET, slot: "0x0" })) === 1;
}

function typeCheck(dir: string, ...args: string[]): Promise<string> {
  return run(
    dir,
    join(ROOT, "node_modules/.bin/tsc"),
    "--noEmit",
    "--strict",
    "--module",
    "nodenext",
    ...args,
  );
}

function edgekeeper(dir: string, ...args: string[]): Promise<string> {
  return run(dir, "node_modules/.bin/edgekeeper", ...args);
}
