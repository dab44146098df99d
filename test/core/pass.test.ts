import { expect, test } from "vitest";
import { LEASE_MS } from "../../keeper/core/budget.ts";
import { every, FakeChain } from "./jobs/fake-chain.ts";

test("a pass whose nodes all hang stops at its deadline, and still stores what it learnt", async () => {
  const chain = new FakeChain({ job: every(10) });
  await chain.run(5);
  const startMs = chain.nowMs;
  chain.onHead = async ({ fetch }) => {
    for (;;) {
      await fetch("http://127.0.0.1:1");
      chain.pass(8_000);
    }
  };
  await chain.run(5);
  expect(chain.nowMs - startMs).toBeLessThan(LEASE_MS);
  expect(chain.logs.map(({ event }) => event)).not.toContain("lease_lost");
  expect(chain.keeper.report().today.nodeRequests).toBe(8);
});

test("work that never fits the request budget reaches the report with that cause", async () => {
  const chain = new FakeChain({ job: every(10) });
  await chain.run(5);
  chain.onHead = async ({ fetch }) => {
    for (;;) await fetch("http://127.0.0.1:1");
  };
  await chain.run(120);
  expect(chain.keeper.report().causes).toMatchObject([{ fix: expect.stringContaining("request_budget") }]);
});

test("a bug of the keeper's own is not reported as a node's fault", async () => {
  const chain = new FakeChain({ job: every(10) });
  await chain.run(5);
  chain.onHead = () => undefined.field;
  await expect(chain.run(120)).rejects.toThrow("TypeError");
  expect(chain.keeper.report().causes).toMatchObject([
    { text: expect.stringContaining("The keeper itself") },
  ]);
});

test("an idle keeper that could pay for nothing notices a top-up at its next scan", async () => {
  const chain = new FakeChain({ job: every(86_400) });
  Object.assign(chain, { balance: 5n, leastBalance: 10n });
  await chain.run(70);
  expect(chain.keeper.report().causes).toMatchObject([{ kind: "low_balance" }]);
  chain.balance = 1_000n;
  await chain.run(60);
  expect(chain.keeper.report().causes).toEqual([]);
});

test("a node that loses transactions for minutes is reported", async () => {
  const chain = new FakeChain({ job: { ...every(30), graceMs: 10_000 } });
  chain.losesSends = true;
  await chain.run(220);
  expect(chain.alerts("nodes_down")).toMatchObject([{ text: expect.stringContaining("reached no block") }]);
});

test("two transactions that were lost together are no outage, however far apart they end", async () => {
  const chain = new FakeChain({
    brief: { ...every(600), graceMs: 10_000 },
    long: { ...every(600), graceMs: 150_000 },
  });
  chain.losesSends = true;
  await chain.run(800);
  expect(chain.history("missed")).toHaveLength(2);
  expect(chain.alerts("nodes_down")).toEqual([]);
});
