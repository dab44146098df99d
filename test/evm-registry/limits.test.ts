import { encodeFunctionData, parseEther, parseGwei } from "viem";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { deployContract, feeWhenFull, registerTask, TICK } from "../../devnet/evm-registry.ts";
import { onCall } from "../../devnet/rpc-faults.ts";
import { encodePayload, encodePredicate } from "../../keeper/chains/evm/registry/payloads.ts";
import { Target } from "../evm-simulation/simulator.ts";
import { BLOCK_MS, CYCLE_MS, World } from "./world.ts";

let world: World;
beforeAll(async () => {
  world = await World.start();
});
beforeEach(() => world.reset());
afterAll(() => world.anvil.stop());

const alerts = (run, kind) => run.events("alert").filter((alert) => alert.kind === kind);
const executed = async () => (await world.events("TaskExecuted")).map(({ args }) => Number(args.taskIndex));
const ownJob = () => `[networks.local.jobs.own]\nevery = "10s"\nto = "${world.target}"\ncall = "tick()"`;

function registerMany(count, cron) {
  return world.act(async () => {
    const task = { target: world.target, call: TICK, cron };
    for (let made = 0; made < count; made++) await registerTask(world.alice, world.registry, task);
  });
}

describe("a registry that one pass cannot read", () => {
  test("50 cron tasks at batch_size = 1 are scanned across passes, announced as old, and all run", async () => {
    await registerMany(50, "* * * * *");
    await world.nextCycle();
    const run = world.keeper("batch_size = 1");
    await run.runUntil(() => run.events("scan").length > 0, { withinMs: 10_000 });
    expect(run.keeper.report().tasks).toBe(50);
    expect(run.keeper.task("49").facts.cron).toBe("* * * * *");
    await run.runUntil(async () => new Set(await executed()).size === 50, { pollMs: BLOCK_MS });
    expect(alerts(run, "registered")).toEqual([]);
  });

  test("more pages than a pass has requests are read in turn, for scanning and for serving", async () => {
    await registerMany(24, "* * * * *");
    await world.nextCycle();
    // With this little gas, a page holds one or two tasks.
    onCall(world.proxy, "eth_call", ({ params: [message, ...rest] }, forward) =>
      forward({
        params: [{ ...message, gas: message.gas === "0x17d7840" ? "0x8b290" : message.gas }, ...rest],
      }),
    );
    const run = world.keeper("batch_size = 1\nrequest_budget = 24");
    await run.runUntil(async () => new Set(await executed()).size === 24, { pollMs: BLOCK_MS });
    expect(await world.events("TaskSkipped")).toEqual([]);

    await world.write(world.alice, "stopTasks", [[0n, 9n, 10n, 23n]]);
    await world.register({ cron: "0 0 1 1 *" });
    const scans = run.events("scan").length;
    await run.runUntil(() => run.events("scan").length > scans, { withinMs: 130_000, pollMs: BLOCK_MS });
    const tasksOf = (kind) => alerts(run, kind).map(({ task }) => Number(task));
    expect(tasksOf("cancelled").sort((a, b) => a - b)).toEqual([0, 9, 10, 23]);
    expect([tasksOf("registered"), run.keeper.report().tasks]).toEqual([[24], 21]);
  });
});

test("a predicate that divides by the gas price and the base fee is not taken for broken", async () => {
  const target = await world.act(() => deployContract(world.admin, Target.bytecode));
  const callOf = (functionName) => encodeFunctionData({ abi: Target.abi, functionName });
  const calls = [encodePayload(target, callOf("perGasPrice")), encodePredicate(target, callOf("isPriced"))];
  const terms = [
    BigInt(Math.floor(world.nowMs / 1_000) + 86_400),
    100_000n,
    parseGwei("100"),
    await feeWhenFull(world.admin, world.registry, 100_000n),
    0n,
    [],
  ];
  await world.write(world.alice, "register", [...calls, ...terms]);
  await world.nextCycle();
  const run = world.keeper();
  await run.runFor(3 * BLOCK_MS);
  expect(await executed()).toEqual([0, 0, 0]);
  expect(run.events("chore_done")).toEqual([]);
});

test("where blocks share a timestamp, a tick is not sent for until that second has come", async () => {
  await world.register({ cron: "* * * * *" });
  await world.nextCycle();
  await world.write(world.rival, "execute", [[0n]]);
  const tickSeconds = Number((await world.read("getCronInfo", [0n])).nextTick);
  await world.node.mine({ blocks: 1 });
  await world.node.setNextBlockTimestamp({ timestamp: BigInt(tickSeconds - 1) });
  await world.node.mine({ blocks: 1 });
  const stateAs = async (chainId) => {
    const rule = onCall(world.proxy, "eth_chainId", () => ({ result: `0x${chainId.toString(16)}` }));
    const toml = `[networks.it]\nchain = "evm"\nchain_id = ${chainId}\nrpc = ["${world.anvil.url}"]\nregistry = "${world.registry}"\nwatch_only = true`;
    const clock = { nowMs: () => tickSeconds * 1_000 - 900, sleep: async () => {} };
    const run = world.keeper("", { toml, clock });
    await run.keeper.once();
    rule.remove();
    return run.keeper.task("0").reason;
  };
  expect(await stateAs(8453)).toBe("its next tick has not come");
  expect(await stateAs(10)).toBeUndefined();
});

describe("when the registry's share of the funds is too small, health says so", () => {
  const kinds = ({ keeper }) =>
    [...keeper.report().causes, ...keeper.report().warnings].map(({ kind }) => kind);

  test("for the end of a cycle, until a top-up", async () => {
    await world.register();
    await world.skip(CYCLE_MS);
    const { baseFeePerGas } = await world.admin.getBlock();
    const value = 900_000n * (2n * baseFeePerGas + parseGwei("1"));
    await world.node.setBalance({ ...world.me.account, value });
    const run = world.keeper(`min_balance = "1 wei"\n${ownJob()}`);
    await run.runFor(3 * BLOCK_MS);
    expect(run.events("chore_done")).toEqual([]);
    expect(run.keeper.report().causes.map(({ kind }) => kind)).toEqual(["low_balance"]);

    await world.node.setBalance({ ...world.me.account, value: parseEther("1") });
    await run.runUntil(() => run.events("chore_done").length === 2);
    expect(kinds(run)).toEqual([]);
  });

  test("for a run that daily_spend has no room for", async () => {
    await world.register({ maxGas: 4_500_000n });
    await world.nextCycle();
    const run = world.keeper(`daily_spend = "0.008 ETH"\n${ownJob()}`);
    await run.runFor(3 * BLOCK_MS);
    expect(kinds(run)).toEqual(["spend_cap"]);
  });
});
