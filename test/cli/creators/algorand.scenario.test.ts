import { Buffer } from "node:buffer";
import { getApplicationAddress, makeAssetTransferTxnWithSuggestedParamsFromObject } from "algosdk";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createRegistry } from "../../../clients/algorand/transactions.ts";
import { abiCall, generateAccount } from "../../../devnet/algorand.ts";
import { payment } from "../../devnet/algod/support.ts";
import { startAlgod } from "../../support/algod.ts";
import { invoke } from "../invoke.ts";
import { algorandConfig, commandsOn, edgekeeper } from "./support.ts";

const chain = await startAlgod({ devMode: true, token: "a".repeat(64) });
afterAll(() => chain.stop());
const [owner, creator, keeper, demo, awkward, asset] = await Promise.all([
  chain.newAccount(),
  chain.newAccount(),
  chain.newAccount(),
  chain.deployDemoTarget(),
  chain.deployTestTarget(),
  chain.createAsset({ decimals: 2 }),
]);

let config = algorandConfig(chain);
let registry: bigint;
const { run, read, send, refusal } = commandsOn(
  () => config,
  () => creator.mnemonic,
);
const tick = (...flags: unknown[]) => [
  "upkeep",
  "register",
  "--to",
  demo,
  "--call",
  "tick()uint64",
  "--every",
  "10",
  ...flags,
];
const calling = (call: string, ...flags: unknown[]) => tick("--to", awkward, "--call", call, ...flags);
const unfrozen = expect.stringContaining(`not frozen, so its creator, ${owner.address}, can`);
const why = (id: unknown, ...flags: unknown[]) => read(["upkeep", "show", id, ...flags]);

beforeAll(async () => {
  const args = ["registry", "deploy", "--network", "local", "--config", config, "--json"];
  const { stdout, stderr } = await invoke(args, { env: { CREATOR_KEY: owner.mnemonic } });
  expect(stdout, stderr).not.toBe("");
  registry = BigInt(JSON.parse(stdout).registry);
  config = algorandConfig(chain, `registry = ${registry}`);
  // It said what it would take, to the µALGO.
  const { amount, minBalance } = await chain.algod.accountInformation(owner.address).do();
  expect(100_000_000n - 100_000n - (amount - minBalance)).toBe(BigInt(JSON.parse(stdout).cost));
  await chain.optIn(creator, asset);
  await chain.sendAsset(asset, creator.address, 10_000n);
});

describe("registry", () => {
  it("A16: deploy gives the account its own 0.1 ALGO", async () => {
    expect(await read(["registry", "show"])).toMatchObject({
      balance: "100000",
      shortfall: "0",
      creator: owner.address,
      frozen: false,
      our_program: true,
    });
  });

  it("A16: one deployed without it is named as the cause wherever it bites, and fund mends it", async () => {
    const { applicationIndex: bare } = await chain.send(createRegistry(await chain.payer()));
    const onBare = ["--registry", bare];
    expect(await refusal(tick(...onBare))).toMatch(/lacks its own 0.1 ALGO.*registry fund/);
    // A deposit of over 0.1 ALGO gets in, and then that much of the escrows is locked.
    await chain.register(bare, { target: demo, callArgs: [new Uint8Array(200)] }, creator);
    await chain.register(bare, { target: demo, funding: 4_000n });
    expect(await refusal(["upkeep", "cancel", 0, ...onBare])).toMatch(/0.096 ALGO short.*registry fund/);
    expect(await run(["registry", "show", ...onBare])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("0.1 ALGO short"),
    });

    expect(await send(["registry", "fund", ...onBare])).toMatchObject({ amount: "100000" });
    expect(await send(["registry", "fund", ...onBare])).toMatchObject({ amount: "0", tx_ids: [] });
    await send(["upkeep", "cancel", 0, ...onBare]);
  });

  it("deploy takes no EVM options", async () => {
    expect(await refusal(["registry", "deploy", "--token", "0x1"])).toContain("Leave out --token");
  });
});

describe("upkeep register, before anything is signed", () => {
  it("--dry-run shows the cost, the runway and the caller", async () => {
    const { code, stdout } = await run(tick("--fund", "1 ALGO", "--dry-run"));
    expect(code).toBe(0);
    expect(stdout).toMatch(
      new RegExp(`Caller +${getApplicationAddress(registry)}.*Runway +250 runs.*Cost +1.0651 ALGO`, "s"),
    );
  });

  it.each([
    [["--every", "9"], "the shortest interval is 10"],
    [["--every", "5s"], "the shortest interval is 10"],
    [["--every", "1000000001 rounds"], "the longest interval"],
    [["--fee", "3999 microALGO"], "the least is 0.004 ALGO"],
    [["--fee", "4000"], "has no unit"],
    [["--fee", "1001 ALGO"], "--fee: the most is 1000 ALGO"],
    [["--fee-cap", "1001 ALGO"], "--fee-cap: the most is 1000 ALGO"],
    [["--fee", "0.005 ALGO", "--fee-cap", "0.004 ALGO"], "it is under the fee"],
    [["--fee-cap", "0.01 ALGO", "--fund", "0.009 ALGO"], "Give at least 0.01 ALGO"],
    [["--fund", "100 ALGO"], "and this takes 100.0651 ALGO. Send it 0."],
    [["--call", "tick()void"], "no method with this signature"],
    [["--call", "f(uint8,uint8,uint8)void", "--args", 1, 2, 3], "as one tuple"],
    [["--call", "f(string)void", "--args", "x".repeat(1_009)], "1025 bytes"],
    [["--call", "f(asset)void", "--args", 5], "takes an address or a uint64"],
    [["--to", 10n ** 12n], "app 1000000000000 does not exist"],
    [["--to", awkward, "--call", "reject()void"], "it refuses the call"],
    [["--to", awkward, "--call", "not_due()void"], "one of its own checks fails"],
    [["--bonus", "1"], "both --bonus-asset and --bonus"],
    [["--bonus-asset", 5, "--bonus", "1"], "asset 5 does not exist"],
    [["--bonus-asset", asset, "--bonus", "0"], "--bonus: give more than 0"],
    [["--bonus-asset", asset, "--bonus", "0.001"], "at most 2 decimal places"],
    [["--bonus-asset", asset, "--bonus", "2"], "holds 100 BONUS"],
    [["--registry", demo], "is not an Arcron registry"],
  ])("refuses with a cause and a fix: case %#", async (flags, words) => {
    expect(await refusal(tick(...flags))).toContain(words);
    expect(await chain.counter(registry, "next_upkeep_id")).toBe(0n);
  });

  it("names the registry as a target, a bad key, a rekeyed account and a wrong chain", async () => {
    expect(await refusal(tick("--to", registry))).toContain("cannot call itself");
    expect(await refusal(tick(), "abandon ability")).toContain(
      "CREATOR_KEY: an Algorand mnemonic has 25 words",
    );
    const rekeyed = await chain.newAccount();
    await chain.send(
      [await payment(chain, rekeyed.address, 0n, { from: rekeyed, rekeyTo: owner.address })],
      rekeyed,
    );
    expect(await refusal(tick(), rekeyed.mnemonic)).toContain("is rekeyed");
    const elsewhere = await edgekeeper(["upkeep", "list", "--config", algorandConfig(chain, "", "testnet")]);
    expect(elsewhere.stderr).toContain("the config says testnet");
  });

  const accounts = (count: number) =>
    JSON.stringify(Array.from({ length: count }, () => generateAccount().address));
  it.each([
    ["pass()void", [], "4000"],
    ["send_inners(uint64)void", ["--args", 2], "6000"],
    ["burn(uint64)void", ["--args", 1_000], "4000"],
    ["burn(uint64)void", ["--args", 1_500], "5000"],
    ["touch_accounts(address[])void", ["--args", accounts(13)], "4000"],
    ["touch_accounts(address[])void", ["--args", accounts(20)], "6000"],
  ])("sets a fee that leaves the keeper of %s a margin", async (call, args, fee) => {
    expect(await send(calling(call, ...args, "--dry-run"))).toMatchObject({ fee, warnings: [unfrozen] });
  });
});

describe("an upkeep's life", () => {
  it("A17: registers with an escrow equal to its deposit, and stores what was asked", async () => {
    const before = await chain.balance(creator.address);
    const flags = [
      "--args",
      7,
      "--every",
      "200 rounds",
      "--fee-cap",
      "0.009 ALGO",
      "--catch-up",
      "--fund",
      "0.0669 ALGO",
    ];
    const { id, escrow, deposit, cost, next_round } = await send(calling("burn(uint64)void", ...flags));
    expect(escrow).toBe(deposit);
    expect(before - (await chain.balance(creator.address))).toBe(BigInt(cost));
    expect(await chain.upkeep(registry, BigInt(id))).toMatchObject({
      ...{
        target: awkward,
        intervalRounds: 200n,
        fee: 4_000n,
        feeCap: 9_000n,
        policy: 0n,
        nextRound: BigInt(next_round),
      },
      callArgs: abiCall("burn(uint64)void", 7).map((arg) => Buffer.from(arg)),
    });

    expect(await send(["upkeep", "top-up", id, "1 ALGO"], keeper.mnemonic)).toMatchObject({
      warnings: [expect.stringContaining("keep what you add")],
    });
    expect(await refusal(["upkeep", "top-up", id, "0 ALGO"])).toContain("above 0");
    expect(await refusal(["upkeep", "top-up", id, "--bonus", "1"])).toContain("pays no bonus");
    expect(await refusal(["upkeep", "cancel", id], keeper.mnemonic)).toContain(
      `only its creator, ${creator.address}`,
    );
    expect(await send(["upkeep", "cancel", id])).toMatchObject({ refund: "1133800" });
    expect(await refusal(["upkeep", "cancel", id])).toContain("was cancelled");
    expect(await why(id)).toMatchObject({ state: "ended" });
    expect(await why(999)).toMatchObject({ state: "unknown" });
  });

  it("pays a bonus to a keeper that has opted in, and cancel will not lose the rest unasked", async () => {
    const bonus = ["--bonus-asset", asset, "--bonus", "0.25", "--runs", 4];
    const { id, fee, cost } = await send(tick(...bonus));
    expect([fee, cost]).toEqual(["5000", String(62_100 + 20_000 + 100_000 + 8_000)]);
    expect(await send(tick(...bonus, "--dry-run"))).toMatchObject({ cost: String(62_100 + 20_000 + 5_000) });
    await send(["upkeep", "top-up", id, "--bonus", "99"]);

    const optIn = () =>
      edgekeeper(["upkeep", "opt-in", asset, "--yes", "--config", config], {
        KEEPER_MNEMONIC: keeper.mnemonic,
        CREATOR_KEY: owner.mnemonic,
      });
    expect((await optIn()).stdout).toContain(`${keeper.address} can now receive`);
    expect((await optIn()).stdout).toContain("already opted in");
    await chain.reach((await chain.upkeep(registry, BigInt(id))).nextRound);
    await chain.send([await chain.executeTransaction(registry, BigInt(id), keeper, 4_000n)], keeper);
    expect(await chain.units(keeper.address, asset)).toBe(25n);

    const { address } = chain.funder;
    const closing = {
      ...(await chain.payer(creator)),
      assetIndex: asset,
      amount: 0,
      receiver: address,
      closeRemainderTo: address,
    };
    await chain.send([makeAssetTransferTxnWithSuggestedParamsFromObject(closing)], creator);
    expect(await refusal(["upkeep", "cancel", id])).toMatch(
      /99.75 BONUS .* lost for good.*opt-in \d+ --creator/,
    );
    await send(["upkeep", "opt-in", asset, "--creator"]);
    await send(["upkeep", "cancel", id]);
    expect(await chain.units(creator.address, asset)).toBe(9_975n);
  });

  it("show and list tell the reasons for not running apart", async () => {
    const forced = await send(calling("reject()void", "--force"));
    expect(await why(forced.id)).toMatchObject({
      state: "waiting",
      reason: expect.stringContaining("If it ran now, its call"),
    });
    const inners = { target: awkward, callArgs: abiCall("send_inners(uint64)void", 3) };
    const ids = await chain.registerAll(registry, [
      { target: demo, funding: 4_000n },
      inners,
      { target: demo },
      { target: demo, intervalRounds: 999n },
    ]);
    await chain.advance(10);
    expect(await why(ids[2])).toMatchObject({ state: "due" });
    await chain.send([await chain.executeTransaction(registry, ids[0])]);
    await chain.advance(21);

    const { upkeeps } = await read(["upkeep", "list"]);
    expect(upkeeps.map(({ state }) => state)).toEqual([
      "failing",
      "starved",
      "unprofitable",
      "stalled",
      "waiting",
    ]);
    expect((await read(["upkeep", "list", "--creator", creator.address])).upkeeps).toMatchObject([
      { id: forced.id },
    ]);
    expect((await why(ids[1])).fix).toContain("--fee above 0.006 ALGO");
    const { code, stdout } = await run(["upkeep", "show", forced.id], "");
    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining(`failing: its call to app ${awkward} fails: it refuses the call`),
    ]);
    expect((await send(["upkeep", "top-up", ids[0], "1 ALGO", "--dry-run"])).warnings.join()).toContain(
      "replaying them",
    );
  });
});

describe("the registry's creator", () => {
  it("alone can update and freeze it, and only until then", async () => {
    expect(await refusal(["registry", "freeze"])).toContain(`only its creator, ${owner.address}`);
    await send(["registry", "update"], owner.mnemonic);
    await send(["registry", "freeze"], owner.mnemonic);
    expect(await read(["registry", "show"])).toMatchObject({ frozen: true, risk: null, shortfall: "0" });
    expect(await send(tick("--dry-run"))).toMatchObject({ warnings: [] });
    expect(await refusal(["registry", "update"], owner.mnemonic)).toContain("frozen, for good");
  });
});
