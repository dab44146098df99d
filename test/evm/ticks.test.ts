// What a real EVM chain does to a job's ticks. test/core/jobs has the rules themselves.
import { parseEther, parseGwei } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { openKeeper } from "../support/harness.ts";
import { miningClock } from "./support/mining-clock.ts";
import { CONTRACTS, networkToml, SUBJECT, startScene } from "./support/scene.ts";

const work = (every, slot, more = "") =>
  `every = "${every}"\nto = "${SUBJECT}"\ncall = "work(uint256)"\nargs = [${slot}]\n${more}`;

async function start(jobs, { settings = "", blockMs = 2_000 } = {}) {
  const scene = await startScene({ manualMining: true });
  onTestFinished(scene.stop);
  const chain = { baseFee: parseGwei("1"), revertsInBlocks: false };
  const setCode = (bytecode) => scene.client.setCode({ address: SUBJECT, bytecode });
  async function mine(seconds) {
    if (chain.revertsInBlocks) await setCode("0x5f5ffd");
    await scene.client.setNextBlockBaseFeePerGas({ baseFeePerGas: chain.baseFee });
    await scene.anvil.mine(seconds);
    if (chain.revertsInBlocks) await setCode(CONTRACTS.Subject.deployedBytecode);
  }
  const clock = await miningClock({ url: scene.anvil.url, mine }, { blockMs });
  const toml = networkToml("local", { rpc: [scene.proxy.url], settings, jobs });
  const open = (sql = undefined) => openKeeper({ toml, variables: { KEY_local: scene.key }, clock, sql });
  const run = open();
  const history = (outcome) =>
    run.keeper.history({ limit: 1_000 }).filter((entry) => entry.outcome === outcome);
  const alerts = (kind) =>
    run
      .events("alert")
      .filter((alert) => alert.kind === kind)
      .map(({ status }) => status);
  return { ...scene, ...run, chain, clock, open, history, alerts };
}

test("after a halt of 100 s, a payable job runs once in the next block, and the rest are recorded", async () => {
  const { clock, runFor, runs, history, alerts } = await start({ pay: work("10s", 1, 'value = "0.01 ETH"') });
  await runFor(24_000);
  clock.isHalted = true;
  await runFor(100_000);
  const before = await runs(1);
  clock.isHalted = false;
  await clock.nextBlock();
  expect((await runs(1)) - before).toBe(1);
  await runFor(10_000);
  expect(history("missed").length).toBeGreaterThan(0);
  expect(alerts("missed_tick")).toEqual(["problem"]);
});

test.each([
  ["before a tick is signed", 4_000, 2],
  // The ticks that wait behind a flight are recorded together.
  ["while a tick is in the pool", 0, 1],
])(
  "ticks are recorded as missed for max_gas_price, if the price rises %s",
  async (_, afterSendMs, leastRecords) => {
    const settings = 'max_gas_price = "5 gwei"';
    const { chain, runFor, runUntil, events, history, alerts, keeper } = await start(
      { job: work("10s", 1) },
      { settings },
    );
    await runUntil(() => events("sent").length === 2);
    await runFor(afterSendMs);
    chain.baseFee = parseGwei("50");
    await runFor(33_000);
    chain.baseFee = parseGwei("1");
    await runFor(15_000);
    const reasons = history("missed").map(({ reason }) => reason);
    expect(reasons).toContainEqual(expect.stringContaining("max_gas_price"));
    expect(keeper.report().totals.outcomes.missed).toBe(reasons.length);
    expect(keeper.report().totals.outcomes.missed).toBeGreaterThanOrEqual(leastRecords);
    expect(alerts("missed_tick")).toEqual(["problem"]);
  },
);

test("a tick whose call reverts only when mined is paid for three times", async () => {
  const { chain, runFor, runUntil, events, nonce } = await start({ job: work("2m", 1) }, { blockMs: 6_000 });
  chain.revertsInBlocks = true;
  await runUntil(() => events("sent").length > 0, { withinMs: 200_000, pollMs: 4_000 });
  await runFor(105_000);
  expect(await nonce()).toBe(3);
  expect(events("execute_failed").at(-1)).toMatchObject({ gave_up: true });
});

test("health recovers by itself after a gas spike that the balance could not cover", async () => {
  const { chain, client, address, runFor, keeper } = await start({ job: work("10s", 1) });
  await client.setBalance({ address, value: parseEther("0.01") });
  await runFor(16_000);
  chain.baseFee = parseGwei("300");
  await runFor(35_000);
  expect(keeper.report().causes).toMatchObject([{ kind: "low_balance" }]);
  chain.baseFee = parseGwei("1");
  await runFor(15_000);
  expect(keeper.report().causes).toEqual([]);
});

test("a conditional job with 12 confirmations of 12 s raises no missed_tick", async () => {
  const job = work("15s", 1, 'when = { call = "isAfter(uint256)", args = [0] }');
  const { runFor, runs, history, alerts } = await start(
    { job },
    { settings: "confirmations = 12", blockMs: 12_000 },
  );
  await runFor(480_000);
  expect(await runs(1)).toBeGreaterThanOrEqual(3);
  expect([history("missed"), alerts("missed_tick")]).toEqual([[], []]);
});

test("a run's lateness is its block's, however long the keeper was stopped after sending it", async () => {
  const { clock, runUntil, events, open, sql, client } = await start(
    { job: work("5m", 1) },
    { blockMs: 6_000 },
  );
  await runUntil(() => events("sent").length > 0, { withinMs: 400_000, pollMs: 6_000 });
  await clock.sleep(55_000);
  const again = open(sql);
  await again.runUntil(() => again.events("executed").length > 0);
  const [{ lateMs, height, run }] = again.keeper.history({ limit: 1 });
  const { timestamp } = await client.getBlock({ blockNumber: BigInt(height) });
  expect(lateMs).toBe(Number(timestamp) * 1_000 - Number(run));
});
