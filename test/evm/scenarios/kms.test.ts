import { hexToBytes, parseEther } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { describe, expect, test } from "vitest";
import { answer } from "../../../devnet/fault-proxy.ts";
import { MockAwsKms } from "../../../devnet/kms/aws.ts";
import { onCall } from "../../../devnet/rpc-faults.ts";
import { everyRow, expectNoSecret, inMemory, SERVICES } from "../../keys/support.ts";
import { openKeeper } from "../../support/harness.ts";
import { SEND, swallow, transactionOf } from "../support/scene.ts";
import { useWorld } from "./world.ts";

const world = useWorld();

/** A keeper on the Free plan whose key is in a mock. Job N is run by hand, and counts its runs in slot N. */
async function open(
  Mock,
  { jobs = 1, settings = "", grace = "10m", isOwnKey = true, spoil = (_kms) => {} } = {},
) {
  const { node, clock, owner, newScene } = world();
  const scene = await newScene({ funds: 0n });
  const { kms, proxy: kmsProxy, route } = inMemory(Mock, clock);
  const secret = generatePrivateKey();
  const address = privateKeyToAddress(secret);
  await owner.sendTransaction({ to: address, value: parseEther("1") });
  const name = kms.addKey("secp256k1", hexToBytes(isOwnKey ? secret : generatePrivateKey()));
  spoil(kms);
  const slots = Array.from({ length: jobs }, (_, index) => index + 1);
  const toml = [
    `[networks.local]\nchain = "evm"\nchain_id = ${node.chainId}\nrpc = ["${node.url}"]\nconfirmations = 1`,
    `key = ${kms.toml(name)}\naddress = "${address}"\nalign_seconds = 10\n${settings}`,
    ...slots.map(
      (slot) =>
        `[networks.local.jobs.job${slot}]\non = "manual"\ngrace = "${grace}"\nto = "${scene.target}"\ncall = "work(uint256)"\nargs = [${slot}]`,
    ),
  ].join("\n");
  const run = openKeeper({ toml, variables: kms.variables, clock, fetch: route(scene.proxy.fetch) });
  await run.keeper.tick();
  const start = (some = slots) =>
    Promise.all(some.map((slot) => run.keeper.submit(`job${slot}`, "run", { kind: "manual" })));
  const executed = (count) => run.runUntil(() => run.events("executed").length >= count, { pollMs: 1_000 });

  async function expectEachRanOnce() {
    await executed(jobs);
    expect(await Promise.all(slots.map(scene.runs))).toEqual(slots.map(() => 1));
    expect(await owner.getTransactionCount({ address })).toBe(jobs);
    expect(run.events("scan_failed")).toEqual([]);
    expectNoSecret(kms.secrets, run.logs, run.keeper.report(), everyRow(run.sql));
  }
  const causes = () => run.keeper.report().causes;
  const alerts = () =>
    run
      .events("alert")
      .filter(({ status }) => status !== "event")
      .map(({ kind, status }) => `${kind} ${status}`);
  return { ...scene, ...run, kms, kmsProxy, address, start, executed, expectEachRanOnce, causes, alerts };
}

describe.each(SERVICES)("$name", ({ name, Mock, toSign }) => {
  test("a burst larger than the budget goes on in the next pass, and wastes no signature", async () => {
    const { keeper, kms, requests, start, sends, expectEachRanOnce } = await open(Mock, { jobs: 50 });
    await start();
    const before = requests.length;
    await keeper.tick();
    expect(requests.length - before).toBeLessThanOrEqual(45);
    expect(sends().length).toSatisfy((sent) => sent >= 30 && sent < 50);
    await expectEachRanOnce();
    // One more is the test at the start.
    expect(kms.signatures).toBe(51);
  });

  test("a denial is named before any work is due, and work resumes once it is mended", async () => {
    const opened = await open(Mock, { spoil: (kms) => kms.permissions.delete("sign") });
    const { keeper, kms, causes, alerts } = opened;
    const named = { kind: "signer_down", text: expect.stringContaining(`${name} denied ${toSign}`) };
    expect(causes()).toMatchObject([{ ...named, fix: expect.stringContaining(toSign) }]);
    await opened.start();
    await opened.runFor(25_000);
    expect(causes()).toMatchObject([named]);
    expect(keeper.tasks({ offset: 0, limit: 1 }).tasks).toMatchObject([{ failures: 0 }]);
    expectNoSecret(kms.secrets, everyRow(opened.sql));

    kms.permissions.add("sign");
    await opened.expectEachRanOnce();
    await opened.runUntil(() => causes().length === 0);
    expect(alerts()).toEqual(["signer_down problem", "signer_down recovered"]);
  });
});

test("a signature by another key is neither stored nor sent", async () => {
  const { keeper, address, start, runFor, causes, sends } = await open(MockAwsKms, { isOwnKey: false });
  await start();
  await runFor(4_000);
  expect(causes()).toMatchObject([{ text: expect.stringContaining(`not the key of ${address}`) }]);
  expect([keeper.report().flights, sends()]).toEqual([0, []]);
});

test("throttling in the middle of a burst leaves no gap in the nonces, and raises no alert", async () => {
  const { kmsProxy, start, events, alerts, expectEachRanOnce } = await open(MockAwsKms, { jobs: 12 });
  let asked = 0;
  kmsProxy.add(answer(400, { __type: "ThrottlingException" }), { when: () => ++asked === 4 });
  await start();
  await expectEachRanOnce();
  expect(events("signer_failed")).toMatchObject([{ reason: expect.stringContaining("is throttling") }]);
  expect([events("filling_gap"), alerts()]).toEqual([[], []]);
});

test("while the signer is down, a receipt is settled in the look that fails to bump the next nonce", async () => {
  const opened = await open(MockAwsKms, { jobs: 2, settings: 'bump_after = "1s"' });
  const { kms, proxy, events, causes } = opened;
  const lost = onCall(proxy, SEND, swallow, { when: (call) => transactionOf(call).nonce === 1 });
  await opened.start();
  await opened.keeper.tick();
  kms.state = "down";
  await world().clock.nextBlock();
  await opened.keeper.tick();
  expect([events("executed").length, events("signer_failed").length]).toEqual([1, 1]);
  expect(causes()).toEqual([]);

  await opened.runFor(14_000);
  expect(causes()).toMatchObject([{ kind: "signer_down", text: expect.stringContaining("AWS KMS is down") }]);
  kms.state = "up";
  await opened.runUntil(() => events("bumped").length > 0);
  lost.remove();
  await opened.expectEachRanOnce();
  expect(opened.alerts()).toEqual(["signer_down problem", "signer_down recovered"]);
});

test("a run that is missed for want of a signature says so", async () => {
  const { kms, start, runUntil, events } = await open(MockAwsKms, { grace: "20s" });
  kms.state = "throttled";
  await start();
  const missed = await runUntil(() => events("missed")[0]);
  expect(missed.reason).toContain("AWS KMS is throttling");
});
