import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startLocalWorker } from "../../cli/local/worker.ts";
import { startAlgorandStandIn } from "../../devnet/algorand.ts";
import { ADMIN_TOKEN } from "../support/keeper.ts";

const ROOT = join(import.meta.dirname, "../..");
const VERSION_0_1_0 = "92aac6e";

/** Version 0.1.0's own way to start its own Worker, taken from the repository's history. */
async function releasedStarter(folder) {
  const archive = execFileSync("git", ["archive", VERSION_0_1_0], { cwd: ROOT, maxBuffer: 2 ** 28 });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return process.getBuiltinModule("module").createRequire(import.meta.url)(
    join(folder, "cli/local/worker.ts"),
  ).startLocalWorker;
}

test("networks keep what version 0.1.0 stored, however the config changes around them", async () => {
  const folder = mkdtempSync(join(tmpdir(), "edgekeeper-"));
  const chain = await startAlgorandStandIn({ devMode: true });
  onTestFinished(async () => {
    await chain.stop();
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  });
  const registry = await chain.deployRegistry();
  const keys = {};
  for (const name of ["K1", "K2", "K3", "K4", "K5"]) keys[name] = (await chain.newAccount()).mnemonic;

  /** Runs a Worker on the same state folder. Returns the names of the networks that are paused. */
  async function deploy(start, networks, { genesis = "localnet", pause = [] } = {}) {
    const tables = networks.split(" ").map((network) => {
      const [name, key] = network.split("=");
      return `[networks.${name}]
        chain = "algorand"
        genesis = "${genesis}"
        rpc = ["${chain.url}"]
        key = "\${${key}}"
        registry = ${registry}`;
    });
    const worker = await start({
      variables: { ...keys, ADMIN_TOKEN, EDGEKEEPER_TOML: tables.join("\n") },
      stateDir: join(folder, "state"),
      host: "127.0.0.1",
      port: 0,
      onEvent() {},
    });
    try {
      expect(await worker.operate({ kind: "start" })).toBe(true);
      const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
      for (const name of pause)
        await fetch(`${worker.url}/networks/${name}/pause`, { method: "POST", headers });
      const health = await (await fetch(`${worker.url}/health`, { headers })).json();
      return health.networks.filter(({ paused }) => paused).map(({ name }) => name);
    } finally {
      await worker.stop();
    }
  }

  const released = await releasedStarter(folder);
  const first = { genesis: "dockernet-v1", pause: ["a", "c"] };
  expect(await deploy(released, "a=K1 b=K2 c=K3", first)).toEqual(["a", "c"]);

  const paused = (networks) => deploy(startLocalWorker, networks);
  expect(await paused("new=K4 c=K3 b=K2 a=K1"), "upgraded, respelt and reordered").toEqual(["c", "a"]);
  expect(await paused("b=K2 c=K3"), "the first is removed").toEqual(["c"]);
  expect(await paused("renamed=K5 b=K2"), "a new name and a new key").toEqual(["renamed"]);
}, 240_000);
