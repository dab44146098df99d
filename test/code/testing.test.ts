import { expect, test, vi } from "vitest";
import { testJob } from "../../library/testing.ts";

const TARGET = "0x1111111111111111111111111111111111111111";

test("testJob keeps storage between runs, drops it on a throw, and calls the handlers", async () => {
  const module = {
    async default({ storage, trigger, secrets, client }) {
      await storage.set("runs", (await storage.get("runs")) + 1);
      if (trigger.kind === "webhook") return { skip: `${trigger.body.id} ${secrets.KEY}` };
      if (trigger.kind === "manual") await client.getBlockNumber();
      return { calls: [{ to: TARGET, data: await (await fetch("http://api.test/")).text() }] };
    },
    onSuccess: ({ txIds }) => console.log(txIds),
    onFailure: ({ storage, reason }) => storage.set("failure", reason),
  };
  const job = testJob(module, {
    storage: { runs: 10 },
    secrets: { KEY: "0123456789" },
    fetch: () => new Response("0x12"),
  });
  expect(await job.run()).toEqual({ calls: [{ to: TARGET, data: "0x12", value: 0n }], output: [] });
  expect(await job.succeed(["0xab"])).toEqual({ output: ["[ '0xab' ]"] });
  await job.fail("paused");
  expect((await job.run({ body: { id: 2n ** 64n } })).skip).toBe("18446744073709551616 [redacted]");
  await expect(job.run({ kind: "manual" })).rejects.toThrow("Give testJob a client");
  expect([await job.storage.get("runs"), await job.storage.get("failure")]).toEqual([12, "paused"]);
});

test("a test's own mock of fetch reaches the job, and is gone once it is removed", async () => {
  const job = testJob(async () => ({ skip: await (await fetch("data:,real")).text() }));
  expect((await job.run()).skip).toBe("real");
  vi.stubGlobal("fetch", async () => new Response("mock"));
  expect((await job.run()).skip).toBe("mock");
  vi.unstubAllGlobals();
  expect((await job.run()).skip).toBe("real");
});
