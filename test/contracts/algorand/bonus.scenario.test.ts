import { decodeAddress } from "algosdk";
import { beforeAll, describe, expect, it } from "vitest";
import * as client from "../../../clients/algorand/transactions.ts";
import { upkeepBoxName } from "../../../devnet/algod/programs/upkeep-box.ts";
import { returnedUint } from "../../../devnet/algorand.ts";
import { altered, setScene } from "./scene.ts";

const { chain, registry, target, address, creator, keeper, as, execute, run, upkeep, verdict } =
  await setScene();
const other = decodeAddress(keeper.address);

/** An upkeep that pays 10 units a run, of an asset of its own. */
async function withBonus() {
  const asset = await chain.createAsset();
  return { asset, terms: { target, feeAsset: asset, assetFee: 10n } };
}

const CASES = [
  "paid",
  "escrow short",
  "not opted in",
  "clawed back",
  "registry frozen",
  "holder frozen",
] as const;

/** One upkeep for each way that a bonus can go, with `holder` as the account to be paid. */
async function arrange(holder) {
  const bonuses = await Promise.all(CASES.map(withBonus));
  const ids = await chain.registerAll(
    registry,
    bonuses.map(({ terms }) => terms),
    creator,
  );
  const cases = CASES.map(async (name, index) => {
    const [id, { asset }] = [ids[index], bonuses[index]];
    await Promise.all([
      chain.fundBonus(registry, id, asset, name === "escrow short" ? 9n : 25n),
      name !== "not opted in" && chain.optIn(holder, asset),
    ]);
    if (name === "clawed back") await chain.sendAsset(asset, chain.funder.address, 16n, address);
    if (name === "registry frozen") await chain.freezeAsset(asset, address);
    if (name === "holder frozen") await chain.freezeAsset(asset, holder.address);
    return [name, { id, asset }];
  });
  return Object.fromEntries(await Promise.all(cases));
}

describe("funding a bonus", async () => {
  const [{ asset, terms }, wrong] = await Promise.all([withBonus(), chain.createAsset()]);
  const [id, sibling] = await chain.registerAll(registry, [terms, { target, feeAsset: wrong, assetFee: 1n }]);
  const caller = () => as(chain.funder);

  it("opt_in_asset checks the upkeep, the asset and the deposit", async () => {
    const optIn = async (which = id, what = asset) => client.optInRegistry(await caller(), which, what);
    expect(await verdict(await optIn(999n))).toBe("Upkeep not found");
    expect(await verdict(await optIn(id, wrong))).toBe("Not the upkeep's asset");
    expect(await verdict(altered(await optIn(), 0, { amt: 99_999n }))).toBe("Deposit too small");
    expect(await verdict(altered(await optIn(), 0, { rcv: other }))).toBe("Wrong receiver");
    expect(await verdict(altered(await optIn(), 0, { snd: other }))).toBe("Wrong sender");
  });

  it("opt_in_asset keeps the deposit, even on a repeat", async () => {
    const before = await chain.balance(address);
    for (const _ of ["first", "repeat"]) {
      expect(returnedUint(await chain.send(client.optInRegistry(await caller(), id, asset)))).toBe(100_000n);
    }
    expect(await chain.balance(address)).toBe(before + 200_000n);
    expect(await chain.units(address, asset)).toBe(0n);
  });

  it("top_up_asset takes only the upkeep's asset, in any amount", async () => {
    await chain.fundBonus(registry, sibling, wrong, 1n);
    const topUp = async (units: bigint, what = asset, which = id) =>
      client.topUpAsset(await caller(), which, what, units);
    expect(await verdict(await topUp(1n, wrong))).toBe("Not the upkeep's asset");
    expect(await verdict(await topUp(1n, asset, 999n))).toBe("Upkeep not found");
    expect(await verdict(altered(await topUp(0n), 0, { arcv: other }))).toBe("Wrong receiver");
    expect(await verdict(altered(await topUp(0n), 0, { snd: other }))).toBe("Wrong sender");
    expect(await verdict(altered(await topUp(0n), 0, { rekey: decodeAddress(chain.funder.address) }))).toBe(
      "Payment rekeys",
    );
    expect(await verdict(await topUp(0n))).toBe("passes");
    expect(returnedUint(await chain.send(await topUp(25n)))).toBe(25n);
    expect(await upkeep(id)).toMatchObject({ assetBalance: 25n });
  });
});

describe("execute", () => {
  let cases: Awaited<ReturnType<typeof arrange>>;

  beforeAll(async () => {
    cases = await arrange(keeper);
    await chain.advance(10);
  });

  it("needs the asset referenced once a bonus is funded, even by a keeper that has not opted in", async () => {
    const unreferenced = async ({ id }) => {
      const references = { foreignApps: [target], boxes: [{ appIndex: 0, name: upkeepBoxName(id) }] };
      return verdict([await execute(id, references)], { allowUnnamedResources: false });
    };
    expect(await unreferenced(cases["not opted in"])).toMatch(/unavailable Asset/);
    expect(await unreferenced(cases["escrow short"])).toBe("passes");
  });

  it("pays the bonus, for one more fee", async () => {
    const { id, asset } = cases.paid;
    expect(await verdict([await execute(id, { fee: 3_000n })])).toMatch(/fee .* too small/);
    expect(await run(id)).toMatchObject({ feeCollected: 4_000n, bonus: 10n });
    expect(await chain.units(keeper.address, asset)).toBe(10n);
    expect(await upkeep(id)).toMatchObject({ assetBalance: 15n });
  });

  it.each(CASES.slice(1))("runs, and leaves the bonus in escrow: %s", async (name) => {
    const { id } = cases[name];
    const { assetBalance } = await upkeep(id);
    expect(await run(id)).toMatchObject({ feeCollected: 4_000n, bonus: 0n });
    expect(await upkeep(id)).toMatchObject({ assetBalance, timesExecuted: 1n });
  });
});

describe("cancel", () => {
  let cases: Awaited<ReturnType<typeof arrange>>;

  beforeAll(async () => {
    cases = await arrange(creator);
  });

  it.each([
    ["paid", 25n],
    ["escrow short", 9n],
    ["clawed back", 9n],
    ["not opted in", undefined],
    ["registry frozen", 0n],
    ["holder frozen", 0n],
  ])("refunds the ALGO, and what it can of the bonus: %s", async (name, units) => {
    const { id, asset } = cases[name];
    const confirmed = await chain.send(
      client.cancel(await as(creator), id, { asset, isRefunded: Boolean(units) }),
      creator,
    );
    expect(returnedUint(confirmed)).toBe(1_062_100n);
    expect(await chain.units(creator.address, asset)).toBe(units);
  });
});
