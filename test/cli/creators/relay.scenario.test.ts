import { getApplicationAddress } from "algosdk";
import { afterAll, expect, it } from "vitest";
import { startAlgod } from "../../support/algod.ts";
import { algorandConfig, edgekeeper } from "./support.ts";

const chain = await startAlgod({ devMode: true });
afterAll(() => chain.stop());
const [registry, stranger] = await Promise.all([chain.deployRegistry(), chain.newAccount()]);

/** A new keeper with a relay that the command has deployed. CREATOR_KEY is another account's, and must be ignored. */
async function deployed() {
  const keeper = await chain.newAccount();
  let config = algorandConfig(chain);
  const run = (args, { mnemonic } = keeper) =>
    edgekeeper(["relay", ...args, "--config", config], {
      KEEPER_MNEMONIC: mnemonic,
      CREATOR_KEY: stranger.mnemonic,
    });
  async function json(...args) {
    const { stdout, stderr } = await run([...args, "--json"]);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout);
  }
  const withoutRelay = await run(["withdraw", "--yes"]);
  const deployment = await json("deploy");
  config = algorandConfig(chain, `registry = ${registry}\nrelay = ${deployment.relay}`);
  const account = () => chain.algod.accountInformation(keeper.address).do();
  const address = String(getApplicationAddress(deployment.relay));
  return { keeper, run, json, deployment, withoutRelay, account, address };
}

it("deploy signs with the keeper's key, funds the relay, and says what it took", async () => {
  const { keeper, deployment, account, address, withoutRelay } = await deployed();
  expect(deployment).toMatchObject({ relay: expect.any(Number), signer: keeper.address, cost: "202000" });
  const { amount, minBalance } = await account();
  expect(100_000_000n - 100_000n - (amount - minBalance)).toBe(202_000n);
  expect(await chain.balance(address)).toBe(100_000n);
  expect(withoutRelay).toMatchObject({ code: 2, stderr: expect.stringContaining("local has no relay") });
});

it("withdraw takes the bonuses and the spare ALGO, and only for the owner", async () => {
  const { keeper, run, json, address } = await deployed();
  const asset = await chain.createAsset({ decimals: 2 });
  expect(await json("withdraw", "--yes")).toMatchObject({ amount: "0", tx_ids: [] });
  expect((await json("opt-in", asset, "--yes")).tx_ids).toHaveLength(1);
  expect(await json("opt-in", asset, "--yes")).toMatchObject({ tx_ids: [] });
  await Promise.all([chain.sendAsset(asset, address, 250n), chain.fund(address, 30_000n)]);

  expect(await run(["withdraw", "--yes"], stranger)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`the relay of another account, ${keeper.address}`),
  });
  expect((await run(["withdraw", "--dry-run"])).stdout).toContain("2.5 BONUS");
  expect(await json("withdraw", "--yes")).toMatchObject({
    amount: "30000",
    assets: [{ asset: Number(asset), units: "250" }],
    closed: false,
  });
  expect([await chain.units(keeper.address, asset), await chain.balance(address)]).toEqual([250n, 200_000n]);
});

it("withdraw --close returns every deposit, once no bonus is frozen", async () => {
  const { keeper, json, address, account } = await deployed();
  const [empty, frozen] = [await chain.createAsset(), await chain.createAsset()];
  for (const asset of [empty, frozen]) await json("opt-in", asset, "--yes");
  await chain.sendAsset(frozen, address, 9n);
  await chain.freezeAsset(frozen, address);
  expect(await json("withdraw", "--close", "--yes")).toMatchObject({
    amount: "100000",
    closed: false,
    warnings: [expect.stringContaining(`asset ${frozen} is frozen`)],
  });

  await chain.freezeAsset(frozen, address, false);
  expect(await json("withdraw", "--close", "--yes")).toMatchObject({ amount: "200000", closed: true });
  expect([await chain.units(keeper.address, frozen), await chain.balance(address)]).toEqual([9n, 0n]);
  expect(await account()).toMatchObject({ totalCreatedApps: 0, totalAssetsOptedIn: 1 });
});
