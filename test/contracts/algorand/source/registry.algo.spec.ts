import assert from "node:assert/strict";
import { beforeEach, describe, test } from "node:test";
import { arc4, Bytes, OnCompleteAction, Uint64 } from "@algorandfoundation/algorand-typescript";
import { Registry } from "../../../../contracts/algorand/registry.algo.ts";
import { as, at, context, inners, refuses } from "./support.algo.ts";

const START = 1_000;
const TARGET = 77;
/** What a box locks for one argument of four bytes. */
const DEPOSIT = 62_100;
const DEFAULTS = {
  interval: 100,
  fee: 4_000,
  policy: 0,
  cap: 0,
  asset: 0,
  bonus: 0,
  funding: 100_000,
  deposit: DEPOSIT,
};

let registry: Registry;
let address;
let creator;
let keeper;

function pay(amount, fields = {}) {
  return context.any.txn.payment({ sender: creator, receiver: address, amount: Uint64(amount), ...fields });
}

function register(changes = {}) {
  const terms = { ...DEFAULTS, args: ["tick"], depositFields: {}, fundingFields: {}, ...changes };
  const callArgs = new arc4.DynamicArray<arc4.DynamicBytes>();
  for (const arg of terms.args) callArgs.push(new arc4.DynamicBytes(Bytes(arg)));
  const payments = [pay(terms.deposit, terms.depositFields), pay(terms.funding, terms.fundingFields)];
  const numbers = [terms.interval, terms.fee, terms.policy, terms.cap, terms.asset, terms.bonus].map((each) =>
    Uint64(each),
  );
  return as(creator, registry, () => registry.register(...payments, Uint64(TARGET), callArgs, ...numbers));
}

/** Returns the next round that is due, and what the keeper was paid. */
function executeAt(round, id) {
  at(round);
  const next = Number(as(keeper, registry, () => registry.execute(id)));
  return { next, paid: Number(inners()[1].amount) };
}

describe("the registry", () => {
  beforeEach(() => {
    context.reset();
    at(START);
    registry = context.contract.create(Registry);
    address = context.ledger.getApplicationForContract(registry).address;
    context.any.application({ applicationId: TARGET });
    [creator, keeper] = [context.any.account(), context.any.account()];
  });

  for (const [changes, words] of [
    [{ interval: 9 }, "Interval too short"],
    [{ interval: 1_000_000_001 }, "Interval too long"],
    [{ fee: 3_999 }, "Fee too low"],
    [{ fee: 1_000_000_001 }, "Fee too high"],
    [{ policy: 2 }, "Unknown policy"],
    [{ cap: 3_999 }, "Cap below the fee"],
    [{ cap: 1_000_000_001 }, "Cap too high"],
    [{ asset: 5 }, "Bonus of zero"],
    [{ args: [] }, "Wrong number of call arguments"],
    [{ args: ["a", "b", "c", "d"] }, "Wrong number of call arguments"],
    [{ args: ["x".repeat(1_019)] }, "Call arguments too long"],
    [{ deposit: 62_099 }, "Deposit too small"],
    [{ cap: 9_000, funding: 8_999 }, "Funding below one execution"],
  ]) {
    test(`refuses ${JSON.stringify(changes).slice(0, 40)}`, () => refuses(() => register(changes), words));
  }

  test("refuses either payment if it is another's, goes elsewhere, rekeys or closes", () => {
    const faults = {
      sender: "Wrong sender",
      receiver: "Wrong receiver",
      rekeyTo: "rekeys",
      closeRemainderTo: "closes",
    };
    for (const payment of ["depositFields", "fundingFields"]) {
      for (const [field, words] of Object.entries(faults))
        refuses(() => register({ [payment]: { [field]: keeper } }), words);
    }
  });

  test("makes the stored call once it is due, and then pays the keeper", () => {
    assert.equal(Number(register()), 0);
    const id = register({ args: ["tick", "seven"], deposit: 70_000 });
    assert.equal(Number(id), 1);
    refuses(() => executeAt(1_099, id), "Not due");
    assert.deepEqual(executeAt(1_100, id), { next: 1_200, paid: 4_000 });
    const [call, payment] = inners();
    assert.equal(Number(call.appId.id), TARGET);
    assert.deepEqual([String(call.appArgs(0)), String(call.appArgs(1))], ["tick", "seven"]);
    assert.ok(payment.receiver === keeper);
    refuses(() => executeAt(1_100, id), "Not due");
    refuses(() => executeAt(1_100, Uint64(9)), "Upkeep not found");
  });

  test("replays missed runs at the base fee, or skips them and keeps its phase", () => {
    const [replaying, skipping] = [register({ cap: 8_000 }), register({ policy: 1 })];
    assert.deepEqual(executeAt(1_450, replaying), { next: 1_200, paid: 8_000 });
    assert.deepEqual(executeAt(1_700, replaying), { next: 1_300, paid: 4_000 });
    assert.deepEqual(executeAt(1_450, skipping), { next: 1_500, paid: 4_000 });
  });

  test("climbs to the cap during the second interval, unless the escrow cannot pay that", () => {
    const ids = [0, 1, 2].map(() => register({ cap: 8_000, policy: 1, funding: 12_000 }));
    assert.deepEqual(
      [executeAt(1_100, ids[0]).paid, executeAt(1_125, ids[1]).paid, executeAt(1_900, ids[2]).paid],
      [4_000, 5_000, 8_000],
    );
    assert.equal(executeAt(2_900, ids[2]).paid, 4_000);
    refuses(() => executeAt(3_900, ids[2]), "Escrow below the fee");
  });

  test("does not overflow at the largest fee and interval", () => {
    const most = 1_000_000_000;
    const id = register({ interval: most, cap: most, funding: most });
    assert.equal(executeAt(2_000_001_000, id).paid, most);
  });

  test("takes anyone's top-up, and refunds only the creator, with the exact deposit", () => {
    const id = register({ deposit: 70_000 });
    executeAt(1_100, id);
    refuses(() => as(creator, registry, () => registry.top_up(id, pay(0))), "Top-up of zero");
    as(keeper, registry, () => registry.top_up(id, pay(500, { sender: keeper })));
    refuses(() => as(keeper, registry, () => registry.cancel(id)), "Not the upkeep's creator");
    as(creator, registry, () => registry.cancel(id));
    assert.ok(inners()[0].receiver === creator);
    assert.equal(Number(inners()[0].amount), 96_500 + DEPOSIT);
    refuses(() => as(creator, registry, () => registry.cancel(id)), "Upkeep not found");
  });

  test("pays a bonus only to a keeper that can take it, and refunds the rest", () => {
    const asset = context.any.asset();
    const id = register({ asset: asset.id, bonus: 10 });
    const transfer = { sender: creator, assetReceiver: address, xferAsset: asset, assetAmount: Uint64(25) };
    const fund = (fields) =>
      as(creator, registry, () =>
        registry.top_up_asset(id, context.any.txn.assetTransfer({ ...transfer, ...fields })),
      );
    refuses(
      () => as(creator, registry, () => registry.opt_in_asset(pay(99_999), id, asset.id)),
      "Deposit too small",
    );
    refuses(() => fund({ xferAsset: context.any.asset() }), "Not the upkeep's asset");
    fund({});
    context.ledger.updateAssetHolding(address, asset, 25, false);

    const bonusAt = (round) =>
      executeAt(round, id) &&
      inners()
        .slice(2)
        .map(({ assetAmount }) => Number(assetAmount));
    assert.deepEqual(bonusAt(1_100), []);
    context.ledger.updateAssetHolding(keeper, asset, 0, true);
    assert.deepEqual(bonusAt(1_200), []);
    context.ledger.updateAssetHolding(keeper, asset, 0, false);
    assert.deepEqual(bonusAt(1_300), [10]);

    context.ledger.updateAssetHolding(creator, asset, 0, false);
    as(creator, registry, () => registry.cancel(id));
    assert.equal(Number(inners()[1].assetAmount), 15);
  });

  test("lets only its creator update and freeze it, and only until it is frozen", () => {
    const update = (sender) =>
      as(sender, registry, () => registry.update(), OnCompleteAction.UpdateApplication);
    const admin = context.defaultSender;
    refuses(() => update(keeper), "Not the registry's creator");
    refuses(() => as(keeper, registry, () => registry.freeze()), "Not the registry's creator");
    update(admin);
    as(admin, registry, () => registry.freeze());
    refuses(() => update(admin), "Registry is frozen");
  });
});
