import { encodeAddress, seedFromMnemonic } from "algosdk";
import { describe, expect, test } from "vitest";
import { generateAccount } from "../../devnet/algorand.ts";
import { MockAwsKms } from "../../devnet/kms/aws.ts";
import { algorandToml } from "../algorand/support/config.ts";
import { jobScene } from "../algorand/support/job-scene.ts";
import { algorandConfig } from "../cli/creators/support.ts";
import { invoke } from "../cli/invoke.ts";
import { ON_REAL_ALGOD } from "../support/algod.ts";
import { openKeeper } from "../support/harness.ts";
import { everyRow, expectNoSecret, inMemory, listening, rekey, SERVICES } from "./support.ts";

/** The keeper's account, and a key in a mock or in a secret. `holder` is the account whose key that is. */
async function setScene(Mock, { isOwnKey = true } = {}) {
  const { chain, clock, app, account, node } = await jobScene();
  const holder = isOwnKey ? account : generateAccount();
  const { kms, route } = inMemory(Mock ?? MockAwsKms, clock);
  const key = Mock ? kms.toml(kms.addKey("Ed25519", seedFromMnemonic(holder.mnemonic))) : '"${KEY}"';

  function open({ registry = undefined, jobs = "" }) {
    const more = `address = "${account.address}"\nalign_seconds = 5\n${jobs}`;
    const toml = algorandToml({ urls: [chain.url], token: chain.token, registry, more });
    const run = openKeeper({
      toml: toml.replace(/key = .*/, () => `key = ${key}`),
      variables: { ...kms.variables, KEY: holder.mnemonic },
      clock,
      fetch: route(node.fetch),
    });
    const executed = (count) =>
      run.runUntil(() => run.events("executed").length >= count, { withinMs: 90_000 });
    return { ...run, executed, causes: () => run.keeper.report().causes };
  }

  const job = `[networks.local.jobs.poke]\non = "manual"\nto = ${app}\nraw_args = []`;
  return { chain, app, account, holder, kms, open, job, rekey: () => rekey(chain, account, holder) };
}

describe.each(SERVICES)("$name", ({ Mock }) => {
  test("serves more upkeeps than one pass can sign, each once, and wastes no signature", async () => {
    const { chain, kms, open } = await setScene(Mock);
    const [registry, target] = [await chain.deployRegistry(), await chain.deployDemoTarget()];
    await chain.registerAll(registry, Array(50).fill({ target, intervalRounds: 150n }));
    await chain.advance(150);
    const { executed, events, logs, sql, causes } = open({ registry });
    await executed(50);
    expect(await chain.counter(target)).toBe(50n);
    // One more is the test at the start.
    expect([kms.signatures, events("scan_failed"), causes()]).toEqual([51, [], []]);
    expectNoSecret(kms.secrets, logs, everyRow(sql));
  });
});

test.each([
  ["a secret", undefined, "misconfigured", "is not rekeyed to the key's"],
  ...SERVICES.map(({ name, Mock }) => [name, Mock, "signer_down", "not the key of"]),
])("%s serves an account once that is rekeyed to it", async (_name, Mock, kind, words) => {
  const { chain, app, account, holder, open, rekey, job } = await setScene(Mock, { isOwnKey: false });
  const { keeper, runUntil, runFor, executed, events, causes } = open({ jobs: job });
  await keeper.tick();
  await keeper.submit("poke", "run", { kind: "manual" });
  await keeper.tick();
  expect(causes()).toContainEqual(expect.objectContaining({ kind, text: expect.stringContaining(words) }));
  expect(events("sent")).toEqual([]);

  // By now every retry has reached its longest wait. On a real node that would take too long.
  if (!ON_REAL_ALGOD) await runFor(120_000);
  await rekey();
  await executed(1);
  await runUntil(() => causes().length === 0);
  const { txn } = await chain.algod.pendingTransactionInformation(events("executed")[0].tx_id).do();
  expect([String(txn.txn.sender), String(txn.sgnr)]).toEqual([account.address, holder.address]);
  expect([await chain.counter(app), keeper.report().address]).toEqual([1n, account.address]);
});

test("an outage is the signer's: no upkeep backs off, and no node is blamed", async () => {
  const { chain, kms, open, rekey } = await setScene(MockAwsKms, { isOwnKey: false });
  await rekey();
  const [registry, target] = [await chain.deployRegistry(), await chain.deployDemoTarget()];
  await chain.register(registry, { target, policy: 1n });
  await chain.advance(10);
  kms.state = "down";
  const { keeper, runUntil, executed, events, causes } = open({ registry });
  await runUntil(() => causes().length > 0);
  expect(causes()).toMatchObject([{ kind: "signer_down", text: expect.stringContaining("AWS KMS is down") }]);
  expect(keeper.tasks({ offset: 0, limit: 1 }).tasks).toMatchObject([{ failures: 0 }]);
  expect([events("node_fault"), events("scan_failed")]).toEqual([[], []]);
  kms.state = "up";
  await executed(1);
});

test.each(SERVICES)("a creator's rekeyed account deploys and registers through $name", async ({ Mock }) => {
  const { chain, account } = await jobScene({ devMode: true });
  const [kms, holder, target] = [await listening(Mock), generateAccount(), await chain.deployDemoTarget()];
  await rekey(chain, account, holder);
  const env = {
    ...kms.variables,
    CREATOR_KEY: kms.addKey("Ed25519", seedFromMnemonic(holder.mnemonic)),
    CREATOR_KMS_ENDPOINT: kms.url,
    CREATOR_ADDRESS: account.address,
  };
  async function send(line) {
    const flags = ["--config", algorandConfig(chain), "--yes", "--json"];
    const { code, stdout, stderr } = await invoke([...line.split(" "), ...flags], { env });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  }
  const { registry } = await send("registry deploy");
  await send(`upkeep register --registry ${registry} --to ${target} --call tick()uint64 --every 10`);
  const upkeep = await chain.upkeep(BigInt(registry), 0n);
  expect([encodeAddress(upkeep.creator), upkeep.target]).toEqual([account.address, target]);
});
