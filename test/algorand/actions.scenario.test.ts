// What a job can send, each from one table of config.
import { getApplicationAddress } from "algosdk";
import { describe, expect, onTestFinished, test } from "vitest";
import { abiCall, generateAccount } from "../../devnet/algorand.ts";
import { appCall } from "../devnet/algod/support.ts";
import { jobScene, WEBHOOK } from "./support/job-scene.ts";
import { keepRoundsComing } from "./support/rounds.ts";

const BY_HAND = 'on = "manual"';
const PAST_DOUBLES = 2n ** 53n + 1n;

async function optAppIn(chain, app, asset) {
  const fields = { fee: 2_000n, foreignAssets: [asset] };
  await chain.send([await appCall(chain, app, abiCall("opt_in(uint64)void", asset), fields)]);
}

test("a staking pool's epoch update reads a past block, buys opcodes, and is skipped until its next epoch", async () => {
  const { chain, app, open, state } = await jobScene();
  await chain.reach(40);
  const epochRounds = await chain.round();
  const { logged, keeper, runUntil, events } = open({
    epoch: `every = "6s"\nto = ${app}\nabi = "Pool.arc56.json"\ncall = "update_epoch"\nargs = [${epochRounds}]\nskip_on_revert = true`,
  });
  expect(await logged("executed")).toMatchObject([{ job: "epoch", fee: 4_000 }]);
  await runUntil(() => keeper.task("epoch").reason?.includes("already paid in this epoch"));
  expect(events("execute_failed")).toEqual([]);
  expect((await state()).count).toBe(1n);
});

test("a period in rounds runs once for each multiple of it, and never before", async () => {
  const { chain, app, open, state } = await jobScene();
  onTestFinished(await keepRoundsComing(chain));
  const { logged, events } = open({ poke: `every = "5 rounds"\nto = ${app}\nraw_args = []` });
  const runs = await logged("executed", 3);
  const dueRounds = runs.map(({ run }) => Number(run.replace("block:", "")));
  expect(dueRounds.map((round) => round % 5)).toEqual([0, 0, 0]);
  expect(new Set(dueRounds).size).toBe(dueRounds.length);
  for (const [index, { round }] of runs.entries()) expect(round).toBeGreaterThanOrEqual(dueRounds[index]);
  expect((await state()).count).toBeGreaterThanOrEqual(3n);
  // In dev mode the rounds come at the test's own pace, which the keeper must first learn.
  if (!(await chain.isDevMode())) expect(events("missed")).toEqual([]);
});

test("a name is renewed with a payment argument, which counts against daily_spend", async () => {
  const { app, open, state } = await jobScene();
  const { logged, keeper } = open(
    { renew: `every = "10s"\nto = ${app}\ncall = "renew(pay)void"\nargs = [{ pay = "0.25 ALGO" }]` },
    { network: 'daily_spend = "0.4 ALGO"' },
  );
  expect((await logged("deferred"))[0].reason).toContain("daily_spend");
  expect(await state()).toEqual({ count: 1n, total: 250_000n });
  expect(keeper.history({ limit: 9 }).find(({ outcome }) => outcome === "executed")).toMatchObject({
    fee: 2_000n,
    value: 250_000n,
  });
});

test("a job's own daily_spend and max_fee hold only that job", async () => {
  const { chain, app, open } = await jobScene();
  await chain.reach(40);
  const renew = `every = "10s"\nto = ${app}\ncall = "renew(pay)void"\nargs = [{ pay = "0.25 ALGO" }]`;
  const { keeper, runUntil, events } = open({
    thrifty: `${renew}\ndaily_spend = "0.4 ALGO"`,
    free: renew,
    cheap: `every = "10s"\nto = ${app}\nabi = "Pool.arc56.json"\ncall = "update_epoch"\nargs = [${await chain.round()}]\nmax_fee = "0.003 ALGO"`,
  });
  const ran = (name) => events("executed").filter(({ job }) => job === name).length;
  await runUntil(() => ran("free") >= 2 && events("deferred").length > 0);
  expect(ran("thrifty")).toBe(1);
  expect(keeper.task("cheap").reason).toBe("a run costs 0.004 ALGO, over max_fee, 0.003 ALGO");
  expect(keeper.report().warnings).toMatchObject([{ text: expect.stringContaining("Job thrifty") }]);
});

test("a wage is paid in ALGO or in an asset", async () => {
  const { chain, account, open } = await jobScene();
  const [asset, worker] = await Promise.all([chain.createAsset(), chain.newAccount()]);
  await Promise.all([chain.optIn(account, asset), chain.optIn(worker, asset)]);
  await chain.sendAsset(asset, account.address, 1_000n);
  const before = await chain.balance(worker.address);
  const weekly = 'cron = "0 9 * * fri"\nmanual = true';
  const { logged, byHand } = open({
    algo: `${weekly}\ntransfer = { to = "${worker.address}", amount = "1.5 ALGO" }`,
    asset: `${weekly}\ntransfer = { to = "${worker.address}", amount = 400, asset = ${asset} }`,
  });
  await Promise.all([byHand("algo"), byHand("asset")]);
  await logged("executed", 2);
  expect((await chain.balance(worker.address)) - before).toBe(1_500_000n);
  expect(await chain.units(worker.address, asset)).toBe(400n);
});

test("calls of every form go in order, in one group", async () => {
  const { chain, app, account, open, state } = await jobScene();
  const asset = await chain.createAsset();
  await Promise.all([chain.optIn(account, asset), optAppIn(chain, app, asset)]);
  await chain.sendAsset(asset, account.address, 100n);
  const fromRound = await chain.round();
  const { logged, byHand } = open({
    all: `${BY_HAND}\nto = ${app}\ncalls = [
      { raw_args = [] },
      { raw_args = [] },
      { raw_args = ["sync", 1] },
      { call = "deposit(uint64,axfer)void", args = [2, { asset = ${asset}, amount = 10 }] },
      { call = "answer(uint64)void", args = ["0.0003 ALGO"] },
      { transfer = { to = "${getApplicationAddress(app)}", amount = "1 ALGO" } },
      { call = "read_past_block()void" },
    ]`,
  });
  await chain.reach(20);
  await byHand("all");
  const [{ tx_id: txId }] = await logged("executed");
  expect(await state()).toEqual({ count: 6n, total: 321n });
  const sent = (await chain.landed(fromRound)).filter(
    ({ txn }) => String(txn.sender) === account.address && txn.group,
  );
  expect(sent.map(({ txn }) => txn.type).join(" ")).toBe("appl appl appl axfer appl appl pay appl");
  expect(sent.at(-1).txId).toBe(txId);
});

test("a group whose last call fails sends nothing, and gives the reason in the contract's words", async () => {
  const { chain, app, open, state } = await jobScene();
  await chain.call(app, "set_closed(bool)void", true);
  const calls = 'calls = [{ call = "answer(uint64)void", args = [1] }, { call = "withdraw()void" }]';
  const { logged, byHand } = open({ vault: `${BY_HAND}\nto = ${app}\nabi = "Vault.arc56.json"\n${calls}` });
  await byHand("vault");
  expect((await logged("execute_failed"))[0].reason).toMatch(/^vault is closed \(app=\d+, pc=\d+\)$/);
  expect((await state()).count).toBe(0n);
});

test("a transfer that the ledger refuses is the job's failure, in the node's words", async () => {
  const { chain, account, open } = await jobScene();
  const asset = await chain.createAsset();
  await chain.optIn(account, asset);
  await chain.sendAsset(asset, account.address, 5n);
  const stranger = generateAccount().address;
  const { logged, byHand, events } = open({
    dust: `${BY_HAND}\ntransfer = { to = "${stranger}", amount = "0.01 ALGO" }`,
    unwanted: `${BY_HAND}\ntransfer = { to = "${stranger}", amount = 1, asset = ${asset} }`,
    lacking: `${BY_HAND}\ntransfer = { to = "${chain.funder.address}", amount = 6, asset = ${asset} }`,
    gone: `${BY_HAND}\nto = 999999999\nraw_args = []`,
    rich: `${BY_HAND}\ntransfer = { to = "${stranger}", amount = "500 ALGO" }`,
  });
  for (const job of ["dust", "unwanted", "lacking", "gone", "rich"]) await byHand(job);
  const failures = await logged("execute_failed", 4);
  expect(Object.fromEntries(failures.map(({ job, reason }) => [job, reason]))).toEqual({
    dust: expect.stringContaining("below min 100000"),
    unwanted: expect.stringContaining("must optin"),
    lacking: expect.stringContaining("underflow on subtracting 6"),
    gone: expect.stringContaining("does not exist"),
  });
  expect(events("deferred")[0]).toMatchObject({
    job: "rich",
    reason: expect.stringContaining("cannot cover the payment"),
  });
});

describe("a webhook's body", () => {
  test("fills an argument to the last digit, and is refused if it does not fit", async () => {
    const { app, open, state } = await jobScene();
    const { logged, post } = open({
      hook: `${WEBHOOK}\nto = ${app}\ncall = "answer(uint64)void"\nargs = ["{body.order.id}"]`,
    });
    for (const [body, words] of [
      ['{"order":{}}', "{body.order.id} is missing"],
      ['{"order":{"id":-1}}', "{body.order.id}: out of range"],
      ['{"order":{"id":1.5}}', "{body.order.id}: write a whole number"],
    ]) {
      expect(await post("hook", body)).toEqual({ outcome: "misfit", reason: expect.stringContaining(words) });
    }
    await post("hook", `{"order":{"id":${PAST_DOUBLES}}}`);
    await logged("executed");
    expect(await state()).toEqual({ count: 1n, total: PAST_DOUBLES });
  });

  test("chooses a transfer within max_amount and daily_amount", async () => {
    const { chain, open } = await jobScene();
    const { address } = generateAccount();
    const limits = 'max_amount = "1 ALGO", daily_amount = "1.5 ALGO"';
    const { logged, post } = open({
      pay: `${WEBHOOK}\ntransfer = { to = "{body.to}", amount = "{body.amount}", ${limits} }`,
    });
    const ask = (amount) => post("pay", JSON.stringify({ to: address, amount }));
    expect((await ask(1_000_001)).reason).toContain("1.000001 ALGO is over max_amount, 1 ALGO");
    for (const amount of [1_000_000, "0.4 ALGO", 200_000]) await ask(amount);
    await logged("executed", 2);
    expect((await logged("execute_failed"))[0].reason).toContain("daily_amount");
    expect(await chain.balance(address)).toBe(1_400_000n);
  });
});

test("the calls that a job's code returns go in one group, if allow covers them", async () => {
  const { chain, app, open, state } = await jobScene();
  const { address } = generateAccount();
  const allow = `allow = [
    { to = ${app}, call = "answer(uint64)void" },
    { to = ${app}, call = "renew(pay)void", max_value = "0.3 ALGO" },
    { to = "${address}", max_value = "1 ALGO" },
  ]`;
  const answers = {
    good: [
      ...Array.from({ length: 12 }, () => ({ to: app, call: "answer(uint64)void", args: [1n] })),
      { to: Number(app), call: "renew", args: [{ pay: 300_000n }] },
      { transfer: { to: address, amount: "1 ALGO" } },
    ],
    greedy: [{ to: app, call: "renew(pay)void", args: [{ pay: 300_001n }] }],
  };
  const runCode = async ({ job, storage }) => ({
    kind: "calls",
    calls: answers[job],
    storage,
    handlers: {},
    output: [],
  });
  const table = `${BY_HAND}\nrun = "jobs/settle.ts"\n${allow}`;
  const { logged, byHand } = open({ good: table, greedy: table }, { runCode });
  await Promise.all([byHand("good"), byHand("greedy")]);
  expect(await logged("executed")).toMatchObject([{ job: "good", fee: 15_000 }]);
  expect((await logged("execute_failed"))[0].reason).toContain(
    `Add { to = ${app}, call = "renew(pay)void", max_value = "0.300001 ALGO" } to allow`,
  );
  expect(await state()).toEqual({ count: 13n, total: 300_012n });
  expect(await chain.balance(address)).toBe(1_000_000n);
});
