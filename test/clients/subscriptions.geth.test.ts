// The example target, registered through the library and served by a keeper.
import { createWalletClient, custom, encodeDeployData, parseEther, parseEventLogs } from "viem";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { expect, onTestFinished, test } from "vitest";
import { planDeploy } from "../../clients/evm/index.ts";
import { deployContract, mined } from "../../devnet/evm-registry.ts";
import { registerRenewals } from "../../examples/subscriptions/register.ts";
import { compileSolidity } from "../../scripts/solc.ts";
import { startWorld } from "../evm/scenarios/world.ts";

const { Subscriptions, PriceFeed } = compileSolidity([
  "examples/subscriptions/Subscriptions.sol",
  "test/clients/PriceFeed.sol",
]);
/** Five dollars, at the feed's first price. */
const FEE = parseEther("0.0025");

test("subscriptions renew in full batches, wait for a fresh price, and lapse one at a time", async () => {
  const world = await startWorld();
  onTestFinished(() => world.stop());
  const { owner } = world;
  const feed = await deployContract(owner, PriceFeed.bytecode);
  const address = await deployContract(
    owner,
    encodeDeployData({ ...Subscriptions, args: [feed, 5n * 10n ** 8n, 120n] }),
  );
  const contract = { address, abi: Subscriptions.abi };
  const setFeed = (...args) =>
    mined(owner, owner.writeContract({ address: feed, abi: PriceFeed.abi, functionName: "set", args }));
  const creditOf = async ({ account }) =>
    (await owner.readContract({ ...contract, functionName: "accounts", args: [account.address] }))[0];
  const logged = async (eventName) =>
    parseEventLogs({ ...contract, eventName, logs: await owner.getLogs({ address, fromBlock: 0n }) });

  const { registry } = await (await planDeploy({ client: owner })).send();
  await registerRenewals(owner, registry, address);
  // The first subscriber can pay for only one period, and eleven more fill over a batch.
  const subscribers = [];
  for (let index = 0; index < 12; index++) {
    const account = privateKeyToAccount(generatePrivateKey());
    const wallet = createWalletClient({ account, chain: owner.chain, transport: custom(owner) });
    await owner.sendTransaction({ to: account.address, value: parseEther("1") });
    await wallet.writeContract({
      ...contract,
      functionName: "subscribe",
      value: index === 0 ? FEE : 10n * FEE,
    });
    subscribers.push(wallet);
  }
  const early = await mined(owner, owner.writeContract({ ...contract, functionName: "renew" }));
  expect([early.logs, early.gasUsed < 30_000n]).toEqual([[], true]);

  await setFeed(1000n * 10n ** 8n, 3n * 3_600n);
  const run = await (await world.newScene()).open({ settings: `registry = "${registry}"` });
  await run.runFor(130_000);
  expect(run.events("sent")).toEqual([]);

  await setFeed(1000n * 10n ** 8n, 0n);
  await run.runUntil(() => run.events("executed").length === 2, { withinMs: 100_000 });
  expect(run.events("execute_failed")).toEqual([]);
  expect((await logged("Lapsed")).map(({ args }) => args.subscriber)).toEqual([
    subscribers[0].account.address,
  ]);
  expect(await creditOf(subscribers[11])).toBe(7n * FEE);
  expect(await creditOf(owner)).toBe((12n + 11n * 2n) * FEE);
  await mined(owner, owner.writeContract({ ...contract, functionName: "withdraw" }));
  expect(await owner.getBalance({ address })).toBe(11n * 7n * FEE);
});
