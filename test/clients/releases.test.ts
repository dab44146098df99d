import { createTestClient, getContractAddress, http } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { openRegistry, planDeploy } from "../../clients/evm/index.ts";
import { startAnvil } from "../../devnet/anvil.ts";
import { deployCounter, TICK, walletOn } from "../../devnet/evm-registry.ts";

test("a registry is of no release if any module, or the executor, differs by a byte", async () => {
  const anvil = await startAnvil();
  onTestFinished(() => anvil.stop());
  const client = walletOn(anvil, anvil.keys[0]);
  const node = createTestClient({ mode: "anvil", transport: http(anvil.url) });
  const plan = await planDeploy({ client });
  const { registry: address } = await plan.send();
  const registry = await openRegistry({ client, address });
  const task = { call: { to: await deployCounter(client, 60n), data: TICK }, cron: "@daily", runs: 1 };
  const warnings = async () => (await registry.planRegister(task)).warnings.map(({ code }) => code);

  // The first of the deployer's contracts is the token.
  const nonces = Array.from({ length: plan.transactions - 1 }, (_, index) => BigInt(index + 1));
  const modules = nonces.map((nonce) => getContractAddress({ from: client.account.address, nonce }));
  for (const part of [...modules, getContractAddress({ from: address, nonce: 1n })]) {
    const code = await client.getCode({ address: part });
    await node.setCode({ address: part, bytecode: `${code}00` });
    expect((await registry.inspect()).release, part).toBeUndefined();
    if (part === address) expect(await warnings()).toContain("UnknownCode");
    await node.setCode({ address: part, bytecode: code });
  }
  expect(await registry.inspect()).toMatchObject({ release: 2, faults: [] });
  expect(await warnings()).not.toContain("UnknownCode");
});
