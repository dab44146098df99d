// The faults of EVM nodes whose tests need the real Worker: its routes, its files and overlapping requests.
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { answer } from "../../devnet/fault-proxy.ts";
import { onCall, rpcError } from "../../devnet/rpc-faults.ts";
import { SEND, SUBJECT, slots, swallow } from "./support/scene.ts";
import { createStage, until } from "./support/worker-stage.ts";

const { scenario, open } = createStage();
const noncesOf = (sends) => [...new Set(sends.map((send) => send.nonce))];

scenario(
  "E5: a nonce used elsewhere pauses jobs, and the work is checked again on resume",
  {},
  async (net) => {
    const lost = onCall(net.proxy, SEND, swallow);
    await net.write("want", 1, 1);
    await until(() => lost.hits > 0);
    const hash = await net.client.sendTransaction({ account: net.account, to: net.address });
    expect((await net.waitFor("alert", { kind: "paused" })).text).toContain(hash);
    lost.remove();
    const health = await net.keeper.get("/health");
    expect([health.status, JSON.stringify(health.body).includes(hash)]).toEqual([503, true]);
    expect(noncesOf(net.sends())).toEqual([0]);
    await net.post("/resume");
    await net.expectEachRanOnce(1);
  },
);

const scheduled = `every = "2s"\nto = "${SUBJECT}"\ncall = "divide(uint256)"\nargs = [0]`;
scenario(
  "E19: a scheduled call that reverts sends nothing, records why, and alerts",
  { jobs: { scheduled } },
  async (net) => {
    const reason = expect.stringContaining("division by zero");
    expect(await net.waitFor("alert", { kind: "job_failing" })).toMatchObject({ text: reason });
    expect(await net.get("/tasks/scheduled")).toMatchObject({ state: "failing", reason });
    expect((await net.keeper.get(`/check?network=${net.network}`)).status).toBe(503);
    expect(net.sends()).toEqual([]);
  },
);

const API_KEY = "s3cr3t-0123456789abcdef";
scenario(
  "E20: an error that quotes the node's URL gives away no key",
  { secretQuery: `?apikey=${API_KEY}` },
  async (net) => {
    const quoted = `bad request to ${net.proxy.url}/?apikey=${API_KEY} (key ${API_KEY})`;
    net.proxy.add(answer(500, quoted), { times: 1 });
    onCall(net.proxy, "eth_sendRawTransaction", rpcError(-32000, quoted), { times: 1 });
    onCall(net.proxy, "eth_estimateGas", rpcError(-32000, quoted), { times: 1 });
    await net.write("want", 1, 1);
    await net.expectEachRanOnce(1);

    const base = `/networks/${net.network}`;
    const paths = ["/", "/health", "/check", "/metrics", `${base}/tasks`, `${base}/history`];
    const pages = await Promise.all(
      paths.map(async (path) => JSON.stringify((await net.keeper.get(path)).body)),
    );
    const files = globSync(join(net.keeper.stateDir, "**/*.sqlite*")).map((path) =>
      readFileSync(path, "latin1"),
    );
    const log = net.keeper.events.map((event) => Object.values(event).join(" ")).join("\n");
    expect(files.length).toBeGreaterThan(0);
    expect(log).toContain("bad request to");
    for (const text of [log, ...pages, ...files]) {
      expect([text.includes(API_KEY), text.includes(net.key.slice(2))]).toEqual([false, false]);
    }
  },
);

scenario("E21: requests that overlap a pass share nothing with it", { jobs: slots(3) }, async (net) => {
  net.proxy.latencyMs = 60;
  await net.write("want", 1, 3);
  const paths = ["/scan", "/retry-now/job1", "/scan", "/retry-now/job2", "/clear-backoff"];
  const statuses = new Set();
  while (net.logged("executed").length < 3) {
    const [, ...replies] = await Promise.all([net.keeper.cron(), ...paths.map(net.post)]);
    for (const { status } of replies) statuses.add(status);
  }
  await net.expectEachRanOnce(3);
  expect([...statuses].filter((status) => status !== 200 && status !== 409)).toEqual([]);
  expect([...net.logged("pass_failed"), ...net.logged("scan_failed")]).toEqual([]);
});

await open();
