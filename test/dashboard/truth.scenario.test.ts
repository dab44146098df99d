// The overview's figures, held against an Algorand node.
import { expect, onTestFinished, test } from "vitest";
import { abiCall } from "../../devnet/algorand.ts";
import { algorandToml } from "../algorand/support/config.ts";
import { keepRoundsComing } from "../algorand/support/rounds.ts";
import { ON_REAL_ALGOD, startAlgod } from "../support/algod.ts";
import { fakeClock } from "../support/fake-clock.ts";
import { serveKeeper } from "./served.ts";

test("the balance, the net and its parts are the chain's, after payments and a registry's runs", async () => {
  const clock = ON_REAL_ALGOD ? undefined : fakeClock();
  const chain = await startAlgod({ clock });
  onTestFinished(() => chain.stop());
  const [registry, target] = [await chain.deployRegistry(), await chain.deployDemoTarget()];
  const [account, payee] = [await chain.newAccount(), await chain.newAccount()];
  const id = await chain.register(registry, {
    target,
    callArgs: abiCall("tick()uint64"),
    intervalRounds: 10n,
  });
  const read = (address) => chain.algod.accountInformation(address).do();
  const holdings = async () => ({
    keeper: await read(account.address),
    payee: (await read(payee.address)).amount,
    escrow: (await chain.upkeep(registry, id)).balance,
  });
  const before = await holdings();

  onTestFinished(await keepRoundsComing(chain));
  const more = `[networks.local.jobs.pay]\non = "manual"\ntransfer = { to = "${payee.address}", amount = "0.25 ALGO" }`;
  const { url, keeper, runUntil, events } = await serveKeeper({
    toml: algorandToml({ urls: [chain.url], token: chain.token, registry, more }),
    variables: { KEEPER_MNEMONIC: account.mnemonic },
    clock,
  });
  await keeper.tick();
  for (const key of ["a", "b", "c"]) keeper.submit("pay", `manual-${key}`, { kind: "manual" });
  // This sends the payments and then reads the balance. A dev-mode node has mined them by then, and none may count twice.
  await keeper.scan();
  await runUntil(() => events("executed").length >= 5, { withinMs: 240_000 });
  await keeper.pause();
  await runUntil(() => keeper.report().flights === 0);

  const after = await holdings();
  const [net, earned] = [after.keeper.amount - before.keeper.amount, before.escrow - after.escrow];
  const value = after.payee - before.payee;
  expect([value, earned > 0n]).toEqual([750_000n, true]);
  const page = await (await fetch(url)).text();
  const figure = (name) => page.split(`<dt>${name}</dt>`)[1].split("</dd>")[0];
  const amountsIn = (name) =>
    [...figure(name).matchAll(/<data value="(-?\d+)"/g)].map(([, units]) => BigInt(units));
  expect(amountsIn("Net, 24 hours")).toEqual([net, earned, earned - value - net, value]);
  expect(amountsIn("Spendable balance")[0]).toBe(after.keeper.amount - after.keeper.minBalance);
  expect(figure("Spendable balance")).toMatch(/Read <time/);
  expect(figure("Runs, 24 hours")).toContain(`<dd>${3n + (await chain.counter(target))}<`);
});
