import { createTestClient, erc20Abi, http, parseEther, publicActions, walletActions } from "viem";
import { generatePrivateKey, privateKeyToAccount, privateKeyToAddress } from "viem/accounts";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { startAnvil } from "../../../devnet/anvil.ts";
import { loseReply, startFaultProxy } from "../../../devnet/fault-proxy.ts";
import { onCall } from "../../../devnet/rpc-faults.ts";
import { compileSolidity } from "../../../scripts/solc.ts";
import { invoke } from "../invoke.ts";
import { commandsOn, edgekeeper, fileWith } from "./support.ts";

const anvil = await startAnvil();
afterAll(() => anvil.stop());
const [ownerKey, creatorKey, keeperKey, otherKey] = anvil.keys;
const [creator, other] = [creatorKey, otherKey].map(privateKeyToAddress);
const { Lamp, Dollar } = compileSolidity(["test/cli/creators/Subjects.sol"]);
const chain = createTestClient({
  mode: "anvil",
  transport: http(anvil.url),
  account: privateKeyToAccount(keeperKey),
  pollingInterval: 20,
})
  .extend(publicActions)
  .extend(walletActions);

let config = configWith("");
let registry: `0x${string}`;
let token: `0x${string}`;
let lamp: `0x${string}`;
const { run, read, send, refusal } = commandsOn(
  () => config,
  () => creatorKey,
);

function configWith(lines: string, { chainId = anvil.chainId, rpc = [anvil.url] } = {}) {
  const network = `[networks.local]\nchain = "evm"\nchain_id = ${chainId}\nrpc = ${JSON.stringify(rpc)}\nkey = "\${EVM_KEY}"\n`;
  return fileWith(`${Math.random()}.toml`, network + lines);
}

const params = (fields: object) => ["--params", fileWith("params.json", JSON.stringify(fields))];
const mined = async (hash: Promise<`0x${string}`>) => chain.waitForTransactionReceipt({ hash: await hash });
const view = (functionName: string, ...args: unknown[]) =>
  chain.readContract({ address: registry, abi: registryAbi, functionName, args });
const keep = (functionName: string, ...args: unknown[]) =>
  mined(chain.writeContract({ address: registry, abi: registryAbi, functionName, args, gas: 5_000_000n }));
const setLamp = (wanted: boolean, broken = false) =>
  mined(chain.writeContract({ address: lamp, abi: Lamp.abi, functionName: "set", args: [wanted, broken] }));
const lampView = (functionName: string) => chain.readContract({ address: lamp, abi: Lamp.abi, functionName });
const tokensOf = (holder: string) =>
  chain.readContract({ address: token, abi: erc20Abi, functionName: "balanceOf", args: [holder] });
const dim = (...flags: unknown[]) => [
  "task",
  "register",
  "--to",
  lamp,
  "--call",
  "dim(uint256)",
  "--args",
  "7",
  ...flags,
];
const nonce = (address = creator) => chain.getTransactionCount({ address });

async function wait(seconds: number) {
  await chain.increaseTime({ seconds });
  await chain.mine({ blocks: 1 });
}

/** What a keeper does between two cycles. */
async function turnCycle() {
  await wait(600);
  await keep("monitorCycleEnd");
  const [index] = await view("getCycleInfo");
  await keep("processTasks", index + 1n, await view("getTasksToProcess", 100n));
}

beforeAll(async () => {
  const args = [
    "registry",
    "deploy",
    "--network",
    "local",
    "--config",
    config,
    ...params({ flatRegistrationFeeWei: "10000000000000001", taskCapacity: 9, cycleDurationSecs: 600 }),
    "--json",
  ];
  const { stdout, stderr } = await invoke(args, { env: { CREATOR_KEY: ownerKey } });
  expect(stdout, stderr).not.toBe("");
  ({ registry, token } = JSON.parse(stdout));
  config = configWith(`registry = "${registry}"`);
  lamp = (await mined(chain.deployContract(Lamp))).contractAddress;
});

describe("registry deploy", () => {
  it("needs no --yes in a script, and takes large values to the last digit", async () => {
    expect(await read(["registry", "show"])).toMatchObject({
      owner: privateKeyToAddress(ownerKey),
      token: { address: token },
      cycle: { state: "started" },
      params: { flatRegistrationFeeWei: "10000000000000001", taskCapacity: 9, cycleDurationSecs: "600" },
    });
  });

  it.each([
    [{ cycleDurationSecs: 604_800 }, "taskDurationCapSecs must be more than cycleDurationSecs"],
    [{ premiumBps: 10_001 }, "premiumBps must be at most 10000"],
    [{ cycleDuration: 60 }, "The nearest is cycleDurationSecs"],
    [{ flatRegistrationFeeWei: 1e18 }, "Write its digits in quotes"],
    [{ taskCapacity: 65_536 }, "taskCapacity: out of range"],
    [[], "write one object"],
  ])("refuses %j before it pays for any part", async (fields, cause) => {
    expect(await refusal(["registry", "deploy", ...params(fields)])).toContain(cause);
    expect(await nonce()).toBe(0);
  });

  it("refuses what is not a token", async () => {
    for (const address of [other, lamp])
      expect(await refusal(["registry", "deploy", "--token", address])).toContain("is not an ERC-20");
  });
});

describe("before anything is signed", () => {
  it("--dry-run shows the cost, the runway and the caller", async () => {
    const { code, stdout } = await run(dim("--cron", "0 9 * * mon-fri", "--dry-run"));
    expect(code).toBe(0);
    expect(stdout).toContain(`${await view("executorOf", creator)}, your executor`);
    expect(stdout).toMatch(
      /0 9 \* \* 1-5.*Gas runway +at least 100 runs.*wrap .*approve .*prepay .*register.*Cost/s,
    );
    expect(await nonce()).toBe(0);
  });

  it("with no terminal, it takes --yes", async () => {
    const { code, stderr } = await run(dim("--cron", "@hourly"));
    expect([code, stderr]).toEqual([2, expect.stringContaining("Pass --yes")]);
    expect(await nonce()).toBe(0);
  });

  it.each([
    [[], "with --cron, --when or both"],
    [["--cron", "0 0 30 2 *"], "--cron: "],
    [["--cron", "@daily", "--call", "dimm(uint256)"], "dimm(uint256) fails when 0x"],
    [["--cron", "@daily", "--to", other], "there is no contract at"],
    [["--cron", "@daily", "--args", "8"], "takes 1 argument"],
    [["--cron", "@daily", "--gas", "1000"], "Raise --gas"],
    [["--cron", "@daily", "--gas", "16000000"], "over the 15000000 that one task may use"],
    [["--cron", "@daily", "--fee-cap", "0 WCOIN"], "Raise --fee-cap"],
    [["--cron", "@daily", "--gas-price-cap", "0 gwei"], "Raise --gas-price-cap"],
    [["--cron", "@daily", "--expires", "1m"], "before its first cycle"],
    [["--cron", "@daily", "--expires", "8d"], "Give an earlier --expires"],
    [["--cron", "@daily", "--expires", "1970-01-01"], "the expiry has passed"],
    [["--cron", "@daily", "--value", "500 ETH"], "or lower --runs or --cycles"],
    [["--when", "absent()"], "the predicate fails"],
    [["--when", "set(bool,bool)", "--when-args", "true", "true"], "writes state"],
    [["--when", "wanted()", "--system"], "registry authorize"],
    [["--when", "wanted()", "--registry", other], "is not a registry"],
  ])("%j is refused with a cause and a fix", async (flags, words) => {
    expect(await refusal(dim(...flags))).toContain(words);
    expect(await nonce()).toBe(0);
  });

  it("names an empty account, a missing key and a wrong chain", async () => {
    expect(await refusal(dim("--cron", "@daily"), generatePrivateKey())).toMatch(/has 0 ETH.*Fund it/);
    expect(await refusal(dim("--cron", "@daily"), "")).toContain("Set CREATOR_KEY");
    const elsewhere = await edgekeeper(["task", "list", "--config", configWith("", { chainId: 1 })]);
    expect(elsewhere.stderr).toContain(`it is on chain ${anvil.chainId}, not 1`);
  });

  it("falls back to the network's key with a warning, and to a second node", async () => {
    const gone = await startAnvil();
    await gone.stop();
    const twoNodes = configWith(`registry = "${registry}"`, { rpc: [gone.url, anvil.url] });
    const { stdout, stderr } = await edgekeeper(
      [...dim("--cron", "@daily"), "--dry-run", "--json", "--config", twoNodes],
      { EVM_KEY: otherKey },
    );
    expect(JSON.parse(stdout)).toMatchObject({ dry_run: true, signer: other });
    expect(stderr).toContain("signs with the keeper's own key");
  });
});

describe("a task's life", () => {
  const why = (id: string) => read(["task", "show", id]);

  it("register wraps, approves and deposits, and the task then runs as the caller that was shown", async () => {
    const { id, caller, steps } = await send(dim("--when", "wanted()", "--value", "5 wei", "--runs", "3"));
    expect([id, steps.length]).toEqual(["0", 4]);
    expect(await why(id)).toMatchObject({ state: "waiting", reason: "it starts with the next cycle" });
    await wait(600);
    expect((await why(id)).reason).toContain("no keeper has ended this one");
    await turnCycle();
    expect(await why(id)).toMatchObject({ state: "waiting", reason: "its predicate is false" });
    await setLamp(true);
    expect(await why(id)).toMatchObject({ state: "due" });
    await keep("execute", [0n]);
    expect([
      await lampView("caller"),
      await lampView("level"),
      await chain.getBalance({ address: lamp }),
    ]).toEqual([caller, 7n, 5n]);
  });

  it("show gives a target's own words, made safe, and exits 1", async () => {
    await setLamp(true, true);
    const { code, stdout } = await run(["task", "show", "0"], "");
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/failing: its call fails: execution reverted: .*blown/),
    ]);
    expect(stdout).not.toContain("\x1b");
    expect(await refusal(dim("--when", "wanted()"))).toContain("add --force");
    await keep("execute", [0n]);
    await setLamp(false, true);
    expect((await read(["task", "list"])).tasks).toMatchObject([{ id: "0", state: "failing", failures: 1 }]);
  });

  it("a call that fails while its predicate is false is only a warning", async () => {
    const { id, warnings, steps } = await send(dim("--when", "wanted()", "--cron", "@hourly", "--runs", "0"));
    expect(warnings.join()).toContain("its gas is a guess");
    expect(steps.join()).not.toContain("prepay");
    expect(await why(id)).toMatchObject({ cron: "0 * * * *", expiry_time: null });
    await setLamp(false);
  });

  it("withdraw asks, waits out the delay and pays, after which the task is starved until a deposit", async () => {
    const { balance } = await view("getGasAccount", creator);
    expect(await refusal(["task", "withdraw", "1 ETH"])).toContain("you have only");
    expect(await send(["task", "withdraw", "--no-wait"])).toMatchObject({
      amount: String(balance),
      withdrawn: false,
    });
    expect(await refusal(["task", "withdraw", "--no-wait"])).toContain("delay is not over");
    await wait(61);
    expect(await send(["task", "withdraw"])).toMatchObject({ withdrawn: true });
    expect(await why("0")).toMatchObject({ state: "starved", gas_balance: "0" });

    await send(["task", "deposit", "1.5 ETH", "--cycles", "9000"]);
    expect(await why("0")).toMatchObject({
      state: "waiting",
      gas_balance: String(parseEther("1.5")),
      runway_cycles: 9000,
    });
    const withdrawal = send(["task", "withdraw", "0.5 ETH"]);
    await vi.waitFor(
      async () => expect((await view("getGasAccount", creator)).withdrawing).toBe(parseEther("0.5")),
      30_000,
    );
    await wait(61);
    await withdrawal;
    expect(await view("getGasAccount", creator)).toMatchObject({ balance: parseEther("1"), withdrawing: 0n });
  });

  it("a deposit whose reply is lost is made once, and reported as made", async () => {
    const proxy = await startFaultProxy(anvil.url);
    onTestFinished(() => proxy.stop());
    const lost = onCall(proxy, "eth_sendRawTransaction", loseReply());
    const flaky = configWith(`registry = "${registry}"`, { rpc: [proxy.url] });
    const { code } = await edgekeeper(["task", "deposit", "1 ETH", "--yes", "--config", flaky], {
      CREATOR_KEY: creatorKey,
    });
    expect([code, lost.hits]).toEqual([0, 1]);
    expect(await view("getGasAccount", creator)).toMatchObject({ balance: parseEther("2") });
  });

  it("cancel and stop refuse what is not the signer's, and refund as they said", async () => {
    expect(await refusal(["task", "cancel", "0", "99"])).toContain("there is no task 99");
    expect(await refusal(["task", "stop", "0"], otherKey)).toContain(`belongs to ${creator}`);
    const [before, { depositFee }] = await Promise.all([tokensOf(creator), view("getTaskDetails", 1n)]);
    expect((await run(["task", "stop", "1", "--yes"])).stderr).toContain("half its deposit comes back");
    expect(await tokensOf(creator)).toBe(before + depositFee / 2n);

    await send(["task", "cancel", "0"]);
    expect(await refusal(["task", "cancel", "0"])).toContain("use `edgekeeper task stop`");
    await turnCycle();
    expect(await why("0")).toMatchObject({ state: "ended" });
    expect(await why("99")).toMatchObject({ state: "unknown" });
    await send(["task", "withdraw", "--no-wait", "--unwrap"]);
    expect(await tokensOf(creator)).toBe(0n);
  });

  it("show warns of a wallet that cannot pay the next cycle, and afterwards says why the task is gone", async () => {
    const { id } = await send(dim("--cron", "@daily", "--cycles", "1"), otherKey);
    await turnCycle();
    expect((await run(["task", "show", id], "")).stderr).toContain("forfeits its deposit");
    expect((await read(["task", "list", "--owner", creator.toLowerCase()])).tasks).toEqual([]);
    await turnCycle();
    expect((await why(id)).reason).toContain("short of a cycle's fee");
  });
});

describe("the owner", () => {
  const own = (...args: unknown[]) => send(["registry", ...args], ownerKey);

  it("configures, building on a change that already waits", async () => {
    expect(await refusal(["registry", "configure", ...params({ taskCapacity: 5 })])).toContain(
      "only the registry's owner",
    );
    await own(
      "configure",
      ...params({ taskCapacity: 5, minGasPrice: "7", premiumBps: 100, maxPayloadLength: 512 }),
    );
    await own("configure", ...params({ sysTaskCapacity: 3 }));
    expect(await read(["registry", "show"])).toMatchObject({
      params: {
        taskCapacity: 9,
        minGasPrice: "7",
        premiumBps: 100,
        maxPayloadLength: 512,
        maxPredicateLength: 2048,
      },
      pending_config: { taskCapacity: 5, sysTaskCapacity: 3, cycleDurationSecs: "600" },
    });
  });

  it("sets a flat premium, which the default gas price cap then covers", async () => {
    await own("configure", ...params({ flatPremiumWei: `${parseEther("0.01") + 1n}` }));
    await wait(86_400);
    await keep("monitorCycleEnd");
    expect(await refusal(dim("--cron", "@daily", "--gas-price-cap", "100 gwei"))).toContain(
      "minimum of 100000000001 wei",
    );
    const { id } = await send(dim("--cron", "@daily", "--runs", "1"));
    expect(await view("getTaskDetails", BigInt(id))).toMatchObject({ gasPriceCap: 100_000_000_001n });
    await send(["task", "stop", id]);
    await own("configure", ...params({ flatPremiumWei: "0" }));
  });

  it("authorizes system tasks, and switches registration and automation", async () => {
    await own("authorize", creator);
    const { id } = await send(dim("--when", "wanted()", "--system", "--priority", "4"));
    expect(await view("getTaskDetails", BigInt(id))).toMatchObject({ priority: 4n, taskType: 1 });
    await send(["task", "stop", id]);
    await own("revoke", creator);
    expect(await view("isAuthorizedSubmitter", creator)).toBe(false);

    for (const flags of [["--registration"], []]) {
      await own("disable", ...flags);
      expect(await refusal(dim("--cron", "@daily"))).toContain(["registry enable", ...flags].join(" "));
      await own("enable", ...flags);
    }
    expect(await refusal(["registry", "enable"], ownerKey)).toContain("already on");
  });

  it("withdraws only what is free, and hands the registry on in two steps", async () => {
    const [{ treasury }, before] = await Promise.all([read(["registry", "show"]), tokensOf(other)]);
    expect(await refusal(["registry", "withdraw-fees", "5 WCOIN"], ownerKey)).toContain(
      "more than the balance",
    );
    await own("withdraw-fees", "--to", other);
    expect(await tokensOf(other)).toBe(before + BigInt(treasury.free));

    expect(await refusal(["registry", "accept"])).toContain("has not been offered");
    await own("transfer", creator);
    await send(["registry", "accept"]);
    expect(await view("owner")).toBe(creator);
  });
});

describe("a fee token that is not a wrapped coin", () => {
  it("is never sent coin, and is approved by way of zero", async () => {
    const dollar = (await mined(chain.deployContract(Dollar))).contractAddress;
    const deployed = await send([
      "registry",
      "deploy",
      "--token",
      dollar,
      ...params({ flatRegistrationFeeWei: 1e6, automationBaseFeeWeiPerSec: 1e4, cycleDurationSecs: 600 }),
    ]);
    expect(deployed.warnings.join()).toContain("USD has 6 decimals");
    const daily = dim("--cron", "@daily", "--registry", deployed.registry);
    expect(await refusal(daily)).toMatch(/has 0 USD, and needs 1\.\d+ USD/);

    await send([...daily, "--cycles", "10"], keeperKey);
    const { steps } = await send(daily, keeperKey);
    expect(steps).toEqual([
      "approve 0 USD for the registry",
      expect.stringMatching(/^approve \d/),
      "register the task",
    ]);
    expect(await chain.getBalance({ address: dollar })).toBe(0n);
  });
});
