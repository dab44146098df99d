// What only the stand-in can stage: faults, an older node, a crowd, and boxes that no registry writes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { afterAll, expect, it } from "vitest";
import { failureInWords } from "../../../clients/algorand/failures.ts";
import { upkeepBoxName } from "../../../devnet/algod/programs/upkeep-box.ts";
import { abiCall, startAlgorandStandIn } from "../../../devnet/algorand.ts";
import { answer, loseReply, startFaultProxy } from "../../../devnet/fault-proxy.ts";
import { findProgram } from "../../support/programs.ts";
import { algorandConfig, commandsOn } from "./support.ts";

let nowMs = Date.UTC(2027, 0);
const clock = {
  nowMs: () => nowMs,
  sleep: async (ms: number) => {
    nowMs += ms;
  },
};
const chain = await startAlgorandStandIn({ clock, roundMs: 2_500 });
const proxy = await startFaultProxy(chain.standIn.fetch);
afterAll(() => Promise.all([chain.stop(), proxy.stop()]));
const [registry, target] = [await chain.deployRegistry(), await chain.deployDemoTarget()];
const config = algorandConfig({ url: proxy.url, token: "" }, `registry = ${registry}`);
const { run, read, send, refusal } = commandsOn(
  () => config,
  () => chain.funder.mnemonic,
);
const hourly = ["upkeep", "register", "--to", target, "--call", "tick()uint64", "--every", "1h"];
const SEND = /^POST \/v2\/transactions$/;

it("turns a duration into rounds at the chain's own pace", async () => {
  nowMs += 1_000 * 2_500;
  expect(await send([...hourly, "--dry-run"])).toMatchObject({ interval_rounds: 1_440 });
});

it("registers once when a reply is lost, and when a rival takes the id meanwhile", async () => {
  proxy.add((_request, forward) => chain.register(registry, { target }).then(() => forward()), {
    when: SEND,
    times: 1,
  });
  const lost = proxy.add(loseReply(), { when: SEND, times: 1 });
  expect(await send(hourly)).toMatchObject({ id: "1" });
  expect([lost.hits, await chain.counter(registry, "next_upkeep_id")]).toEqual([1, 2n]);
});

it("gives the id to look up when it cannot learn what became of a send", async () => {
  const outage = proxy.add(answer(403, "quota"), { when: "/pending/" });
  expect(await refusal(["upkeep", "top-up", 0, "1 ALGO"])).toMatch(
    /transaction \w{52} may still land.*HTTP 403/,
  );
  outage.remove();
});

it("prices a congested pool", async () => {
  chain.standIn.settings.feePerByte = 10;
  expect(Number((await send(["upkeep", "cancel", 1])).network_fee)).toBeGreaterThan(3_000);
  chain.standIn.settings.feePerByte = 0;
});

it.skipIf(!findProgram("script"))("asks on a terminal, and sends only on a yes", async () => {
  const command = `${process.execPath} cli/main.ts upkeep top-up 0 1ALGO --config ${config}`;
  for (const [reply, added] of [
    ["n", 0n],
    ["y", 1_000_000n],
  ] as const) {
    chain.standIn.advance(2);
    const { balance } = await chain.upkeep(registry, 0n);
    const terminal = spawn("script", ["-qec", command, "/dev/null"], {
      env: { ...process.env, CREATOR_KEY: chain.funder.mnemonic },
    });
    let screen = "";
    terminal.stdout.on("data", (chunk) => {
      if (!screen.includes("Sign and send?") && (screen + chunk).includes("Sign and send?"))
        terminal.stdin.write(`${reply}\r`);
      screen += chunk;
    });
    expect((await once(terminal, "exit"))[0], screen).toBe(added ? 0 : 2);
    expect(await chain.upkeep(registry, 0n)).toMatchObject({ balance: balance + added });
  }
});

it("lists through an older node, past an unreadable box, and across pages", async () => {
  chain.standIn.setBox(registry, upkeepBoxName(1n), new Uint8Array(20));
  chain.standIn.settings.olderNode = true;
  const { stdout, stderr } = await run(["upkeep", "list"], "");
  expect(stdout).toMatch(/^ID +STATE.*\n0 +\w+ +\d+ +10 rounds +0.004 ALGO/);
  expect(stderr).toContain("the box of upkeep 1 cannot be read");

  chain.standIn.settings.olderNode = false;
  chain.standIn.seedUpkeeps(registry, 1_200, () => ({
    target,
    callArgs: [...abiCall("tick()uint64"), new Uint8Array(1_000)],
  }));
  proxy.takeRequests();
  expect((await read(["upkeep", "list"])).upkeeps).toHaveLength(1_201);
  expect(proxy.requests.filter(({ path }) => path.endsWith("/boxes"))).toHaveLength(2);
});

it.each([
  [
    "transaction T: logic eval error: assert failed pc=1122. Details: app=1001, pc=1122, opcodes=>=; assert",
    "one of its own checks fails",
  ],
  [
    "transaction T: logic eval error: inner tx 0 failed: logic eval error: pc= 77 dynamic cost budget exceeded, executing +",
    "it needs more opcodes than a group can carry",
  ],
  [
    "TransactionPool.Remember: transaction T: overspend (account ABC, data {…}, tried to spend 1A)",
    "account ABC has too little ALGO",
  ],
  [
    "transaction T: logic eval error: - would result negative. Details: app=5, pc=9, opcodes=-",
    "- would result negative",
  ],
])("says %s without a program counter", (message, words) => {
  expect(failureInWords(message)).toBe(words);
});
