// Amsterdam makes new storage five times dearer, and code nearly eight times, so every fixed margin is at risk.
import { encodeFunctionData, parseEventLogs } from "viem";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { registryAbi } from "../../contracts/evm/artifacts/registry-abi.ts";
import {
  deployContract,
  fundOwner,
  mined,
  READY,
  registerTask,
  TICK,
  walletOn,
} from "../../devnet/evm-registry.ts";
import { FaultProxy, startFaultProxy } from "../../devnet/fault-proxy.ts";
import { startGeth } from "../../devnet/geth.ts";
import { onCall, rpcError } from "../../devnet/rpc-faults.ts";
import { deployRegistry } from "../../keeper/chains/evm/registry/deploy.ts";
import { sum } from "../../keeper/core/bigints.ts";
import { commandsOn, fileWith } from "../cli/creators/support.ts";
import { miningClock } from "../evm/support/mining-clock.ts";
import { Target } from "../evm-simulation/simulator.ts";
import { openKeeper } from "../support/harness.ts";
import { registryToml, Subject } from "./world.ts";

describe("the commands", async () => {
  const geth = await startGeth({ amsterdam: true });
  const proxy = await startFaultProxy(geth.url);
  afterAll(() => Promise.all([proxy.stop(), geth.stop()]));
  const wallet = walletOn(geth, geth.keys[0]);
  let registry = "";
  const config = () => {
    const lines = `chain = "evm"\nchain_id = 1337\nrpc = ["${proxy.url}"]\nwatch_only = true`;
    return fileWith(
      "amsterdam.toml",
      `[networks.local]\n${lines}\n${registry && `registry = "${registry}"`}`,
    );
  };
  const { send, read } = commandsOn(config, () => geth.keys[0]);

  test("deploy a registry, for no more than the ceiling that they quote on a node without overrides", async () => {
    const rule = onCall(proxy, "eth_estimateGas", rpcError(-32602, "too many arguments"), {
      when: ({ params }) => params.length > 2,
    });
    const before = await wallet.getBalance(wallet.account);
    const deployed = await send(["registry", "deploy"]);
    rule.remove();
    registry = deployed.registry;
    expect(BigInt(deployed.network_fee)).toBeGreaterThan(before - (await wallet.getBalance(wallet.account)));
    expect((await read(["registry", "show"])).cycle.state).toBe("started");
  });

  test("give a task the gas for two more new slots than it simulated, even if it divides by the gas price", async () => {
    const to = await deployContract(wallet, Target.bytecode);
    const task = await send([
      "task",
      "register",
      "--to",
      to,
      "--call",
      "perGasPrice()",
      "--when",
      "isPriced()",
      "--cron",
      "* * * * *",
    ]);
    expect(BigInt(task.max_gas)).toBeGreaterThan(3n * 110_020n);
  });
});

describe("the keeper", () => {
  const TASKS = 12;
  let geth, clock, owner, registry, target, run;
  const events = async (eventName) =>
    parseEventLogs({
      abi: registryAbi,
      eventName,
      logs: await owner.getLogs({ address: registry, fromBlock: 0n }),
    });
  const history = () => run.keeper.history({ limit: 200 });
  const set = (args, fees = {}) =>
    owner.sendTransaction({
      to: target,
      data: encodeFunctionData({ abi: Subject.abi, functionName: "set", args }),
      ...fees,
    });

  /** Mines blocks for as long as somebody's transactions need them. */
  async function mining(action) {
    let isDone = false;
    const result = action().finally(() => (isDone = true));
    while (!isDone) {
      const { pending } = await owner.request({ method: "txpool_status" });
      if (Number(pending) > 0) await clock.nextBlock();
    }
    return result;
  }

  beforeAll(async () => {
    geth = await startGeth({ amsterdam: true, manualMining: true });
    clock = await miningClock(geth);
    owner = walletOn(geth, geth.keys[0]);
    await mining(async () => {
      const deployed = await deployRegistry(owner, {
        config: { cycleDurationSecs: 120n },
        terms: { brokenGraceSecs: 60 },
      });
      ({ registry } = deployed);
      target = await deployContract(owner, Subject.bytecode);
      await fundOwner(owner, deployed);
      const task = { target, call: TICK, when: READY, maxGas: 300_000n };
      for (let made = 0; made < TASKS; made++) await registerTask(owner, registry, task);
    });
    const fetch = new FaultProxy(geth.url).fetch;
    run = openKeeper({ toml: registryToml(geth, registry), variables: { KEY: geth.keys[1] }, clock, fetch });
    return geth.stop;
  });

  test("ends the first cycle, is rewarded in new storage, and runs every task at a profit", async () => {
    await run.runUntil(() => run.events("executed").length >= 3, { withinMs: 180_000 });
    const runs = history().filter(({ outcome }) => outcome === "executed");
    expect(runs.every(({ tasks, earned, fee }) => tasks.length === TASKS && earned > fee)).toBe(true);
    expect(sum(run.events("chore_done").map(({ reward }) => BigInt(reward)))).toBeGreaterThan(0n);
    expect(await events("TaskFailed")).toEqual([]);
  });

  test("is paid for a batch whose targets burn all their gas only on chain", async () => {
    await run.runUntil(async () => Number((await owner.request({ method: "txpool_status" })).pending) > 0);
    await set([true, false, false, true], {
      gas: 500_000n,
      maxPriorityFeePerGas: 10n ** 11n,
      maxFeePerGas: 10n ** 12n,
    });
    await run.runUntil(async () => (await events("TaskFailed")).length >= TASKS);
    await run.runFor(6_000);
    expect(history().filter(({ outcome }) => outcome !== "executed" && outcome !== "chore")).toEqual([]);
  });

  test("marks and removes a broken task, and refunds the rest when the registry is switched off", async () => {
    await mining(() => mined(owner, set([true, true, false, false])));
    const chores = () => run.events("chore_done").map(({ chore }) => chore);
    await run.runUntil(() => chores().includes("remove"), { withinMs: 400_000, pollMs: 2_000 });
    await mining(() =>
      mined(
        owner,
        owner.writeContract({ address: registry, abi: registryAbi, functionName: "disableAutomation" }),
      ),
    );
    const total = () =>
      owner.readContract({ address: registry, abi: registryAbi, functionName: "totalTasks" });
    await run.runUntil(async () => (await total()) === 0n, { withinMs: 180_000, pollMs: 2_000 });
    expect(history().filter(({ outcome }) => outcome === "failed")).toEqual([]);
  });
});
