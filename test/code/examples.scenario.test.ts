import { expect, onTestFinished, test } from "vitest";
import { startAlgod } from "../support/algod.ts";
import { openExample } from "./example.ts";

test("due-boxes calls once for each due box, in one group, and leaves the others", async () => {
  const chain = await startAlgod({ devMode: true });
  onTestFinished(() => chain.stop());
  const [registry, target] = [await chain.deployRegistry(), await chain.deployDemoTarget()];
  for (const intervalRounds of [30n, 100_000n, 30n, 30n])
    await chain.register(registry, { target, intervalRounds });
  const { mnemonic } = await chain.newAccount();
  await chain.advance(31);

  const keeper = await openExample("due-boxes", {
    GENESIS: "localnet",
    ALGOD_SERVER: chain.url,
    ALGOD_TOKEN: chain.token ?? "",
    KEEPER_MNEMONIC: mnemonic,
    APP_ID: String(registry),
  });
  await keeper.runUntil(() => keeper.hasSkipped("no box is due"));
  expect(keeper.answers[0].calls).toHaveLength(3);
  expect(keeper.events("executed")).toHaveLength(1);
  expect(await chain.counter(target)).toBe(3n);
});
