import { execFile } from "node:child_process";
import { globSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startAlgorandStandIn } from "../../devnet/algorand.ts";
import { startKeeper } from "../support/keeper.ts";

const MAIN = join(import.meta.dirname, "../../cli/main.ts");

async function keepOneNetwork() {
  const chain = await startAlgorandStandIn({ devMode: true });
  const toml = `[networks.local]
    chain = "algorand"
    genesis = "localnet"
    rpc = ["${chain.url}"]
    watch_only = true
    registry = ${await chain.deployRegistry()}`;
  const keeper = await startKeeper({ toml });
  onTestFinished(() => Promise.all([keeper.stop(), chain.stop()]));
  return { keeper, toml };
}

test("/health names a damaged state file, and following its advice mends the keeper", async () => {
  const { keeper } = await keepOneNetwork();
  await keeper.kill();
  const sizeOf = (file) => statSync(join(keeper.stateDir, file)).size;
  const [largestLog] = globSync("do/*/*.sqlite-wal", { cwd: keeper.stateDir }).sort(
    (a, b) => sizeOf(b) - sizeOf(a),
  );
  const file = largestLog.replace("-wal", "");
  const remove = (path, endings) => {
    for (const ending of endings) rmSync(join(keeper.stateDir, path + ending), { force: true });
  };
  function damage(path) {
    remove(path, ["-wal", "-shm"]);
    writeFileSync(join(keeper.stateDir, path), "not a database ".repeat(500));
  }

  damage(file);
  await keeper.restart();
  const { status, body } = await keeper.get("/health");
  expect([status, body.causes.length]).toEqual([503, 1]);
  expect(body.causes[0].text).toMatch(new RegExp(`${file}.*is damaged.*move that file away`));
  expect(keeper.logged("fatal")[0].reason).toContain("is damaged");

  await keeper.kill();
  remove(file, ["", "-wal", "-shm"]);
  const alarms = join(file, "../metadata.sqlite");
  damage(alarms);
  await expect(keeper.restart()).rejects.toThrow(/metadata.sqlite.*is damaged.*Delete it/);
  remove(alarms, ["", "-wal", "-shm"]);
  await keeper.restart();
  expect((await keeper.get("/health")).status).toBe(200);
}, 180_000);

test("a runtime that ends on the file size limit says so", async () => {
  const { keeper, toml } = await keepOneNetwork();
  await keeper.kill();
  const command = [process.execPath, MAIN, "run", "--once", "--state", join(keeper.stateDir, "limited")];
  const { code, stderr } = await promisify(execFile)(
    "bash",
    ["-c", 'ulimit -f 40; exec "$@"', "-", ...command],
    {
      cwd: keeper.stateDir,
      env: { PATH: process.env.PATH, EDGEKEEPER_TOML: toml },
    },
  ).catch((error) => error);
  expect([code, stderr]).toEqual([2, expect.stringMatching(/file size limit of 40960 bytes.*ulimit -f/)]);
}, 180_000);
