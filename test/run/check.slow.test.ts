import { expect, test } from "vitest";
import { answer } from "../../devnet/faults.ts";
import { setScene } from "./scene.ts";

test("check needs no key, and exits 0 for a creator's trouble, 1 for a stall and 2 when blind", async () => {
  const { edgekeeper, chain, node, dueUpkeep } = await setScene();
  const longOverdue = { intervalRounds: 10n, nextRound: 500n };
  const refuser = await chain.deployDemoTarget();
  await chain.call(refuser, "set_refusing(bool)void", true);
  dueUpkeep({ ...longOverdue, balance: 1n });
  dueUpkeep({ ...longOverdue, target: refuser });
  const served = await edgekeeper("check").ended;
  expect(served).toMatchObject({ code: 0, stdout: expect.stringMatching(/starved +0 .*\n +failing +1 /) });

  dueUpkeep(longOverdue);
  const stalled = await edgekeeper("check --env-file arcron.env --json").ended;
  expect(stalled.code).toBe(1);
  expect(JSON.parse(stalled.stdout)).toMatchObject({
    ok: false,
    networks: [{ tasks: 3, stalled: [{ id: "2" }] }],
  });
  const asArcron = edgekeeper("check --env-file arcron.env", { ARCRON_LOG_FORMAT: "json" });
  await asArcron.ended;
  const overdue = chain.standIn.round - 500;
  expect(asArcron.events).toMatchObject([
    { event: "check", round: chain.standIn.round, upkeeps: 3, stalled: 1, starved: 1 },
    { event: "starved", upkeep_id: 0, balance: 1, fee_per_execution: 4_000, effective_fee: 4_000 },
    { event: "stalled", upkeep_id: 2, overdue_rounds: overdue, intervals_overdue: overdue / 10 },
    { event: "failing", upkeep_id: 1 },
  ]);
  // It had a key this time, and still sent nothing.
  expect(node.requests.map(({ path }) => path)).not.toContain("/v2/transactions");

  node.add(answer(403, "Daily quota exceeded"));
  expect(await edgekeeper("check").ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("Daily quota"),
  });
});
