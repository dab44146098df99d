import { Buffer } from "node:buffer";
import { ABIContract, decodeAddress, encodeUint64, OnApplicationComplete } from "algosdk";
import { describe, expect, it } from "vitest";
import * as client from "../../../clients/algorand/transactions.ts";
import artifact from "../../../contracts/algorand/artifacts/Registry.arc56.json" with { type: "json" };
import { abiCall, returnedUint } from "../../../devnet/algorand.ts";
import { appCall } from "../../devnet/algod/support.ts";
import { altered, setScene } from "./scene.ts";

const { chain, registry, target, address, creator, keeper, as, register, registration, upkeep, verdict } =
  await setScene();
const BILLION = 1_000_000_000n;
const other = decodeAddress(keeper.address);
const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString("hex");

describe("the interface", () => {
  it("has Arcron's selectors, and no others", () => {
    const { methods } = new ABIContract(artifact);
    expect(Object.fromEntries(methods.map((method) => [method.name, hex(method.getSelector())]))).toEqual({
      register: "3636cfc6",
      execute: "5b49cc5c",
      top_up: "f9f6382d",
      cancel: "36966bf8",
      opt_in_asset: "5c67ed76",
      top_up_asset: "d44aac6b",
      freeze: "0e2c6c0f",
      update: "a0e81872",
    });
  });

  it("refuses every other call", async () => {
    const { DeleteApplicationOC, OptInOC, UpdateApplicationOC } = OnApplicationComplete;
    const freeze = abiCall("freeze()void");
    const calls = await Promise.all([
      appCall(chain, registry, []),
      appCall(chain, registry, abiCall("withdraw()void")),
      appCall(chain, registry, abiCall("update()void")),
      appCall(chain, registry, [], { onComplete: DeleteApplicationOC }),
      appCall(chain, registry, freeze, { onComplete: DeleteApplicationOC }),
      appCall(chain, registry, freeze, { onComplete: OptInOC }),
      appCall(chain, registry, freeze, { onComplete: UpdateApplicationOC, ...client.REGISTRY_PROGRAMS }),
    ]);
    for (const call of calls) expect(await verdict([call])).toMatch(/logic eval error|rejected by/);
  });
});

describe("register", () => {
  it("writes the box that Arcron's own contract wrote, byte for byte", async () => {
    const callArgs = ["cb782a48", "0000000000001e61", "0006617263726f6e"].map((arg) =>
      Buffer.from(arg, "hex"),
    );
    const terms = {
      target: 20_155n,
      callArgs,
      policy: 1n,
      feeCap: 12_000n,
      feeAsset: 20_156n,
      assetFee: 250_000n,
    };
    const confirmed = await chain.send(await registration({ ...terms, funding: 35_200n }), creator);
    const round = confirmed.confirmedRound;
    const id = returnedUint(confirmed);
    const box = await chain.algod
      .getApplicationBoxByName(registry, Buffer.from(`75${hex(encodeUint64(id))}`, "hex"))
      .do();

    // A box recorded from Arcron's registry, but for the creator, the rounds and the two counts that start at 0.
    expect(hex(box.value)).toBe(
      `${hex(decodeAddress(creator.address).publicKey)}0000000000004ebb0082000000000000000a${hex(encodeUint64(round + 10n))}` +
        `0000000000000fa00000000000008980${"00".repeat(8)}00000000000000010000000000002ee0${hex(encodeUint64(round))}` +
        `0000000000004ebc000000000003d090${"00".repeat(8)}00030006000c00160004cb782a4800080000000000001e6100080006617263726f6e`,
    );
    expect(hex(confirmed.logs[0])).toBe(`151f7c75${hex(encodeUint64(id))}`);
    expect(await chain.counter(registry, "next_upkeep_id")).toBe(id + 1n);
  });

  const bytes = (length: number) => [new Uint8Array(length)];
  it.each([
    [{ intervalRounds: 9n }, "Interval too short"],
    [{ intervalRounds: BILLION }, "passes"],
    [{ intervalRounds: BILLION + 1n }, "Interval too long"],
    [{ fee: 3_999n }, "Fee too low"],
    [{ fee: BILLION, feeCap: BILLION, funding: BILLION }, "passes"],
    [{ fee: BILLION + 1n }, "Fee too high"],
    [{ policy: 2n }, "Unknown policy"],
    [{ feeCap: 3_999n }, "Cap below the fee"],
    [{ feeCap: 4_000n, funding: 4_000n }, "passes"],
    [{ feeCap: BILLION + 1n }, "Cap too high"],
    [{ feeAsset: 5n }, "Bonus of zero"],
    [{ assetFee: 5n, target: 0n }, "passes"],
    [{ callArgs: [] }, "Wrong number of call arguments"],
    [{ callArgs: [0, 0, 0, 0].flatMap(bytes) }, "Wrong number of call arguments"],
    [{ callArgs: bytes(1_018) }, "passes"],
    [{ callArgs: bytes(1_019) }, "Call arguments too long"],
    [{ funding: 3_999n }, "Funding below one execution"],
    [{ feeCap: 9_000n, funding: 8_999n }, "Funding below one execution"],
  ])("checks the terms: case %#", async (terms, expected) => {
    expect(await verdict(await registration(terms))).toBe(expected);
  });

  it.each([
    ["the deposit goes elsewhere", 0, { rcv: other }, "Wrong receiver"],
    ["the deposit is another's", 0, { snd: other }, "Wrong sender"],
    ["the deposit is 1 µALGO short", 0, { amt: 62_099n }, "Deposit too small"],
    ["the deposit is exact", 0, { amt: 62_100n }, "passes"],
    ["the funding goes elsewhere", 1, { rcv: other }, "Wrong receiver"],
    ["the funding is another's", 1, { snd: other }, "Wrong sender"],
    ["the deposit rekeys", 0, { rekey: decodeAddress(creator.address) }, "Payment rekeys"],
    ["the funding rekeys", 1, { rekey: decodeAddress(creator.address) }, "Payment rekeys"],
  ])("checks the payments: %s", async (_name, index, fields, expected) => {
    expect(await verdict(altered(await registration(), index, fields))).toBe(expected);
  });

  it("refuses funding that closes its sender", async () => {
    // The closed account can pay no fee, so the call's is paid ahead of it.
    const group = altered(altered(await registration(), 1, { close: other, fee: 2_000n }), 2, { fee: 0n });
    expect(await verdict(group)).toBe("Payment closes");
  });

  it.each([
    ["a short integer", 1, "01"],
    ["a list with a byte to spare", 2, "0001000200044d4d5f0b00"],
    ["a list with a gap", 2, "000100030000044d4d5f0b"],
    ["a list that ends early", 2, "0001000200054d4d5f0b"],
  ])("refuses %s", async (_name, position, encoded) => {
    const group = await registration();
    const apaa = group[2].applicationCall.appArgs.with(position, Buffer.from(encoded, "hex"));
    expect(await verdict(altered(group, 2, { apaa }))).toMatch(/invalid |logic eval error/);
  });

  it("needs its two payments directly before it", async () => {
    expect(await verdict((await registration()).slice(1))).toMatch(/logic eval error/);
  });

  it("still lands when others register first", async () => {
    const overtaken = await registration();
    const [, last] = await chain.registerAll(registry, [{ target }, { target }]);
    expect(returnedUint(await chain.send(overtaken, creator))).toBe(last + 1n);
  });

  it("A17: takes a deposit and a funding of the same amount", async () => {
    const group = await registration({ funding: 62_100n });
    expect(group.map(({ payment }) => payment?.amount)).toEqual([62_100n, 62_100n, undefined]);
    const twins = altered(altered(group, 0, { note: new Uint8Array() }), 1, { note: new Uint8Array() });
    expect(await verdict([...twins.slice(0, 2), (await registration())[2]])).toMatch(/already in ledger/);
    expect(await upkeep(returnedUint(await chain.send(group, creator)))).toMatchObject({ balance: 62_100n });
  });
});

describe("top_up", async () => {
  const id = await register();
  const topUp = async (amount = 5n, which = id) => client.topUp(await as(creator), which, amount);

  it("takes anyone's payment, and returns the balance", async () => {
    const confirmed = await chain.send(client.topUp(await as(keeper), id, 7n), keeper);
    expect(returnedUint(confirmed)).toBe(1_000_007n);
    expect(await upkeep(id)).toMatchObject({ balance: 1_000_007n });
  });

  it("checks the payment and the upkeep", async () => {
    expect(await verdict(await topUp(0n))).toBe("Top-up of zero");
    expect(await verdict(await topUp(5n, 999n))).toBe("Upkeep not found");
    expect(await verdict(altered(await topUp(), 0, { rcv: other }))).toBe("Wrong receiver");
    expect(await verdict(altered(await topUp(), 0, { snd: other }))).toBe("Wrong sender");
    expect(await verdict(altered(await topUp(), 0, { rekey: decodeAddress(creator.address) }))).toBe(
      "Payment rekeys",
    );
  });
});

describe("cancel", () => {
  it("refunds the escrow and the deposit to the creator alone, and keeps any excess deposit", async () => {
    const [before, locked] = await Promise.all([chain.balance(creator.address), chain.balance(address)]);
    const id = returnedUint(await chain.send(altered(await registration(), 0, { amt: 62_105n }), creator));
    expect(await verdict(client.cancel(await as(keeper), id))).toBe("Not the upkeep's creator");

    expect(returnedUint(await chain.send(client.cancel(await as(creator), id), creator))).toBe(1_062_100n);
    expect(await chain.balance(creator.address)).toBe(before - 5n - 3_000n - 2_000n);
    expect(await chain.balance(address)).toBe(locked + 5n);
    expect(await upkeep(id)).toBeUndefined();
    expect(await verdict(client.cancel(await as(creator), id))).toBe("Upkeep not found");
  });

  it("A16: cannot pay out the last escrow until the registry has its own 0.1 ALGO", async () => {
    const { applicationIndex: bare } = await chain.send(client.createRegistry(await chain.payer()));
    await expect(chain.register(bare, { target })).rejects.toThrow(/below min/);
    // A deposit of over 0.1 ALGO gets in, and then that much of the escrows is locked.
    const id = await chain.register(bare, { target, callArgs: [new Uint8Array(200)] }, creator);
    await chain.register(bare, { target, funding: 4_000n });
    expect(await verdict(client.cancel(await as(creator, bare), id))).toMatch(/below min/);
    await chain.send(client.fundRegistry(await as(keeper, bare)), keeper);
    await Promise.all([chain.cancel(bare, id, creator), chain.cancel(bare, id + 1n)]);
  });
});

describe("freeze and update", () => {
  it("are the app creator's, until it is frozen", async () => {
    for (const order of [client.update, client.freeze]) {
      expect(await verdict(order(await as(creator)))).toBe("Not the registry's creator");
      await chain.send(order(await as(chain.funder)));
    }
    expect(await chain.counter(registry, "frozen")).toBe(1n);
    for (const order of [client.update, client.freeze]) {
      expect(await verdict(order(await as(chain.funder)))).toBe("Registry is frozen");
    }
    expect(await verdict(await registration())).toBe("passes");
  });
});
