// What the keeper was doing when each fixture was saved. The chains come out the same every time, so a
// fixture's signed bytes are still good on them.
import { mnemonicFromSeed } from "algosdk";
import { onTestFinished } from "vitest";
import { abiCall } from "../../devnet/algorand.ts";
import { accountOf } from "../../devnet/algorand-node.ts";
import { drop } from "../../devnet/fault-proxy.ts";
import { callsOf } from "../../devnet/rpc-faults.ts";
import { SEND, scene } from "../algorand/support/scene.ts";
import { deployFirstRelease } from "../evm-registry/first-release.ts";
import { World } from "../evm-registry/world.ts";

const ALERTS = '[alerts]\nwebhook = "http://127.0.0.1:1/never-called"\n';
/** anvil starts at the present, and can only be moved forwards. */
const EVM_START_MS = Date.UTC(2090, 0, 2, 9, 0, 10);

export const STORIES = { algorand, evm };

/** Work has run and failed. Then no send gets through, until both sources have a flight in the air. */
export async function play({ open, node, sends }, sql) {
  const { runUntil, keeper } = open(sql);
  const has = (source, outcome) =>
    keeper.history({ limit: 100 }).some((entry) => entry.source === source && entry.outcome === outcome);
  const patiently = { withinMs: 300_000, pollMs: 1_000 };
  await runUntil(
    () => has("registry", "executed") && has("jobs", "executed") && keeper.report().flights === 0,
    patiently,
  );
  const outage = node.add(drop(), { when: sends });
  await runUntil(
    () => keeper.report().counts.filter(({ state }) => state === "sending").length === 2,
    patiently,
  );
  outage.remove();
}

async function algorand() {
  const { seed, open, node, standIn, clock, target, awkward } = await scene();
  const signer = accountOf(mnemonicFromSeed(new Uint8Array(32).fill(7)));
  standIn.fund(signer.address, 5_000_000n);
  seed(1, () => ({ intervalRounds: 35n }));
  seed(1, () => ({ target: awkward, callArgs: abiCall("reject()void") }));
  seed(1, () => ({ balance: 0n }));
  const more = `[networks.local.jobs.draw]\nevery = "1m"\nto = ${target}\ncall = "tick()uint64"`;
  return {
    clock,
    node,
    sends: SEND,
    open: (sql) => open({ signer, sql, top: ALERTS, more }),
    landed: async () => standIn.landed().map(({ txId }) => txId),
  };
}

async function evm() {
  // Stored flights name the registry's address, so this story keeps to contracts that never change.
  const world = await World.start(deployFirstRelease);
  onTestFinished(() => world.anvil.stop());
  await world.reset();
  await world.register({ cron: "* * * * *" });
  await world.skip(EVM_START_MS - Math.floor(world.nowMs / 1_000) * 1_000);
  await world.nextCycle();
  const job = (name, call) =>
    `[networks.local.jobs.${name}]\nevery = "1m"\nto = "${world.target}"\ncall = "${call}"\n`;
  const settings = job("harvest", "tick()") + job("broken", "missing()") + ALERTS;
  return {
    clock: world.clock,
    node: world.proxy,
    sends: (request) => callsOf(request).some(({ method }) => method === "eth_sendRawTransaction"),
    open: (sql) => world.keeper(settings, { sql }),
    async landed() {
      const numbers = Array.from(
        { length: Number(await world.admin.getBlockNumber()) + 1 },
        (_, index) => index,
      );
      const blocks = await Promise.all(
        numbers.map((number) => world.admin.getBlock({ blockNumber: BigInt(number) })),
      );
      return blocks.flatMap(({ transactions }) => transactions);
    },
  };
}
