import { expect, test, vi } from "vitest";
import { operatorWith } from "./command.ts";

test("the demo says what it runs on, shows work on both chains, and stops by itself", async () => {
  const demo = operatorWith().edgekeeper("demo --port 0 --executions 6");
  const [, dashboard] = await vi.waitUntil(() => /Dashboard +(\S+)/.exec(demo.stdout), 60_000);
  expect(await (await fetch(dashboard)).text()).toContain("harvest");

  const { code, stdout } = await demo.ended;
  expect(code).toBe(0);
  expect(stdout).toMatch(/algorand is a stand-in/);
  expect(stdout).toMatch(/algorand +executed +0 \(an upkeep.*earned 0\.004 ALGO/);
  // These are read from the chains, not from the keeper.
  expect(stdout).toMatch(
    /algorand +ticks: [1-9].*\n +evm .*job_harvests: [1-9].*job_echoes: [1-9].*job_tips: [1-9].*task_harvests: [1-9]/,
  );
});
