import { encodeFunctionData, parseEther, parseGwei, toFunctionSelector, zeroAddress } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { afterAll, beforeEach, describe, expect, test } from "vitest";
import { capBatch, onCall, rpcError } from "../../devnet/rpc-faults.ts";
import { BudgetSpent } from "../../keeper/core/errors.ts";
import { compileChainlink } from "./support/chainlink.ts";
import { Rig } from "./support/rig.ts";
import { CONTRACTS, SUBJECT, startScene, whenWanted } from "./support/scene.ts";

const scene = await startScene();
const { client, proxy } = scene;
afterAll(scene.stop);
beforeEach(async () => {
  proxy.clear();
  await client.setBalance({ address: scene.address, value: parseEther("10") });
  await client.mine({ blocks: 1 });
});

const newAddress = () => privateKeyToAddress(generatePrivateKey());
const job = (condition: string) => `every = "1s"\nto = "${SUBJECT}"\ncall = "work(uint256)"\n${condition}`;
const when = (call: string, args = [], more = "") =>
  job(`args = [0]\nwhen = { call = "${call}", args = ${JSON.stringify(args)} ${more} }`);
const resolver = (call: string, args = []) =>
  job(`resolver = { call = "${call}", args = ${JSON.stringify(args)} }`);
const upkeep = (address: string) => `every = "1s"\nupkeep = "${address}"`;
const idle = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, slot) => [`idle${slot}`, whenWanted(1_000 + slot)]));
const outcomes = (checks) =>
  Object.fromEntries(Object.entries(checks).map(([name, { kind }]) => [name, kind]));

const hasOverrides = (call) => call.params.length > 2;
const NODES = {
  "a full node": () => {},
  "a node that refuses overrides": () =>
    onCall(proxy, "eth_call", rpcError(-32602, "too many arguments, want at most 2"), { when: hasOverrides }),
  "a node that ignores overrides": () =>
    onCall(proxy, "eth_call", (call, forward) => forward({ params: call.params.slice(0, 2) }), {
      when: hasOverrides,
    }),
};

describe.each(Object.keys(NODES))("on %s", (node) => {
  beforeEach(() => void NODES[node]());

  test.each([
    ["alone", 0],
    ["among many", 250],
  ])("each check sees its own sender, price, gas and state, %s", async (_, others) => {
    const stranger = newAddress();
    await client.setBalance({ address: stranger, value: parseEther("10") });
    const trueOnes = {
      write1: when("isFirstToWrite()"),
      write2: when("isFirstToWrite()"),
      keeper: when("isFrom(address)", [scene.address]),
      gas: when("hasGas(uint256)", ["9900000"]),
      balance: when("callerHolds(uint256,uint256)", [`${parseEther("9.9")}`, `${parseEther("10.1")}`]),
      account: when("isFromAccount()"),
      stranger: when("isFrom(address)", [stranger], `, from = "${stranger}"`),
    };
    const hostile = { long: when("answerAtLength(uint256)", ["100000"]), greedy: when("burnAll()") };
    const jobs = {
      ...hostile,
      ...trueOnes,
      wrongSender: when("isFrom(address)", [stranger]),
      ...idle(others),
    };

    const checks = await new Rig(scene, { jobs }).check();
    const called = Object.keys(checks).filter((name) => checks[name].kind === "send");
    expect(called).toEqual(["long", ...Object.keys(trueOnes)]);
    expect(checks.greedy.failure).toMatchObject({
      cause: "target",
      reason: expect.stringMatching(/out ?of ?gas/i),
    });
    expect(Object.values(checks).filter(({ kind }) => kind === "skip")).toHaveLength(others + 1);
  });

  test("a resolver sees the real gas price, even when the keeper could not buy a check's gas", async () => {
    await scene.write("want", 7, 7);
    await client.setBalance({ address: scene.address, value: parseEther("0.001") });
    const jobs = {
      dear: resolver("checker(uint256,uint256)", [7, "1"]),
      cheap: resolver("checker(uint256,uint256)", [7, `${parseGwei("100")}`]),
    };
    const { dear, cheap } = await new Rig(scene, { jobs }).check();
    expect(dear).toMatchObject({ kind: "skip", note: "Gas is too dear" });
    const data = encodeFunctionData({ abi: CONTRACTS.Subject.abi, functionName: "work", args: [7] });
    expect(cheap.calls[0].data).toBe(data);
  });
});

test("1,000 false conditions take three requests, with the node's identity", async () => {
  const rig = new Rig(scene, { jobs: idle(1_000) });
  const checks = Object.values(await rig.check());
  expect(checks.filter(({ kind }) => kind === "skip")).toHaveLength(1_000);
  expect(rig.requests).toBe(3);
});

test("checks that the budget cannot cover are left unanswered, and six requests at most are open", async () => {
  NODES["a node that refuses overrides"]();
  proxy.add(capBatch(10));
  const rig = new Rig(scene, { jobs: idle(1_000) });
  await expect(rig.check()).rejects.toThrow(BudgetSpent);
  const answered = Object.keys(await rig.check());
  expect(answered.length).toBeGreaterThan(100);
  expect(answered).toEqual(rig.jobs.slice(0, answered.length));
  expect(rig.requests).toBeLessThan(30);
  expect(rig.mostAtOnce).toBeLessThanOrEqual(6);
});

test("a check that the node cannot answer is the node's fault, and spoils no other", async () => {
  const selector = toFunctionSelector("hasGas(uint256)");
  onCall(proxy, "eth_call", rpcError(-32000, "execution aborted (timeout = 5s)"), {
    when: ({ params }) => params[0].data.startsWith(selector),
  });
  const checks = await new Rig(scene, { jobs: { slow: when("hasGas(uint256)", [1]), ...idle(1) } }).check();
  expect(checks).toMatchObject({ slow: { failure: { cause: "keeper" } }, idle0: { kind: "skip" } });
});

test("a revert is a failure, unless the job says that it means false; running out of gas never does", async () => {
  const jobs = {
    strict: when("wantedOrRevert(uint256)", [9]),
    lenient: when("wantedOrRevert(uint256)", [9], ", revert_is_false = true"),
    greedy: when("burnAll()", [], ", revert_is_false = true"),
  };
  const checks = await new Rig(scene, { jobs }).check();
  expect(outcomes(checks)).toEqual({ strict: "failed", lenient: "skip", greedy: "failed" });
  expect(checks.strict.failure.reason).toContain(toFunctionSelector("NotDue(uint256)"));
});

test("says what is wrong with a check that gives no usable answer", async () => {
  const [nowhere, streams] = [newAddress(), newAddress()];
  await client.setCode({ address: streams, bytecode: CONTRACTS.StreamsUpkeep.deployedBytecode });
  await client.mine({ blocks: 1 });
  const jobs = {
    nowhere: upkeep(nowhere),
    streams: upkeep(streams),
    panic: when("divide(uint256)", [0]),
    shape: resolver("wanted(uint256)", [1]),
    treacherous: resolver("treacherousChecker()"),
  };
  const reasons = Object.values(await new Rig(scene, { jobs }).check()).map(({ failure }) => failure.reason);
  expect(reasons).toEqual([
    expect.stringContaining(`Is there a contract at ${nowhere}`),
    expect.stringContaining("StreamsLookup is unsupported"),
    expect.stringContaining("division by zero"),
    expect.stringContaining("must return (bool, bytes)"),
    `its resolver asked for ${toFunctionSelector("want(uint256,uint256)")}, but the job may call only work(uint256)`,
  ]);
});

test("a resolver's reason is shown when it is ABI-encoded too", async () => {
  const jobs = { idle: resolver("checker(uint256,uint256)", [8, `${parseGwei("100")}`]) };
  expect((await new Rig(scene, { jobs }).check()).idle.note).toBe("Nothing to do");
});

test("on an idle chain, a check sees the time of the next block and not of the last", async () => {
  const { timestamp } = await client.getBlock();
  const rig = new Rig(scene, { jobs: { later: when("isAfter(uint256)", [`${timestamp + 50n}`]) } });
  await client.increaseTime({ seconds: 60 });
  rig.aheadMs = Number(timestamp + 60n) * 1_000 - Date.now();
  expect((await rig.check()).later.kind).toBe("send");
});

describe("Chainlink's own contracts", () => {
  const chainlink = compileChainlink();
  const mined = (hash) => client.waitForTransactionReceipt({ hash });
  async function deploy(name: string, args = [], library = zeroAddress) {
    const { abi, bytecode } = chainlink[name];
    const linked = bytecode.replaceAll(/__\$\w+\$__/g, library.slice(2));
    const { contractAddress } = await mined(await client.deployContract({ abi, bytecode: linked, args }));
    const write = async (functionName, ...args) =>
      mined(await client.writeContract({ address: contractAddress, abi, functionName, args }));
    return { address: contractAddress, abi, write };
  }

  test("CronUpkeep, whose check admits only the zero origin, runs its job", async () => {
    const library = await deploy("Cron");
    const delegate = await deploy("CronUpkeepDelegate");
    const cron = await deploy("CronUpkeep", [client.account.address, delegate.address], library.address);
    const spec = await client.readContract({
      ...library,
      functionName: "toEncodedSpec",
      args: ["* * * * *"],
    });
    const handler = encodeFunctionData({ abi: CONTRACTS.Subject.abi, functionName: "work", args: [20] });
    await cron.write("createCronJobFromEncodedSpec", SUBJECT, handler, spec);
    await client.increaseTime({ seconds: 120 });
    await client.mine({ blocks: 1 });

    await new Rig(scene, { jobs: { cron: upkeep(cron.address), ...idle(150) } }).send();
    await expect.poll(() => scene.runs(20)).toBe(1);
  });

  test("EthBalanceMonitor takes the keeper once it is authorised, and pays everyone though it stops when gas is low", async () => {
    const monitor = await deploy("EthBalanceMonitor", [newAddress(), 0]);
    const poor = Array.from({ length: 8 }, newAddress);
    await monitor.write("setWatchList", poor, Array(8).fill(1), Array(8).fill(5));
    await client.setBalance({ address: monitor.address, value: 1_000n });
    await client.mine({ blocks: 1 });
    const rig = new Rig(scene, { jobs: { refill: upkeep(monitor.address) } });
    expect((await rig.simulate()).failedAttempts[0].failure.reason).toBe(
      "execution reverted: OnlyKeeperRegistry()",
    );

    await monitor.write("setKeeperRegistryAddress", scene.address);
    await mined((await rig.send())[0].txIds[0]);
    expect(await Promise.all(poor.map((address) => client.getBalance({ address })))).toEqual(
      Array(8).fill(5n),
    );
    expect((await rig.check()).refill.kind).toBe("skip");
  });
});
