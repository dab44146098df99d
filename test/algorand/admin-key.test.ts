import { expect, test } from "vitest";
import { freeze } from "../../clients/algorand/transactions.ts";
import { openKeeper } from "../support/harness.ts";
import { rounds, scene } from "./support/scene.ts";

/** What becomes of one due upkeep, with Arcron's variables and the key under the name given. */
async function keep({ variable, isCreator, isFrozen }) {
  const { chain, clock, node, registry, account, seed } = await scene();
  if (isFrozen) await chain.send(freeze({ ...(await chain.payer()), registry }));
  seed();
  const variables = {
    ARCRON_NETWORK: "localnet",
    ALGOD_SERVER: "http://127.0.0.1:1",
    KEEPER_APP_ID: String(registry),
    [variable]: (isCreator ? chain.funder : account).mnemonic,
  };
  const { runFor, events } = openKeeper({ variables, clock, fetch: node.fetch });
  await runFor(rounds(10));
  return { executed: events("executed").length, refusal: events("fatal")[0]?.reason };
}

test.each([
  ["KEEPER_MNEMONIC", true, "This key is the creator of app"],
  ["DEPLOYER_MNEMONIC", true, "This key is the creator of app"],
  ["DEPLOYER_MNEMONIC", false, "DEPLOYER_MNEMONIC may keep only a frozen registry"],
])("%s (the creator's: %s) keeps a registry only once it is frozen", async (variable, isCreator, refusal) => {
  expect(await keep({ variable, isCreator, isFrozen: false })).toEqual({
    executed: 0,
    refusal: expect.stringContaining(refusal),
  });
  expect(await keep({ variable, isCreator, isFrozen: true })).toEqual({ executed: 1 });
});

test("a key of the keeper's own keeps a registry that is not frozen", async () => {
  expect(await keep({ variable: "KEEPER_MNEMONIC", isCreator: false, isFrozen: false })).toEqual({
    executed: 1,
  });
});

test("a keeper.toml may use the creator's key", async () => {
  const { chain, seed, open } = await scene();
  seed();
  const { runFor, events } = open({ signer: chain.funder });
  await runFor(rounds(10));
  expect(events("executed")).toHaveLength(1);
});
