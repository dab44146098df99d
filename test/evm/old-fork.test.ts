// The helpers that the keeper runs in simulation are compiled for Cancun, so an older chain must do without them.
import { expect, onTestFinished, test } from "vitest";
import { startAnvil } from "../../devnet/anvil.ts";
import { callNode } from "../../devnet/call-node.ts";
import { FaultProxy } from "../../devnet/fault-proxy.ts";
import { withoutMethods } from "../../devnet/profiles/calls.ts";
import { openKeeper } from "../support/harness.ts";
import { miningClock } from "./support/mining-clock.ts";
import { networkToml } from "./support/scene.ts";

/** Adds one to the storage slot that the call's first argument names. */
const COUNTER = { address: "0x00000000000000000000000000000000000c0de5", code: "0x6004358054600101905500" };
const ALWAYS_TRUE = { address: "0x0000000000000000000000000000000000001001", code: "0x600160005260206000f3" };
const count = (slot) => [`to = "${COUNTER.address}"`, 'call = "count(uint256)"', `args = [${slot}]`];

test.each(["berlin", "london"])("jobs run on a chain that stopped at %s", async (fork) => {
  const anvil = await startAnvil({ manualMining: true, args: ["--hardfork", fork] });
  onTestFinished(() => anvil.stop());
  for (const { address, code } of [COUNTER, ALWAYS_TRUE])
    await callNode(anvil.url, "anvil_setCode", address, code);
  const proxy = new FaultProxy(anvil.url);
  withoutMethods(proxy, "eth_simulateV1");
  const when = `when = { to = "${ALWAYS_TRUE.address}", call = "ready()" }`;
  // More checks than a batch holds, so that the keeper tries to bundle them.
  const checked = [1, 2, 3, 4, 5, 6].map((slot) => [
    `job${slot}`,
    ['every = "30s"', ...count(slot), when].join("\n"),
  ]);
  const pair = `every = "30s"\ncalls = [{ ${count(7).join(", ")} }, { ${count(8).join(", ")} }]`;
  const jobs = { ...Object.fromEntries(checked), pair };
  const { runUntil, events } = openKeeper({
    toml: networkToml("old", { rpc: [anvil.url], settings: "batch_size = 5", jobs }),
    variables: { KEY_old: anvil.keys[0] },
    clock: await miningClock(anvil),
    fetch: proxy.fetch,
  });
  await runUntil(() => new Set(events("executed").map(({ job }) => job)).size === 7, { pollMs: 1_000 });
  expect(events("execute_failed")).toEqual([]);
});
