// Where a simulation can differ from the send that follows it.
import { expect, onTestFinished, test } from "vitest";
import { abiCall } from "../../devnet/algorand.ts";
import { algorandConfig, commandsOn } from "../cli/creators/support.ts";
import { finding, invoke } from "../cli/invoke.ts";
import { payment } from "../devnet/algod/support.ts";
import { jobScene } from "./support/job-scene.ts";
import { keepRoundsComing } from "./support/rounds.ts";

async function serve({ chain, open }, registry, id) {
  await chain.reach((await chain.upkeep(registry, id)).nextRound);
  onTestFinished(await keepRoundsComing(chain));
  const [executed] = await open({}, { network: `registry = ${registry}\nmax_fee = "0.05 ALGO"` }).logged(
    "executed",
  );
  return executed;
}

test("an upkeep that reads a block 11 rounds back is registered and runs", async () => {
  const stage = await jobScene();
  const { chain, app } = stage;
  const registry = await chain.deployRegistry();
  await chain.reach(20);
  const { send } = commandsOn(
    () => algorandConfig(chain, `registry = ${registry}`),
    () => chain.funder.mnemonic,
  );
  const call = ["--to", app, "--call", "read_past_block()void", "--every", 10, "--dry-run"];
  expect(await send(["upkeep", "register", ...call])).toMatchObject({
    fee: "4000",
    warnings: [expect.stringContaining("not frozen")],
  });
  const id = await chain.register(registry, {
    target: app,
    callArgs: abiCall("read_past_block()void"),
    policy: 1n,
  });
  expect(await serve(stage, registry, id)).toMatchObject({ fee_paid: 3_000 });
});

test.each([1_000, 2_000, 9_000])(
  "a target that buys %i opcodes is priced at what its keeper pays",
  async (opcodes) => {
    const stage = await jobScene();
    const { chain, app } = stage;
    const registry = await chain.deployRegistry();
    const { send } = commandsOn(
      () => algorandConfig(chain, `registry = ${registry}`),
      () => chain.funder.mnemonic,
    );
    const call = [
      "--to",
      app,
      "--call",
      "ensure_budget(uint64)void",
      "--args",
      opcodes,
      "--every",
      10,
      "--dry-run",
    ];
    const fee = BigInt((await send(["upkeep", "register", ...call])).fee);
    const callArgs = abiCall("ensure_budget(uint64)void", opcodes);
    const id = await chain.register(registry, { target: app, callArgs, fee, policy: 1n });
    const cost = { 1000: 3_000, 2000: 5_000, 9000: 15_000 }[opcodes];
    expect(await serve(stage, registry, id)).toMatchObject({ fee_paid: cost, net: 1_000 });
  },
);

test("a rekeyed account is named by doctor and by health, until it is rekeyed back", async () => {
  const { chain, app, account, open } = await jobScene();
  const holder = await chain.newAccount();
  const rekey = async (to, signer) =>
    chain.send([await payment(chain, account.address, 0n, { from: account, rekeyTo: to.address })], signer);
  const jobs = { poke: `every = "5s"\nto = ${app}\nraw_args = []` };
  const { keeper, logged, runUntil } = open(jobs, { network: "align_seconds = 5" });
  await logged("executed");

  await rekey(holder, account);
  const words = `is rekeyed to ${holder.address}`;
  await runUntil(() => JSON.stringify(keeper.report().causes).includes(words));
  const { code, stdout } = await invoke(["doctor", "--json", "--config", algorandConfig(chain)], {
    env: { KEEPER_MNEMONIC: account.mnemonic },
  });
  expect(code).toBe(1);
  expect(JSON.parse(stdout).findings).toContainEqual(finding("fail", "balance", words));

  await rekey(account, holder);
  await runUntil(() => keeper.report().causes.length === 0);
});

test("on a node in dev mode every tick runs, without waiting for a block", async (context) => {
  const { chain, app, open } = await jobScene({ devMode: true });
  context.skip(!(await chain.isDevMode()), "the node makes its own rounds");
  const { logged, events } = open({ poke: `every = "3s"\nto = ${app}\nraw_args = []` });
  const ticksMs = (await logged("executed", 4, 20_000)).map(({ tick }) => Date.parse(tick));
  expect(ticksMs.map((tickMs) => tickMs - ticksMs[0])).toEqual([0, 3_000, 6_000, 9_000]);
  expect(events("missed")).toEqual([]);
});
