import { describe, expect, test } from "vitest";
import { assignObjects, objectsToInspect } from "../../durable-objects/directory/match.ts";
import { HOUR_MS } from "../../keeper/core/time.ts";

/** "a=K1 b" is a config with the network `a`, whose key has the address K1, and the keyless network `b`. */
function tenantsOf(config, { chainKeys = ["evm:1"], jobs = {} } = {}) {
  return config.split(" ").map((network) => {
    const [name, address] = network.split("=");
    return { name, address, jobs: jobs[name] ?? [], chainKeys };
  });
}

/** Deploys each config in turn, and returns the objects of the last one's networks. */
function deploy(configs, stored = {}, options = {}) {
  let entries = [];
  for (const config of configs) {
    const tenants = tenantsOf(config, options);
    const found = objectsToInspect(tenants, entries).filter((object) => stored[object]);
    const unlisted = found.map((object) => ({ object, addresses: [], jobs: [], ...stored[object] }));
    entries = assignObjects(tenants, entries, unlisted);
    expect(new Set(entries.map(({ object }) => object)).size).toBe(entries.length);
    expect(assignObjects(tenants, entries, []), "asking again changes nothing").toEqual(entries);
  }
  return Object.fromEntries(
    entries.filter((entry) => entry.isCurrent).map((entry) => [entry.name, entry.object]),
  );
}

const [FIRST, OF_B] = ["evm:1", "evm:1/b"];

describe("a network keeps its object", () => {
  test.each([
    ["when two change places", ["a=K1 b=K2", "b=K2 a=K1"], { a: FIRST, b: OF_B }],
    ["when the first is removed", ["a=K1 b=K2", "b=K2"], { b: OF_B }],
    ["when a new one is put before it", ["a=K1", "b=K2 a=K1"], { a: FIRST, b: OF_B }],
    ["with a new key", ["a=K1 b=K2", "b=K3 a=K4"], { a: FIRST, b: OF_B }],
    ["with a new name", ["a=K1 b=K2", "y=K2 x=K1"], { x: FIRST, y: OF_B }],
    ["with both at once", ["a=K1 b=K2", "y=K3 a=K1"], { a: FIRST, y: OF_B }],
    ["when two exchange keys", ["a=K1 b=K2", "a=K2 b=K1"], { a: FIRST, b: OF_B }],
    ["while its secret is missing", ["a=K1 b=K2", "a b", "y=K2 x=K1"], { x: FIRST, y: OF_B }],
    ["when it comes back", ["a=K1 b=K2", "b=K2", "b=K2 a=K1"], { a: FIRST, b: OF_B }],
    ["when it comes back renamed", ["a=K1 b=K2", "b=K2", "b=K2 x=K1"], { x: FIRST, b: OF_B }],
    ["when it takes a removed network's name", ["a=K1 b=K2", "b=K2", "a=K2"], { a: OF_B }],
    ["when it takes a removed network's key", ["a=K1 b=K2", "b=K1"], { b: OF_B }],
  ])("%s", (_, configs, objects) => expect(deploy(configs)).toEqual(objects));
});

describe("a network starts afresh", () => {
  test.each([
    ["beside one that left earlier", ["a=K1 b=K2", "b=K2", "c=K3 b=K2"], { b: OF_B, c: "evm:1/c" }],
    ["when it could be either of two that left", ["a=K1 b=K2", "c=K3"], { c: "evm:1/c" }],
    ["when two could be the one that left", ["a=K1", "c=K3 d=K4"], { c: "evm:1/c", d: "evm:1/d" }],
    ["when it only shares having no key", ["a b", "c d"], { c: "evm:1/c", d: "evm:1/d" }],
    [
      "under a name that another gave up",
      ["a=K1 b=K2", "a=K1 y=K2", "a=K1 y=K2 b=K3"],
      { a: FIRST, y: OF_B, b: "evm:1/b/2" },
    ],
  ])("%s", (_, configs, objects) => expect(deploy(configs)).toEqual(objects));
});

describe("state from version 0.1.0 is adopted", () => {
  const live = { wakeAtMs: 5 * HOUR_MS, scannedAtMs: 5 * HOUR_MS };
  const abandoned = { wakeAtMs: HOUR_MS, scannedAtMs: HOUR_MS };
  const two = { [FIRST]: live, [OF_B]: live };
  const ofK1 = { [FIRST]: { ...live, addresses: ["K1"] } };

  test.each([
    ["as it was", ["a=K1 b=K2"], two, { a: FIRST, b: OF_B }],
    ["in a new order", ["b=K2 a=K1"], two, { a: FIRST, b: OF_B }],
    ["without the first", ["b=K2"], two, { b: OF_B }],
    ["with a new name and key", ["x=K9"], ofK1, { x: FIRST }],
    ["by address, behind a new network", ["b=K2 a=K1"], ofK1, { a: FIRST, b: OF_B }],
    ["when the first comes back later", ["b=K2", "b=K2 a=K1"], { ...two, ...ofK1 }, { a: FIRST, b: OF_B }],
    ["but not by a later newcomer", ["b=K2", "c=K3 b=K2"], two, { b: OF_B, c: "evm:1/c" }],
    [
      "from the object in use, not one that 0.1.0 left",
      ["b=K2"],
      { ...two, [OF_B]: abandoned },
      { b: FIRST },
    ],
  ])("%s", (_, configs, stored, objects) => expect(deploy(configs, stored)).toEqual(objects));

  test("by its jobs, where it never stored an address", () => {
    const stored = { [FIRST]: { ...live, jobs: ["draw", "pay"] } };
    const jobs = { a: ["pay", "draw"], b: ["pay"] };
    expect(deploy(["b=K2 a=K1"], stored, { jobs })).toEqual({ a: FIRST, b: OF_B });
  });

  test("under any spelling of the chain", () => {
    const chainKeys = ["algorand:testnet", "algorand:testnet-v1.0"];
    const stored = { "algorand:testnet-v1.0": live, "algorand:testnet-v1.0/b": live };
    expect(deploy(["b=K2 a=K1"], stored, { chainKeys })).toEqual({
      a: "algorand:testnet-v1.0",
      b: "algorand:testnet-v1.0/b",
    });
  });

  test("by each network's own spelling, where both were first", () => {
    const spellings = ["algorand:testnet", "algorand:testnet-v1.0"];
    const tenants = [
      { name: "long", jobs: [], chainKeys: spellings.toReversed() },
      { name: "short", jobs: [], chainKeys: spellings },
    ];
    const unlisted = spellings.map((object) => ({ object, addresses: [], jobs: [], ...live }));
    expect(assignObjects(tenants, [], unlisted).map(({ object }) => object)).toEqual(spellings.toReversed());
  });
});

test("a lost directory is rebuilt from what the objects remember", () => {
  const stored = { [FIRST]: { name: "a", addresses: ["K1"] }, [OF_B]: { name: "b", addresses: ["K2"] } };
  expect(deploy(["b=K2 a=K1"], stored)).toEqual({ a: FIRST, b: OF_B });
});
