import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { init } from "../../cli/init/init.ts";
import { openCode } from "../../cli/project/open-code.ts";
import { readConfig } from "../../cli/support/config.ts";
import { testJob } from "../../library/testing.ts";
import { serveHosts, TARGET, writeFolder } from "./project.ts";

test.each([
  [
    "evm",
    { chainId: "8453", rpc: "https://node.test", to: TARGET },
    { to: TARGET, signature: "update(uint256)" },
  ],
  ["algorand", { genesis: "localnet", to: "1234" }, { to: 1234, args: [2000_50000000n] }],
])("init --template writes a price pusher that runs on %s", async (_chain, flags, call) => {
  const folder = writeFolder({ "empty.env": "" });
  const stdout = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  await init(folder, { ...flags, template: true, watchOnly: true, yes: true }).finally(() =>
    stdout.mockRestore(),
  );
  const loaded = readConfig({ config: join(folder, "keeper.toml"), envFile: join(folder, "empty.env") });
  expect(loaded.config.warnings).toEqual([]);

  serveHosts({ "api.coinbase.com": () => Response.json({ data: { amount: "2000.5" } }) });
  const runCode = (await openCode(loaded)).forNetwork(loaded.config.networks[0].name);
  const request = {
    kind: "decide",
    job: "price",
    run: { key: "0", dueMs: 0, trigger: { kind: "schedule" } },
  };
  const first = await runCode({ ...request, storage: new Map() });
  expect(first.calls).toMatchObject([call]);
  expect(await runCode({ ...request, storage: first.storage })).toMatchObject({ kind: "skip" });
});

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
