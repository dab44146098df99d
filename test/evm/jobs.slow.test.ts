// Jobs from config to chain, in the real Worker.
import { parseEther } from "viem";
import { generatePrivateKey, privateKeyToAddress } from "viem/accounts";
import { afterAll, expect, test } from "vitest";
import { answer, hold, startFaultProxy } from "../../devnet/fault-proxy.ts";
import { onCall } from "../../devnet/rpc-faults.ts";
import { startKeeper } from "../support/keeper.ts";
import { networkToml, SEND, SUBJECT, startScene, whenWanted } from "./support/scene.ts";
import { until } from "./support/worker-stage.ts";

const scene = await startScene({ blockTimeSeconds: 1 });
const { client, proxy } = scene;
const deadNode = await startFaultProxy(scene.anvil.url);
deadNode.add(answer(429, "Too Many Requests"));
const spareKey = generatePrivateKey();
await client.setBalance({ address: privateKeyToAddress(spareKey), value: parseEther("1") });

const timed = `every = "2s"\nto = "${SUBJECT}"\ncall = "work(uint256)"\nargs = [1]`;
const toml = (jobs) =>
  networkToml("main", { rpc: [deadNode.url, proxy.url], jobs }) +
  networkToml("spare", {
    rpc: [scene.anvil.url],
    jobs: { backup: whenWanted(3, { more: 'standby = "4s"' }) },
  });
const keeper = await startKeeper({
  toml: toml({ timed }),
  variables: { KEY_main: scene.key, KEY_spare: spareKey },
});
afterAll(async () => {
  await keeper.stop();
  await Promise.all([scene.stop(), deadNode.stop()]);
});

test("a standby acts on a condition that has stayed true", async () => {
  const wantedAtMs = Date.now();
  await scene.write("want", 3, 3);
  const { block } = await keeper.waitFor("executed", { job: "backup" });
  const { timestamp } = await client.getBlock({ blockNumber: BigInt(block) });
  expect(Number(timestamp) + 1).toBeGreaterThanOrEqual(wantedAtMs / 1_000 + 4);
  expect(await scene.runs(3)).toBe(1);
});

test("each tick runs once, never before its time by the chain's clock, through a fallback node", async () => {
  await keeper.waitFor("executed", { job: "timed" }, { count: 2 });
  const executions = keeper.logged("executed", { job: "timed" });
  expect(new Set(executions.map(({ tick }) => tick)).size).toBe(executions.length);
  for (const [index, { tick, block }] of executions.entries()) {
    const { timestamp } = await client.getBlock({ blockNumber: BigInt(block) });
    expect(Number(timestamp) * 1_000).toBeGreaterThanOrEqual(Date.parse(tick));
    expect(await scene.nonce()).toBeGreaterThan(index);
  }
  expect(deadNode.count).toBeLessThan(proxy.count / 2);
});

test("a keeper killed as it sends finishes that same transaction when it is back", async () => {
  await keeper.restart({ toml: toml({ guarded: whenWanted(2) }) });
  await until(async () => (await keeper.get("/networks/main/tasks/guarded")).body.reason);
  const held = hold();
  const isGuarded = ({ params }) => params[0].includes("2".padStart(64, "0"));
  onCall(proxy, SEND, held, { when: isGuarded, times: 1 });
  await scene.write("want", 2, 2);
  await held.reached;
  await keeper.restart();

  await keeper.waitFor("executed", { job: "guarded" });
  const sent = scene.calls(SEND).filter(isGuarded);
  expect([await scene.runs(2), new Set(sent.map(({ params }) => params[0])).size]).toEqual([1, 1]);
});
