import { join } from "node:path";
import { getApplicationAddress } from "algosdk";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { examine } from "../../cli/doctor/doctor.ts";
import { createRegistry } from "../../clients/algorand/transactions.ts";
import { ALGORAND } from "../config/samples.ts";
import { ON_REAL_ALGOD, startAlgod } from "../support/algod.ts";
import { openKeeper } from "../support/harness.ts";
import { finding, folderWith } from "./invoke.ts";

const chain = await startAlgod();
const keeper = await chain.newAccount();
const target = await chain.deployDemoTarget();
afterAll(() => chain.stop());

const tomlFor = ({ url, token }, more) =>
  ALGORAND.replace(/rpc = .*/, `rpc = [{ url = "${url}", token = "${token}" }]`) + more;

function examined(toml, account = keeper) {
  const dir = folderWith({ "keeper.toml": toml, env: `KEEPER_MNEMONIC=${account.mnemonic}` });
  return examine({ config: join(dir, "keeper.toml"), envFile: join(dir, "env") });
}

test("passes a sound registry and job, and executes neither", async () => {
  const registry = await chain.deployRegistry();
  const id = await chain.register(registry, { target });
  await chain.advance(10);
  const jobs = `[networks.algo.jobs.tick]\nevery = "1h"\nto = ${target}\ncall = "tick()uint64"
    [networks.algo.jobs.wrong]\nevery = "1h"\nto = ${target}\ncall = "nothing()void"`;
  const findings = await examined(tomlFor(chain, `registry = ${registry}\n${jobs}`));

  expect(findings).toContainEqual(finding("ok", "registry", "1 task"));
  expect(findings).toContainEqual(finding("ok", "solvency", "1 ALGO"));
  expect(findings).toContainEqual(finding("ok", "job tick", "0.001 ALGO"));
  expect(findings.filter(({ status }) => status === "fail")).toEqual([
    finding("fail", "job wrong", "", keeper.address),
  ]);
  expect(await chain.upkeep(registry, id)).toMatchObject({ balance: 1_000_000n });
  expect(await chain.balance(keeper.address)).toBe(100_000_000n);
});

test("A5: names an app that is mistyped, is no registry, or is on another network", async () => {
  expect(await examined(tomlFor(chain, "registry = 987654321"))).toContainEqual(
    finding("fail", "registry", "987654321 does not exist"),
  );
  expect(await examined(tomlFor(chain, `registry = ${target}`))).toContainEqual(
    finding("fail", "registry", "not an Arcron registry"),
  );
  expect(await examined(tomlFor(chain, "").replace("localnet", "testnet"))).toContainEqual(
    finding("fail", "node 1", "another chain"),
  );
});

test("A16: finds a registry that lacks its own 0.1 ALGO, empty or not", async () => {
  const creation = await chain.send(createRegistry(await chain.payer()), chain.funder);
  const registry = creation.applicationIndex;
  const toml = tomlFor(chain, `registry = ${registry}`);
  const insolvent = finding("fail", "solvency", "lacks 0.1 ALGO", String(getApplicationAddress(registry)));

  expect(await examined(toml)).toContainEqual(insolvent);
  // Only a deposit of over 0.1 ALGO can open such an account.
  await chain.register(registry, { target, callArgs: [new Uint8Array(200)] });
  expect(await examined(toml)).toContainEqual(insolvent);
  await chain.fund(String(getApplicationAddress(registry)), 100_000n);
  expect(await examined(toml)).toContainEqual(finding("ok", "solvency"));
});

test("says whether the relay is the keeper's own, and can be used on this node", async () => {
  const [registry, own, foreign] = await Promise.all([
    chain.deployRegistry(),
    chain.deployRelay(keeper),
    chain.deployRelay(chain.funder),
  ]);
  const withRelay = (relay) => examined(tomlFor(chain, `registry = ${registry}\nrelay = ${relay}`));
  expect(await withRelay(own)).toContainEqual(
    (await chain.isDevMode()) ? finding("fail", "relay", "dev mode") : finding("ok", "relay"),
  );
  expect(await withRelay(foreign)).toContainEqual(
    finding("fail", "relay", "another account", "relay deploy"),
  );
});

test.skipIf(ON_REAL_ALGOD)("warns of a node that lists boxes by name only", async () => {
  const older = await startAlgod({ olderNode: true });
  onTestFinished(() => older.stop());
  const findings = await examined(tomlFor(older, `registry = ${await older.deployRegistry()}`));
  expect(findings).toContainEqual(finding("warn", "node 1", "without their values"));
});

test.skipIf(ON_REAL_ALGOD)("its estimate of rows is near what the keeper writes, and errs high", async () => {
  let nowMs = Date.UTC(2027, 0, 1, 1);
  const clock = {
    nowMs: () => nowMs,
    sleep: async (ms) => {
      nowMs += ms;
    },
  };
  const timed = await startAlgod({ clock });
  onTestFinished(() => timed.stop());
  const [account, registry, app] = [
    await timed.newAccount(),
    await timed.deployRegistry(),
    await timed.deployDemoTarget(),
  ];
  await timed.register(registry, { target: app, intervalRounds: 20n });
  const toml = tomlFor(
    timed,
    `registry = ${registry}\n[networks.algo.jobs.tick]\nevery = "2m"\nto = ${app}\ncall = "tick()uint64"`,
  );
  const { text } = (await examined(toml, account)).find(({ check }) => check === "load");

  timed.hurries = false;
  const fetch = (url, init) => timed.standIn.fetch(new Request(url, init));
  const running = openKeeper({ toml, variables: { KEEPER_MNEMONIC: account.mnemonic }, clock, fetch });
  await running.runFor(30 * 60_000);
  const ratio =
    Number(/([\d,]+) rows/.exec(text)[1].replaceAll(",", "")) /
    (48 * running.keeper.report().today.rowsWritten);
  expect(ratio).toBeGreaterThan(0.8);
  expect(ratio).toBeLessThan(2);
});

test("reckons the load of a registry with no job beside it by the usual round", async () => {
  const registry = await chain.deployRegistry();
  await chain.register(registry, { target, intervalRounds: 1_000n });
  const findings = await examined(tomlFor(chain, `registry = ${registry}`));
  expect(findings).toContainEqual(finding("ok", "load", "About 2,900 Durable Object requests"));
});
