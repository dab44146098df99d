// An operator hears of each thing once, with a fix that fits it.
import { expect, test } from "vitest";
import { fixFor } from "../../../keeper/core/views/fixes.ts";
import { every, FakeChain } from "./fake-chain.ts";

const kindsRaised = (chain) =>
  chain.logs.filter(({ event, status }) => event === "alert" && status === "problem").map(({ kind }) => kind);

test("a broken job raises one alert, while it is broken and after, and its missed ticks are still recorded", async () => {
  const chain = new FakeChain({ job: every(10) });
  chain.revertsInSimulation = () => "Ownable: caller is not the owner";
  await chain.run(45);
  chain.revertsInSimulation = () => undefined;
  await chain.run(90);
  expect(kindsRaised(chain)).toEqual(["job_failing"]);
  expect(chain.alerts("job_failing")[0].fix).toMatch(/^Authorise keeper in the contract. Then POST/);
  expect(chain.history("missed").length).toBeGreaterThanOrEqual(3);
});

test("a tick that the keeper's own side held up still raises missed_tick", async () => {
  const chain = new FakeChain({ job: every(10) });
  chain.isHeldBack = () => "gas costs 90 gwei, and max_gas_price is 5 gwei";
  await chain.run(45);
  expect(kindsRaised(chain)).toEqual(["missed_tick"]);
});

test("started is logged once, whether a new config or a start comes first", async () => {
  const chain = new FakeChain({ job: every(10) });
  const starts = () => chain.logs.filter(({ event }) => event === "started").length;
  await chain.run(2);
  await chain.keeper.start();
  await chain.run(2);
  expect(starts()).toBe(1);
  chain.restart();
  await chain.keeper.start();
  await chain.run(2);
  await chain.keeper.start();
  await chain.run(2);
  expect(starts()).toBe(2);
});

test.each([
  ["not_sent", "task", "it would cost 0.02 ALGO, and max_fee is 0.01 ALGO", /^Raise max_fee/],
  ["not_sent", "keeper", "gas costs 90 gwei, and max_gas_price is 5 gwei", /^Raise max_gas_price/],
  ["not_sent", "keeper", "the keeper's balance cannot cover 1 ETH", /^Fund/],
  ["not_sent", "keeper", "node 1: HTTP 503", /^Check the nodes/],
  [
    "not_sent",
    "task",
    "there is no contract at 0x12. Check the address and the network",
    /^Correct the job's `to`/,
  ],
  ["refused", "task", "the node refused it: oversized data", /^Change the job/],
  [
    "simulation_reverted",
    "target",
    "execution reverted: OwnableUnauthorizedAccount(0x12)",
    /^Authorise 0xkeeper/,
  ],
  ["simulation_reverted", "target", "execution reverted: only keeper", /^Authorise/],
  [
    "simulation_reverted",
    "target",
    "execution reverted: VaultClosed(7)",
    /^Check call, args.*skip_on_revert.$/,
  ],
  [
    "simulation_reverted",
    "target",
    "execution reverted with custom error 0x1234abcd",
    /^Check call.*Set abi/,
  ],
  ["simulation_reverted", "target", "execution reverted: raise your max_fee and balance", /^Check call/],
  ["simulation_reverted", "target", "execution reverted", /gave no reason.*authorise 0xkeeper/],
  ["check_failed", "target", "its check failed: execution reverted", /revert_is_false/],
  ["reverted", "target", "it passed in simulation, then reverted in block 9", /explorer/],
])("the fix for %s by the %s, %j", (kind, cause, reason, fix) => {
  expect(fixFor({ kind, cause, reason }, { name: "job", caller: "0xkeeper", runsCode: false })).toMatch(fix);
});

test("the fix for code that throws is to mend the code, whatever its message says", () => {
  const failure = { kind: "check_failed", cause: "task", reason: "price.ts:4: no balance for max_fee" };
  expect(fixFor(failure, { name: "price", runsCode: true })).toContain("edgekeeper simulate price");
});
