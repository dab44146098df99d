// The creators' commands on both releases of the registry, with its shipped defaults.
import { setTimeout as sleep } from "node:timers/promises";
import { erc20Abi, parseEther } from "viem";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { registryAbi } from "../../../contracts/evm/artifacts/registry-abi.ts";
import { deployContract, mined, walletOn } from "../../../devnet/evm-registry.ts";
import { startGeth } from "../../../devnet/geth.ts";
import { compileSolidity } from "../../../scripts/solc.ts";
import { deployFirstRelease } from "../../evm-registry/first-release.ts";
import { finding } from "../invoke.ts";
import { commandsOn, edgekeeper, fileWith } from "./support.ts";

const { Lamp } = compileSolidity(["test/cli/creators/Subjects.sol"]);
const node = await startGeth({ manualMining: true });
const [key] = node.keys;
const owner = walletOn(node, key);
// geth's own miner cannot follow a jump in time, so blocks are made here for whatever is in the pool.
let mining = Promise.resolve();
let isMining = true;
const mine = (timeSecs?: number) => {
  mining = mining.then(() => node.mine(timeSecs));
  return mining;
};
const miner = (async () => {
  while (isMining)
    await (Number((await owner.request({ method: "txpool_status" })).pending) > 0 ? mine() : sleep(20));
})();
afterAll(async () => {
  isMining = false;
  await miner;
  await node.stop();
});
const lamp = await deployContract(owner, Lamp.bytecode);

function configFor(registry?: string) {
  const network = `[networks.local]\nchain = "evm"\nchain_id = ${node.chainId}\nrpc = ["${node.url}"]\nkey = "\${EVM_KEY}"`;
  return fileWith(`${Math.random()}.toml`, `${network}\n${registry ? `registry = "${registry}"` : ""}`);
}

let config = configFor();
let deployed;
const { run, read, send, refusal } = commandsOn(
  () => config,
  () => key,
);
const use = (registry) => {
  deployed = registry;
  config = configFor(registry.registry);
};
const view = (functionName, ...args) =>
  owner.readContract({ address: deployed.registry, abi: registryAbi, functionName, args });
const dim = (...flags) => ["task", "register", "--to", lamp, "--call", "dim(uint256)", "--args", 7, ...flags];
const hourly = (...flags) => dim("--cron", "@hourly", "--runs", 2, ...flags);
const doctor = async () =>
  JSON.parse((await edgekeeper(["doctor", "--json", "--config", config], { EVM_KEY: node.keys[1] })).stdout)
    .findings;

/** Mines a block just after the cycle's end. */
async function outlastCycle() {
  const [, startSecs, durationSecs] = await view("getCycleInfo");
  await mine(Number(startSecs + durationSecs) + 1);
}

describe("this release", () => {
  beforeAll(async () => use(await send(["registry", "deploy"])));

  it("deploy works its fees out from the chain, and says what a task pays and a keeper earns", async () => {
    expect(deployed.warnings).toEqual([]);
    expect(BigInt(deployed.daily.keeper_profit)).toBeGreaterThan(0n);
    expect(await view("estimateAutomationFee", 100_000n)).toBe(BigInt(deployed.daily.task_fees));
    const free = fileWith("free.json", '{ "automationBaseFeeWeiPerSec": 0, "premiumBps": 0 }');
    const { stdout, stderr } = await run(["registry", "deploy", "--params", free, "--dry-run"]);
    expect(stdout).toMatch(/Hourly task +pays .* each day.*Keeper +loses about/s);
    expect(stderr).toContain("make a keeper lose money");
  });

  it("show and doctor verify every module", async () => {
    expect(await read(["registry", "show"])).toMatchObject({ release: 2, faults: [] });
    expect(await doctor()).toContainEqual(finding("ok", "registry code", "release 2"));
  });

  it("a task's fee cap is by default a full registry's fee, and a lower one gets a warning", async () => {
    const { deposit, max_gas, fee_per_cycle, warnings } = await send(hourly("--dry-run"));
    const whenFull = await view("estimateAutomationFeeWithCommittedOccupancy", BigInt(max_gas), 80_000_000n);
    expect(BigInt(deposit)).toBeGreaterThanOrEqual(whenFull);
    expect(warnings.join()).not.toMatch(/registry/);
    const low = await send(hourly("--fee-cap", `${2n * BigInt(fee_per_cycle)} wei`, "--dry-run"));
    expect(low.warnings.join()).toContain("a full registry would charge");
  });

  it("a task starts at once, with a deadline, and may expire within the cycle", async () => {
    expect(await refusal(hourly("--expires", "3h"))).toContain("or add --start-now");
    const { id } = await send(hourly("--expires", "3h", "--start-now", "--deadline", "10m"));
    expect(await view("getTaskDetails", BigInt(id))).toMatchObject({ taskState: 1 });
    expect(await read(["task", "show", id])).toMatchObject({ deadline_seconds: 600, runway_cycles: null });
    expect(await refusal(dim("--when", "wanted()", "--deadline", "10m"))).toContain(
      "only a task with a schedule",
    );
    expect(await refusal(hourly("--deadline", "5s"))).toContain("--deadline: ");
  });

  it("start and update keep a task's id and its fee runway", async () => {
    const { id, runway_cycles } = await send(hourly());
    await send(["task", "start", id]);
    expect(await refusal(["task", "start", id])).toContain("already started");
    await send(["task", "update", id, "--cron", "0 9 * * mon-fri", "--gas", 900_000, "--deadline", "1h"]);
    expect(await view("getTaskTerms", BigInt(id))).toMatchObject({
      cronExpression: "0 9 * * 1-5",
      maxGasAmount: 900_000n,
      deadlineSecs: 3_600,
    });
    expect((await read(["task", "show", id])).runway_cycles).toBe(runway_cycles);
    expect(await send(["task", "update", id, "--deadline", "none"])).toMatchObject({
      deadline_seconds: null,
    });
    expect(await refusal(["task", "update", id, "--gas", 900_000])).toContain("nothing to do");
    expect(await refusal(["task", "update", id])).toContain("say what changes");
  });

  it("call acts as the executor, and takes its coin and tokens out", async () => {
    const executor = await view("executorOf", owner.account.address);
    await send(["task", "call", "--to", lamp, "--call", "dim(uint256)", "--args", 3]);
    expect(await owner.readContract({ address: lamp, abi: Lamp.abi, functionName: "caller" })).toBe(executor);

    await mined(owner, owner.sendTransaction({ to: executor, value: parseEther("3") }));
    expect(await refusal(["task", "call", "--to", lamp, "--value", "4 ETH"])).toContain("holds only 3 ETH");
    const heir = "0x00000000000000000000000000000000000beef1";
    await send(["task", "call", "--to", deployed.token, "--call", "deposit()", "--value", "1 ETH"]);
    await send([
      "task",
      "call",
      "--to",
      deployed.token,
      "--call",
      "transfer(address,uint256)",
      "--args",
      heir,
      5,
    ]);
    await send(["task", "call", "--to", heir, "--value", "2 ETH"]);
    const tokens = { address: deployed.token, abi: erc20Abi, functionName: "balanceOf", args: [heir] };
    expect([await owner.getBalance({ address: heir }), await owner.readContract(tokens)]).toEqual([
      parseEther("2"),
      5n,
    ]);

    expect(await refusal(["task", "call", "--to", heir, "--call", "f()"])).toContain("there is no contract");
    expect(await refusal(["task", "call", "--to", heir, "--value", "0 ETH"], node.keys[2])).toContain(
      "has no executor yet",
    );
  });

  it("a rise is shown with its notice, and a later change builds on it", async () => {
    await send(["registry", "configure", "--params", fileWith("a.json", '{ "premiumBps": 3000 }')]);
    await send(["registry", "configure", "--params", fileWith("b.json", '{ "brokenGraceSecs": 7200 }')]);
    expect((await run(["registry", "show"])).stdout).toMatch(
      /premiumBps +2000, and 3000 from the first cycle after/,
    );
  });

  it("turn ends a cycle only once its time is up", async () => {
    expect(await refusal(["registry", "turn"])).toContain("left to run");
    await outlastCycle();
    expect(await send(["registry", "turn"])).toMatchObject({ tasks: 2, cycle: 2, finished: true });
    expect(await view("getTaskIdList")).toEqual([1n]);
  });

  it("doctor warns of system tasks without daily_spend", async () => {
    await send(["registry", "authorize", owner.account.address]);
    await send(dim("--when", "wanted()", "--system"));
    expect(await doctor()).toContainEqual(finding("warn", "system tasks", "", "daily_spend"));
  });
});

describe("the first release", () => {
  beforeAll(async () => use(await deployFirstRelease(owner)));

  it("is recognised, with its faults", async () => {
    expect(await read(["registry", "show"])).toMatchObject({
      release: 1,
      faults: expect.arrayContaining([expect.stringContaining("locked for good")]),
    });
    expect(await doctor()).toContainEqual(finding("warn", "registry code", "release 1"));
  });

  it("still takes tasks through their life, and names what it lacks", async () => {
    const { id, warnings } = await send(hourly());
    expect(warnings.join()).toContain("release 1, which has");
    await send(dim("--when", "wanted()", "--runs", 2));
    for (const command of [
      hourly("--start-now"),
      hourly("--deadline", "1h"),
      ["task", "update", id, "--gas", 1],
    ])
      expect(await refusal(command)).toContain("of the first release, which cannot");

    await outlastCycle();
    await mined(
      owner,
      owner.writeContract({
        address: deployed.registry,
        abi: registryAbi,
        functionName: "monitorCycleEnd",
        gas: 1_000_000n,
      }),
    );
    expect(await refusal(["task", "stop", id])).toContain("registry turn");
    expect(await send(["registry", "turn"])).toMatchObject({ steps: ["process 2 tasks"], finished: true });
    expect(await read(["task", "show", id])).toMatchObject({ cron: "0 * * * *", deadline_seconds: null });
    await send(["task", "stop", id]);
    expect(await view("totalTasks")).toBe(1n);
  });
});
