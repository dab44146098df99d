// The whole Worker in real time, with one public signer and one private one.
import { setTimeout as sleep } from "node:timers/promises";
import { privateKeyToAddress } from "viem/accounts";
import { expect, onTestFinished, test } from "vitest";
import { callNode } from "../../devnet/call-node.ts";
import { hang, startFaultProxy } from "../../devnet/fault-proxy.ts";
import { startGeth } from "../../devnet/geth.ts";
import { SEND, transactionIn } from "../../devnet/profiles/calls.ts";
import { MockRelay } from "../../devnet/relay.ts";
import { callsOf } from "../../devnet/rpc-faults.ts";
import { serveOnLoopback } from "../../devnet/serve.ts";
import { startKeeper } from "../support/keeper.ts";

const [PUBLIC, PRIVATE] = [
  "0x00000000000000000000000000000000000c0de1",
  "0x00000000000000000000000000000000000c0de2",
];
const STOP = { code: "0x00" } as const;

test("a private call that was on the wire at kill -9 goes to the relay again, and holds up no public job", async () => {
  const geth = await startGeth({ blockTimeSeconds: 1, accounts: { [PUBLIC]: STOP, [PRIVATE]: STOP } });
  const node = await startFaultProxy(geth.url);
  const relay = new MockRelay(geth.url);
  const lostSend = relay.proxy.add(hang(), { when: ({ body }) => body.includes(SEND), times: 1 });
  const relayServer = await serveOnLoopback(relay.open().proxy.fetch);
  onTestFinished(() => Promise.all([node.stop(), relayServer.stop(), geth.stop()]));
  const keeper = await startKeeper({
    variables: { OWN: geth.keys[0], SWAPS: geth.keys[1], RELAY: relayServer.url },
    toml: `[networks.net]\nchain = "evm"\nchain_id = ${geth.chainId}\nrpc = "${node.url}"\nkey = "\${OWN}"
      [networks.net.signers.swaps]\nkey = "\${SWAPS}"\nsend_rpc = "\${RELAY}"
      [networks.net.jobs.tick]\nevery = "3s"\nto = "${PUBLIC}"\ncall = "tick()"
      [networks.net.jobs.swap]\non = "manual"\nsigner = "swaps"\nto = "${PRIVATE}"\ncall = "swap()"`,
  });
  onTestFinished(() => keeper.stop());

  expect((await keeper.post("/networks/net/run/swap")).status).toBe(202);
  await expect.poll(() => lostSend.hits, { timeout: 60_000 }).toBe(1);
  await keeper.restart();
  await keeper.waitFor("executed", { job: "tick" }, { since: keeper.events.length });
  while (keeper.logged("executed", { job: "swap" }).length === 0)
    await Promise.all([relay.build(), sleep(250)]);

  const sentTo = ({ requests }) =>
    requests.flatMap(callsOf).flatMap((call) => (call.method === SEND ? transactionIn(call).to : []));
  expect([new Set(sentTo(node)), new Set(sentTo(relay.proxy))]).toEqual([
    new Set([PUBLIC]),
    new Set([PRIVATE]),
  ]);
  expect(
    await callNode(geth.url, "eth_getTransactionCount", privateKeyToAddress(geth.keys[1]), "latest"),
  ).toBe("0x1");
}, 180_000);
