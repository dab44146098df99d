import { encodeFunctionData, maxUint256, minInt256, parseAbi, parseEther, parseGwei } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { answer, startFaultProxy } from "../../devnet/fault-proxy.ts";
import { callsOf, onCall, rpcError, rpcResult } from "../../devnet/rpc-faults.ts";
import { Misconfigured } from "../../keeper/core/errors.ts";
import { Rig } from "./support/rig.ts";
import { CONTRACTS, SUBJECT, startScene } from "./support/scene.ts";

const scene = await startScene();
const { client, proxy } = scene;
afterAll(scene.stop);
beforeEach(async () => {
  proxy.clear();
  await client.setBalance({ address: scene.address, value: parseEther("10") });
  await scene.setBaseFee(parseGwei("1"));
});

const job = (call: string, args: string, more = "", to = SUBJECT) =>
  `every = "1s"\nto = "${to}"\ncall = "${call}"\nargs = ${args}\n${more}`;
const work = (more = "") => job("work(uint256)", "[0]", more);
const simulate = (body: string, settings = "") =>
  new Rig(scene, { settings, jobs: { job: body } }).simulate();
const failureOf = async (body: string, settings = "") =>
  (await simulate(body, settings)).failedAttempts[0]?.failure;
async function run(body: string) {
  const [flight] = await new Rig(scene, { jobs: { job: body } }).send();
  return client.waitForTransactionReceipt({ hash: flight.txIds[0] });
}

const noSuchMethod = rpcError(-32601, "the method does not exist/is not available");
const NODES = {
  "a full node": () => {},
  "a node without eth_simulateV1": () => onCall(proxy, "eth_simulateV1", noSuchMethod),
  "a node with no overrides either": () => {
    onCall(proxy, "eth_simulateV1", noSuchMethod);
    onCall(proxy, "eth_call", rpcError(-32602, "invalid params"), {
      when: ({ params }) => params.length > 2,
    });
  },
};

describe.each(Object.keys(NODES))("on %s", (node) => {
  const slot = Object.keys(NODES).indexOf(node) + 1;
  beforeEach(() => void NODES[node]());

  test("a target that swallows running out of gas gets enough for its work", async () => {
    await run(job("swallow(uint256)", `[${slot}]`));
    expect(await scene.runs(slot)).toBe(1);
  });

  test("a revert is the target's, in its own words, even when they sound like a node's", async () => {
    await scene.write("refuse", 50, "rate limit exceeded: insufficient funds for batch");
    expect(await failureOf(job("work(uint256)", "[50]"))).toEqual({
      kind: "simulation_reverted",
      cause: "target",
      reason: "execution reverted: rate limit exceeded: insufficient funds for batch",
    });
  });

  test("a call sees the real base fee and gas price", async () => {
    expect((await failureOf(job("whileGasIsFree()", "[]"))).reason).toContain("gas is too dear");
  });

  test("an address with no contract is refused", async () => {
    const to = privateKeyToAddress(generatePrivateKey());
    const failure = await failureOf(job("work(uint256)", "[0]", "", to));
    expect(failure).toMatchObject({ cause: "task", reason: expect.stringContaining(`no contract at ${to}`) });
  });

  test("gas_limit is used as it is, and one that is too low or too high is named", async () => {
    expect((await simulate(work("gas_limit = 123456"))).txs[0].payload.gas).toBe(123_456n);
    expect((await failureOf(work("gas_limit = 22000"))).reason).toMatch(
      /needs \d+ gas, and gas_limit is 22000/,
    );
    expect((await failureOf(work("gas_limit = 900000000"))).reason).toContain("that a block holds");
  });

  test("an empty account is never the target's fault", async () => {
    await client.setBalance({ address: scene.address, value: 0n });
    for (const more of ["", 'value = "1 ETH"']) {
      const { txs, failedAttempts } = await simulate(work(more));
      expect(txs.length + failedAttempts.filter(({ failure }) => failure.cause === "keeper").length).toBe(1);
    }
  });
});

test("a gateway that refuses a whole request for one method is asked without it next time", async () => {
  const refusal = { jsonrpc: "2.0", id: null, error: { code: -32601, message: "method not allowed" } };
  proxy.add(answer(403, refusal), {
    when: (request) => callsOf(request).some(({ method }) => method === "eth_simulateV1"),
  });
  const rig = new Rig(scene, { jobs: { job: work() } });
  await rig.simulate().catch(() => {});
  expect((await rig.simulate()).txs).toHaveLength(1);
});

test("with only an estimate to go by, a call still runs", async () => {
  onCall(proxy, ["eth_simulateV1", "eth_createAccessList"], noSuchMethod);
  await run(job("work(uint256)", "[60]"));
  expect(await scene.runs(60)).toBe(1);
});

test("an estimate that no block could hold is not signed", async () => {
  onCall(proxy, "eth_estimateGas", rpcResult("0xffffffffff"));
  expect(await failureOf(work())).toEqual({
    kind: "not_sent",
    cause: "keeper",
    reason: expect.stringContaining("than a block holds"),
  });
});

test("the caps bound a bid, and a market above them is nobody's fault", async () => {
  const { payload } = (await simulate(work(), 'max_gas_price = "1.5 gwei"')).txs[0];
  expect(payload.fees).toEqual({ cap: parseGwei("1.5"), tip: parseGwei("0.5") });
  const maxFee = payload.gas * parseGwei("2.5");
  expect((await simulate(work(), `max_fee = "${maxFee} wei"`)).txs[0].cost).toBe(maxFee);

  const tooDear = (cap: string) => ({
    kind: "not_sent",
    cause: "keeper",
    reason: expect.stringContaining(cap),
  });
  expect(await failureOf(work(), 'max_gas_price = "0.5 gwei"')).toEqual(tooDear("max_gas_price is 0.5 gwei"));
  expect(await failureOf(work(), 'max_fee = "0.00001 ETH"')).toEqual(tooDear("max_fee is 0.00001 ETH"));
});

test("a rollup's oracle prices the first transaction, before any receipt has shown its fee", async () => {
  const oracle = "0x420000000000000000000000000000000000000F";
  await client.setCode({ address: oracle, bytecode: CONTRACTS.FeeOracle.deployedBytecode });
  const [{ cost, payload }] = (await simulate(work())).txs;
  await client.setCode({ address: oracle, bytecode: "0x" });
  expect(cost - payload.gas * payload.fees.cap).toBeGreaterThan(150n * 10n ** 12n);
});

test("work beyond the budget is left for the next pass, with enough kept to send the rest", async () => {
  const jobs = Object.fromEntries(Array.from({ length: 60 }, (_, index) => [`job${index}`, work()]));
  const rig = new Rig(scene, { settings: "batch_size = 6", jobs });
  rig.budget = 20;
  const { txs, failedAttempts } = await rig.simulate();
  expect(txs.length).toBeGreaterThan(20);
  expect(failedAttempts).toEqual([]);
  expect(rig.requests + txs.length / 6).toBeLessThanOrEqual(20);
});

test("a node on another chain is passed over, and refused by name when it is the only one", async () => {
  const other = await startFaultProxy(scene.anvil.url);
  onCall(other, "eth_chainId", rpcResult("0x1"));
  await new Rig(scene, { rpc: [other.url, proxy.url] }).open().clock.head();
  const alone = new Rig(scene, { rpc: [other.url] }).open().clock.head();
  await expect(alone).rejects.toThrow(Misconfigured);
  await expect(alone).rejects.toThrow("it serves chain 1, but chain_id is 31337");
  expect(new Set(other.requests.flatMap(callsOf).map(({ method }) => method))).toEqual(
    new Set(["eth_chainId"]),
  );
  await other.stop();
});

test("arguments of every ABI type reach the contract whole", async () => {
  const call = "anything(uint256,int256,bool,address,bytes,bytes4,string,uint64[],(uint8,string[])[2])";
  const written = `["${maxUint256}", "${minInt256}", true, "${SUBJECT}", "0x00ff", "0x01020304", "naïve ☃",
    [9007199254740993, 0], [[1, ["a", ""]], [255, []]]]`;
  const args = [maxUint256, minInt256, true, SUBJECT, "0x00ff", "0x01020304", "naïve ☃"];
  const lists = [
    [2n ** 53n + 1n, 0n],
    [
      [1, ["a", ""]],
      [255, []],
    ],
  ];
  await run(job(call, written));
  expect(await scene.read("recorded")).toBe(
    encodeFunctionData({ abi: parseAbi([`function ${call}`]), args: [...args, ...lists] }),
  );
});
