import { encodeFunctionData, getAddress } from "viem";
import { beforeEach, expect, test } from "vitest";
import { invoke } from "../cli/invoke.ts";
import { ACTIONS, CODE_FILES } from "./every-action.ts";
import { answering, CONTRACTS, newAddress, startWorld } from "./world.ts";

const world = await startWorld();
const MANUAL = 'on = "manual"';
const files = { ...CODE_FILES, "Tally.json": JSON.stringify(CONTRACTS.Tally.abi) };
const simulate = (job, ...args) =>
  invoke(["simulate", "job", ...args], { cwd: world.folder({ job }, { files }) });
async function reportOf(job, ...args) {
  const { code, stdout, stderr } = await simulate(job, "--json", ...args);
  if (!stdout) throw new Error(stderr);
  return { code, ...JSON.parse(stdout) };
}

let tally;
beforeEach(async () => {
  tally = await world.deploy(CONTRACTS.Tally);
  world.proxy.takeRequests();
});

test.each([
  ["call", ["mark(7)"]],
  ["calls", ["isDue()", "mark(7)"]],
  ["transfer", ["a payment"]],
  ["upkeep", [`performUpkeep(0x${"7".padStart(64, "0")})`]],
  ["resolver", ["mark(7)"]],
  ["run", ["mark(7)"]],
  ["web3_function", ["mark(7)"]],
])("%s is shown decoded and priced, and nothing is sent", async (action, decoded) => {
  const report = await reportOf(`${MANUAL}\n${ACTIONS[action](tally.address, 7)}`);
  expect(report).toMatchObject({ code: 0, outcome: "send", caller: world.address });
  expect(report.calls.map(({ call }) => call)).toEqual(decoded);
  for (const { gas } of report.calls) expect(Number(gas)).toBeGreaterThanOrEqual(21_000);
  const total = report.calls.reduce((sum, { fee, value }) => sum + BigInt(fee) + BigInt(value), 0n);
  expect(BigInt(report.cost)).toBe(total);
  expect(world.calls("eth_sendRawTransaction")).toEqual([]);
});

test("the text has the code's output, the calldata and the cost", async () => {
  const { stdout } = await simulate(`${MANUAL}\n${ACTIONS.run(tally.address, 7)}`);
  expect(stdout).toContain(`marking as ${world.address}`);
  expect(stdout).toContain(encodeFunctionData({ abi: CONTRACTS.Tally.abi, functionName: "mark", args: [7] }));
  expect(stdout).toMatch(/It would succeed now, for up to [\d.]+ \w+\.\nNothing was signed/);
});

test("a false condition exits 0, and a revert exits 1 unless it means not due", async () => {
  const job = `${MANUAL}\nabi = "Tally.json"\n${ACTIONS.call(tally.address, 7)}`;
  await tally.write("setShut", true);
  const reason = "execution reverted: Shut(7)";
  expect(await reportOf(job)).toMatchObject({
    code: 1,
    outcome: "failed",
    reason,
    calls: [{ call: "mark(7)" }],
  });
  expect(await reportOf(`${job}\nskip_on_revert = true`)).toMatchObject({ code: 0, outcome: "skip", reason });
  await tally.write("setAsker", newAddress());
  expect(await reportOf(job)).toMatchObject({ code: 0, condition: { answer: false }, calls: [] });
});

test("an event comes from its values or from a transaction, and is held to the job's filter", async () => {
  const oracle = await world.deploy(CONTRACTS.Oracle);
  const job = answering(oracle, { on: "where = { id = [5, 9007199254740993] }" });
  const who = newAddress();
  const byName = await reportOf(job, "--event", `{"id": 9007199254740993, "who": "${who}"}`);
  expect(byName.calls).toMatchObject([{ call: `answer(9007199254740993, ${who})` }]);

  const { transactionHash, from } = await oracle.write("request", 3, 4);
  const mined = await reportOf(job, "--tx", transactionHash);
  expect(mined.calls).toMatchObject([{ call: `answer(5, ${getAddress(from)})` }]);

  expect((await simulate(job, "--event", `[4, "${who}"]`)).stderr).toContain("because of its `where`");
  expect((await simulate(job, "--event", '{"id": 5}')).stderr).toMatch(/--event.*who/);
  expect((await simulate(job, "--event", "{id")).stderr).toContain("--event: it is not JSON");
  expect(await simulate(job)).toMatchObject({ code: 2, stderr: expect.stringContaining("--event or --tx") });
});

test("a webhook's body fills the call, or is refused by its field", async () => {
  const job = `on = { webhook = "\${HOOK}" }\nto = "${tally.address}"\ncall = "mark(uint256)"\nargs = ["{body.id}"]`;
  expect((await reportOf(job, "--body", '{"id": 8}')).calls).toMatchObject([{ call: "mark(8)" }]);
  expect(await simulate(job)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("{body.id} is missing"),
  });
});

test("a job that the config lacks is refused, with the names that it has", async () => {
  const cwd = world.folder({ job: `${MANUAL}\n${ACTIONS.transfer(tally.address, 7)}` });
  expect((await invoke(["simulate", "jbo"], { cwd })).stderr).toContain("no job named jbo. It has: job");
});
