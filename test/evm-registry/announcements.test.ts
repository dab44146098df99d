import { expect, test } from "vitest";
import { announceChanges } from "../../keeper/chains/evm/registry/events.ts";

test("a run that a reorg undoes is no new run, and the run that replaces it is announced", async () => {
  const row = { id: "0", failures: 0, notes: { told: { lastRunBlock: 0, cancelled: false } } };
  const texts = [];
  const registry = {
    address: "0x1",
    table: { rows: new Map([["0", row]]), save() {} },
    reader: { traits: { parentBlockNumbers: true }, node: { callsLeft: () => 10 } },
    context: { budget: { keptBy: () => 0 }, announce: ({ text }) => texts.push(text) },
  };
  for (const lastRunBlock of [7, 0, 6]) {
    Object.assign(row, { lastRunBlock });
    await announceChanges(registry);
  }
  expect(texts).toEqual(["Task 0 was executed in block 7.", "Task 0 was executed in block 6."]);
});
