import { afterAll, expect, test } from "vitest";
import jobTarget from "../../contracts/algorand/artifacts/JobTarget.arc56.json" with { type: "json" };
import { algorandToml } from "../algorand/support/config.ts";
import { startAlgod } from "../support/algod.ts";
import { folderWith, invoke } from "./invoke.ts";

const chain = await startAlgod();
const [app, account] = await Promise.all([chain.deployJobTarget(), chain.newAccount()]);
afterAll(() => chain.stop());

async function reportOf(job, ...args) {
  const more = `[networks.local.jobs.job]\n${job}`;
  const cwd = folderWith({
    "keeper.toml": algorandToml({ urls: [chain.url], token: chain.token, more }),
    ".dev.vars": `KEEPER_MNEMONIC=${account.mnemonic}`,
    "Target.json": JSON.stringify(jobTarget),
    "job.ts": `export default () => ({ calls: [{ to: ${app}, call: "answer(uint64)void", args: [6] }] });`,
  });
  const { code, stdout, stderr } = await invoke(["simulate", "job", "--json", ...args], { cwd });
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}

test("a call with a payment is shown as its group, with each fee, and nothing is spent", async () => {
  const before = await chain.balance(account.address);
  const job = `every = "1h"\nto = ${app}\ncall = "renew(pay)void"\nargs = [{ pay = "0.25 ALGO" }]`;
  expect(await reportOf(job)).toMatchObject({
    code: 0,
    calls: [{ call: "a payment", value: "250000" }, { call: "renew(the pay above)" }],
    cost: "252000",
  });
  expect(await chain.balance(account.address)).toBe(before);
});

test("an event's values fill the call", async () => {
  const job = `on = { event = "Opened(uint64 id, address who)" }\nto = ${app}\ncall = "answer(uint64)void"\nargs = ["{event.id}"]`;
  const report = await reportOf(job, "--event", `{"id": 9007199254740993, "who": "${account.address}"}`);
  expect(report).toMatchObject({ outcome: "send", calls: [{ call: "answer(9007199254740993)" }] });
});

test("what code returns is decoded by its allow list", async () => {
  const job = `every = "1h"\nrun = "job.ts"\nallow = [{ to = ${app}, call = "answer(uint64)void" }]`;
  expect(await reportOf(job)).toMatchObject({
    outcome: "send",
    calls: [{ call: "answer(6)" }],
    cost: "1000",
  });
});

test("a failure exits 1, in the contract's words", async () => {
  await chain.call(app, "set_closed(bool)void", true);
  const report = await reportOf(`every = "1h"\nto = ${app}\nabi = "Target.json"\ncall = "withdraw"`);
  expect(report).toMatchObject({ code: 1, reason: expect.stringContaining("vault is closed") });
});
