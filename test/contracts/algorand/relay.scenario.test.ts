import { getApplicationAddress, makeApplicationCallTxnFromObject, OnApplicationComplete } from "algosdk";
import { expect, it } from "vitest";
import artifact from "../../../contracts/algorand/artifacts/Relay.arc56.json" with { type: "json" };
import { abiCall } from "../../../devnet/algorand.ts";
import { RELAY_PROGRAMS } from "../../../keeper/chains/algorand/relay/contract.ts";
import { simulate } from "../../devnet/algod/support.ts";
import { setScene } from "./scene.ts";

const { chain, registry, keeper: owner, creator: stranger, register, upkeep } = await setScene();
const [relay, asset] = await Promise.all([chain.deployRelay(owner), chain.createAsset()]);
const address = String(getApplicationAddress(relay));
const { NoOpOC, DeleteApplicationOC, UpdateApplicationOC } = OnApplicationComplete;

async function call(from, appArgs, fields = {}) {
  const txn = makeApplicationCallTxnFromObject({
    ...(await chain.payer(from)),
    ...{ appIndex: relay, appArgs, onComplete: NoOpOC, foreignAssets: [asset], ...fields },
  });
  return Object.assign(txn, { fee: 2_000n });
}

async function refusalOf(txn) {
  const failure = (await simulate(chain, [txn]))["failure-message"];
  const pc = Number(/assert failed pc=(\d+)/.exec(failure)?.[1]);
  return (
    artifact.sourceInfo.approval.sourceInfo.find((info) => info.pc.includes(pc))?.errorMessage ?? failure
  );
}

it.each([
  ["run", abiCall("run(uint64,uint64,uint64)void", registry, 0, 0), {}],
  ["opt_in", abiCall("opt_in(uint64)void", asset), {}],
  ["withdraw", abiCall("withdraw()void"), {}],
  ["withdraw_asset", abiCall("withdraw_asset(uint64)void", asset), {}],
  ["opt_out", abiCall("opt_out(uint64)void", asset), {}],
  ["close", abiCall("close()void"), { onComplete: DeleteApplicationOC }],
])("%s is for the owner alone", async (_name, appArgs, fields) => {
  expect(await refusalOf(await call(stranger, appArgs, fields))).toBe("Not the relay's owner");
});

it("cannot be updated, or deleted by any call but close, even by its owner", async () => {
  for (const appArgs of [[], abiCall("withdraw()void")]) {
    for (const fields of [
      { onComplete: UpdateApplicationOC, ...RELAY_PROGRAMS },
      { onComplete: DeleteApplicationOC },
    ])
      expect(await refusalOf(await call(owner, appArgs, fields))).toBeDefined();
  }
});

it("refuses a run two rounds early, does nothing one round early, and executes from the due round", async () => {
  const id = await register({ fee: 9_000n });
  const due = Number((await upkeep(id)).nextRound);
  const run = () => chain.relayTransaction(relay, registry, id, owner);
  await chain.reach(due - 3);
  expect(await refusalOf(await run())).toBe("Too early");
  await chain.reach(due - 2);
  const idle = await simulate(chain, [await run()]);
  expect(idle).not.toHaveProperty("failure-message");
  expect(idle["txn-results"][0]["txn-result"]).not.toHaveProperty("inner-txns");

  await chain.reach(due - 1);
  const before = await chain.balance(owner.address);
  await chain.send([await run()], owner);
  expect(await upkeep(id)).toMatchObject({ timesExecuted: 1n });
  expect((await chain.balance(owner.address)) - before).toBe(9_000n - 5_000n);
  expect(await chain.balance(address)).toBe(100_000n);
});

it("gives its owner all that it holds, and closes only once it holds no asset", async () => {
  await Promise.all([chain.optInRelay(relay, owner, asset), chain.optIn(owner, asset)]);
  await Promise.all([chain.sendAsset(asset, address, 30n), chain.fund(address, 70_000n)]);
  const before = await chain.balance(owner.address);
  const withdrawals = [abiCall("withdraw()void"), abiCall("withdraw_asset(uint64)void", asset)];
  await chain.send(await Promise.all(withdrawals.map((appArgs) => call(owner, appArgs))), owner);
  expect([await chain.balance(address), await chain.units(owner.address, asset)]).toEqual([200_000n, 30n]);

  await chain.sendAsset(asset, address, 5n);
  const close = () => call(owner, abiCall("close()void"), { onComplete: DeleteApplicationOC });
  expect(await refusalOf(await close())).toContain("cannot close");
  await chain.send([await call(owner, abiCall("opt_out(uint64)void", asset)), await close()], owner);
  expect([await chain.balance(address), await chain.units(owner.address, asset)]).toEqual([0n, 35n]);
  expect((await chain.balance(owner.address)) - before).toBe(270_000n - 4n * 2_000n);
});
