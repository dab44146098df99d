// The whole Worker, on a real geth, with a key in local-kms.
import { createWalletClient, http, parseEther, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import { deployContract, mined } from "../../devnet/evm-registry.ts";
import { hold, startFaultProxy } from "../../devnet/fault-proxy.ts";
import { startGeth } from "../../devnet/geth.ts";
import { MockAwsKms } from "../../devnet/kms/aws.ts";
import { startLocalKms } from "../../devnet/kms/local-kms.ts";
import { callsOf } from "../../devnet/rpc-faults.ts";
import { folderWith, invoke } from "../cli/invoke.ts";
import { CONTRACTS, SEND } from "../evm/support/scene.ts";
import { startKeeper } from "../support/keeper.ts";
import { findProgram } from "../support/programs.ts";
import { expectNoSecret } from "./support.ts";

const program = findProgram("local-kms");
const { variables, secrets } = new MockAwsKms();
const SLOTS = [1, 2, 3];
/** A keeper signs a test message each time that it starts. */
const TESTS_AT_START = 1;
const PATIENTLY = { timeout: 60_000, interval: 200 };

describe.skipIf(!program)("a key in local-kms", () => {
  let geth;
  let kms;
  let owner;
  beforeAll(async () => {
    [geth, kms] = await Promise.all([startGeth({ blockTimeSeconds: 1 }), startLocalKms(program)]);
    owner = createWalletClient({
      account: privateKeyToAccount(geth.keys[0]),
      chain: { ...foundry, id: geth.chainId },
      transport: http(geth.url),
      pollingInterval: 100,
    }).extend(publicActions);
  });
  afterAll(() => Promise.all([geth.stop(), kms.stop()]));

  async function fundedKey() {
    const key = await kms.createKey();
    await mined(owner, owner.sendTransaction({ to: key.address, value: parseEther("1") }));
    return key;
  }

  /** A keeper with three runs waiting. It is paused, so that `resume` starts them as one burst. */
  async function setScene() {
    const { arn, address } = await fundedKey();
    const subject = {
      address: await deployContract(owner, CONTRACTS.Subject.bytecode),
      abi: CONTRACTS.Subject.abi,
    };
    const [node, signer] = await Promise.all([startFaultProxy(geth.url), startFaultProxy(kms.url)]);
    const toml = [
      `[networks.local]\nchain = "evm"\nchain_id = ${geth.chainId}\nrpc = ["${node.url}"]\nconfirmations = 1`,
      `key = { aws_kms = "${arn}", endpoint = "${signer.url}" }\naddress = "${address}"\nbump_after = "5m"`,
      ...SLOTS.map(
        (slot) =>
          `[networks.local.jobs.job${slot}]\non = "manual"\nto = "${subject.address}"\ncall = "work(uint256)"\nargs = [${slot}]`,
      ),
    ].join("\n");
    const keeper = await startKeeper({ toml, variables });
    onTestFinished(() => Promise.all([keeper.stop(), node.stop(), signer.stop()]));
    await keeper.post("/networks/local/pause");
    for (const slot of SLOTS) expect((await keeper.post(`/networks/local/run/job${slot}`)).status).toBe(202);
    signer.takeRequests();

    const sent = () =>
      new Set(node.requests.flatMap(callsOf).flatMap((call) => (call.method === SEND ? call.params : [])));
    async function expectEachRanOnce() {
      await keeper.waitFor("executed", {}, { count: SLOTS.length });
      const runs = SLOTS.map((slot) =>
        owner.readContract({ ...subject, functionName: "runs", args: [slot] }),
      );
      expect(await Promise.all(runs)).toEqual([1n, 1n, 1n]);
      expect(await owner.getTransactionCount({ address, blockTag: "pending" })).toBe(SLOTS.length);
      expect(sent().size).toBe(SLOTS.length);
      expectNoSecret(secrets, keeper.events, await keeper.get("/health"));
    }
    // The reply never comes if the keeper is killed first.
    const resume = () => void keeper.post("/networks/local/resume").catch(() => {});
    return { keeper, node, signer, arn, sent, resume, expectEachRanOnce };
  }

  test("kill -9 between signing and storing doubles nothing", async () => {
    const { keeper, signer, sent, resume, expectEachRanOnce } = await setScene();
    // The keeper gets two of the burst's signatures. It stores none while it waits for the third.
    const third = hold("reply");
    signer.add(third, { when: () => signer.requests.length === 3, times: 1 });
    resume();
    await third.reached;
    await vi.waitUntil(() => signer.requests.filter(({ status }) => status === 200).length >= 2, PATIENTLY);
    await keeper.kill();
    expect(sent().size).toBe(0);

    await keeper.restart();
    await expectEachRanOnce();
    expect(signer.requests.length).toBe(2 * SLOTS.length + TESTS_AT_START);
  });

  test.each(["request", "reply"])(
    "kill -9 while a send's %s is under way signs nothing anew",
    async (what) => {
      const { keeper, node, signer, resume, expectEachRanOnce } = await setScene();
      const send = hold(what);
      node.add(send, { when: ({ body }) => body.includes(SEND), times: 1 });
      resume();
      await send.reached;
      await keeper.restart();
      await expectEachRanOnce();
      expect(signer.requests.length).toBe(SLOTS.length + TESTS_AT_START);
    },
  );

  test("a creator deploys a registry with it", async () => {
    const { arn, address } = await fundedKey();
    const toml = `[networks.local]\nchain = "evm"\nchain_id = ${geth.chainId}\nrpc = ["${geth.url}"]\nwatch_only = true`;
    const { stdout, stderr } = await invoke(["registry", "deploy", "--yes", "--json"], {
      cwd: folderWith({ "keeper.toml": toml }),
      env: { ...variables, CREATOR_KEY: arn, CREATOR_KMS_ENDPOINT: kms.url },
    });
    expect(stdout, stderr).not.toBe("");
    const registry = { address: JSON.parse(stdout).registry, abi: registryAbi };
    expect(await owner.readContract({ ...registry, functionName: "owner" })).toBe(address);
  });

  test("a disabled key is named in /health, and work resumes once it is enabled", async () => {
    const { keeper, arn, resume, expectEachRanOnce } = await setScene();
    await kms.call("DisableKey", { KeyId: arn });
    resume();
    await keeper.waitFor("alert", { kind: "signer_down", status: "problem" });
    const health = await keeper.get("/health");
    expect(health.status).toBe(503);
    expect(health.body.causes).toMatchObject([
      { kind: "signer_down", fix: expect.stringContaining("Enable") },
    ]);

    await kms.call("EnableKey", { KeyId: arn });
    await expectEachRanOnce();
    await vi.waitUntil(async () => (await keeper.get("/health")).status === 200, PATIENTLY);
  });
});
