import { numberToHex, parseEther } from "viem";
import { expect, test } from "vitest";
import { onCall, rpcResult } from "../../../devnet/rpc-faults.ts";
import { compileSolidity } from "../../../scripts/solc.ts";
import { newAddress, startWorld } from "../../evm-jobs/world.ts";

const { Clockwork } = compileSolidity(["test/evm/scenarios/Clockwork.sol"]);
const world = await startWorld();

test("a transaction that is sent again and again is logged as sent once", async () => {
  const { address } = await world.deploy(Clockwork);
  const { keeper, runFor, executed, events } = await world.keeper({
    job: `on = "manual"\nto = "${address}"\ncall = "open()"`,
  });
  world.proxy.takeRequests();
  world.clock.isHalted = true;
  keeper.submit("job", "once", { kind: "manual" });
  await runFor(20_000);
  world.clock.isHalted = false;
  await executed(1);
  expect(world.calls("eth_sendRawTransaction").length).toBeGreaterThan(2);
  expect(events("sent")).toHaveLength(1);
});

test("a sweep that fails raises one alert, which recovers once the sweep works", async () => {
  const { address: takesNoCoin } = await world.deploy(Clockwork);
  const sweepTo = (to) => `sweep = { to = "${to}", above = "1 ETH" }`;
  const alertsOf = ({ events }) => events("alert").filter(({ kind }) => kind === "sweep_failing");
  const failing = await world.keeper({}, { settings: sweepTo(takesNoCoin) });
  await failing.runFor(200_000);
  expect(failing.events("sweep_failed").length).toBeGreaterThan(1);
  expect(alertsOf(failing)).toMatchObject([
    { status: "problem", text: expect.stringMatching(new RegExp(takesNoCoin, "i")) },
  ]);
  expect(failing.keeper.report().warnings).toMatchObject([{ kind: "sweep_failing" }]);

  const mended = await world.keeper({}, { settings: sweepTo(newAddress()), sql: failing.sql });
  await mended.runUntil(() => mended.events("sweep").length > 0, { withinMs: 400_000, pollMs: 20_000 });
  expect(alertsOf(mended)).toMatchObject([{ status: "recovered" }]);
});

test("a balance that is a block older than a sweep's receipt is not swept a second time", async () => {
  const settings = `sweep = { to = "${newAddress()}", above = "1 ETH", reserve = "8 ETH" }\nalign_seconds = 1`;
  const { events, runFor, runUntil } = await world.keeper({}, { settings });
  expect(events("sent")).toHaveLength(1);
  const old = onCall(world.proxy, "eth_getBalance", rpcResult(numberToHex(parseEther("10"))));
  await runUntil(() => events("sweep").length > 0);
  old.remove();
  await runFor(10_000);
  expect(await world.client.getBalance({ address: world.address })).toBeGreaterThanOrEqual(parseEther("8"));
});
