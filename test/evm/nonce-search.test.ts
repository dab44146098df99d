import { numberToHex, pad } from "viem";
import { expect, test } from "vitest";
import { findUsers } from "../../keeper/chains/evm/sender/nonce-search.ts";

const ACCOUNT = pad("0x0a", { size: 20 });
const HASH = pad("0x0b");

/** A node on whose chain the account's nonce 0 was used at this height. */
function nodeWithUseAt(usedAt) {
  const user = { hash: HASH, from: ACCOUNT, nonce: "0x0" };
  const results = {
    eth_getTransactionCount: (_account, height) => numberToHex(Number(height) >= usedAt ? 1 : 0),
    eth_getBlockByNumber: (height) => ({ transactions: Number(height) === usedAt ? [user] : [] }),
  };
  return {
    all: async (queries) => queries.map(({ method, params, read }) => read(results[method](...params))),
  };
}

test.each([
  ["after the head that it seemed free at", 130],
  ["in that head, which came between reading the count and the head", 100],
  ["a few blocks before it", 95],
  ["long before it, because a node had overstated that head", 40],
])("the transaction that used a nonce is found %s", async (_, height) => {
  const users = await findUsers(nodeWithUseAt(height), ACCOUNT, 0, { after: 100, by: 140 });
  expect(users.get(0)).toEqual({ hash: HASH, height });
});

test("it is found though the chain has not reached the head that the nonce seemed free at", async () => {
  const users = await findUsers(nodeWithUseAt(130), ACCOUNT, 0, { after: 1_000_000, by: 140 });
  expect(users.get(0)).toEqual({ hash: HASH, height: 130 });
});
