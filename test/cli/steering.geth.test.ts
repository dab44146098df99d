// The commands that read and steer a running keeper, against the whole Worker with two signers.
import { createPublicClient, http } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { startGeth } from "../../devnet/geth.ts";
import { startKeeper } from "../support/keeper.ts";
import { invoke } from "./invoke.ts";

const TARGET = "0x00000000000000000000000000000000005ab1ec";
const ADMIN_TOKEN = "a-token-that-is-long-enough-for-a-test";

test("pause, resume, status and history agree with the chain", async () => {
  const geth = await startGeth({ blockTimeSeconds: 1, accounts: { [TARGET]: { code: "0x00" } } });
  onTestFinished(geth.stop);
  const job = (name, more) =>
    `[networks.local.jobs.${name}]\non = "manual"\nto = "${TARGET}"\ncall = "f()"\nvalue = "5 wei"\n${more}`;
  const toml = [
    `[networks.local]\nchain = "evm"\nchain_id = ${geth.chainId}\nrpc = "${geth.url}"\nkey = "\${KEY}"`,
    `[networks.local.signers.a]\nkey = "\${KEY_A}"`,
    job("own", ""),
    job("swap", 'signer = "a"'),
    job("off", "enabled = false"),
  ].join("\n");
  const variables = { KEY: geth.keys[1], KEY_A: geth.keys[2], ADMIN_TOKEN };
  const keeper = await startKeeper({ toml, variables });
  onTestFinished(() => keeper.stop());
  const read = (line, env = {}) => invoke([...line.split(" "), "--url", keeper.url], { env });
  const steer = (line) => read(line, { ADMIN_TOKEN });

  expect(await steer("pause swap")).toMatchObject({ code: 0, stdout: "local swap paused\n" });
  expect(await steer("resume off")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("enabled = false"),
  });
  for (const name of ["swap", "own"]) await steer(`trigger ${name}`);
  await keeper.waitFor("executed", { job: "own" });
  const status = await read("status");
  expect(status.stdout).toMatch(/^local: healthy.*Signer a: 0x\w+ has [\d,.]+ ETH.*1 waiting, 2 paused/s);
  expect(status.stdout).toMatch(/swap +paused +the operator has paused this task/);
  await steer("resume swap");
  await keeper.waitFor("executed", { job: "swap" });

  const chain = createPublicClient({ transport: http(geth.url) });
  const [head, ...rows] = (await read("history --since 1h --csv")).stdout.trim().split("\n");
  const entries = rows.map((row) =>
    Object.fromEntries(row.split(",").map((cell, index) => [head.split(",")[index], cell])),
  );
  expect(entries.map(({ tasks }) => tasks)).toEqual(["own", "swap"]);
  const daily = (await read("history --daily --csv")).stdout;
  for (const { at, tasks, tx_id: hash, ...entry } of entries) {
    const { gasUsed, effectiveGasPrice } = await chain.getTransactionReceipt({ hash });
    const fee = String(gasUsed * effectiveGasPrice);
    expect(entry).toMatchObject({ fee, value: "5", gas: String(gasUsed) });
    expect(daily).toContain(`${at.slice(0, 10)},${tasks},1,0,${fee},5,${gasUsed}`);
  }
  expect((await read("history --task own")).stdout.trim().split("\n")).toHaveLength(2);
  expect((await read("history --since 2999-01-01")).stdout).toBe("Nothing is recorded.\n");

  await steer("pause");
  expect(await read("status")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("has paused this network"),
  });
});
