import { env } from "cloudflare:workers";
import { describe, expect, test, vi } from "vitest";
import { answer } from "../../devnet/faults.ts";
import { NetworkObject } from "../../durable-objects/network-object.ts";
import { NODE_SECRET, setScene, TOKEN } from "./scene.ts";

const COMMANDS = ["retry-now/0", "clear-backoff", "scan", "pause", "resume"];
const idsOf = (tasks) => tasks.map(({ id }) => id);

describe("/check and /health", () => {
  test("are bad until the first scan, and then tell troubled tasks apart", async () => {
    const { seed, get, cron, refuser, account, until } = await setScene();
    seed(2);
    seed(1, { balance: 100n });
    seed(1, { target: refuser, dueIn: 0n });
    expect((await get("/check")).status).toBe(502);
    expect((await get("/health")).status).toBe(503);

    await cron();
    await until("execute_failed");
    const check = await get("/check?network=local");
    expect(check).toMatchObject({ status: 200, body: { ok: true, networks: [{ name: "local", tasks: 4 }] } });
    const { stalled, starved, failing, unprofitable } = check.body.networks[0];
    expect([stalled, starved, failing, unprofitable].map(idsOf)).toEqual([[], ["2"], ["3"], []]);
    expect((await get("/health")).body).toMatchObject({
      ok: true,
      causes: [],
      config_hash: expect.stringMatching(/^[0-9a-f]+$/),
      networks: [{ address: account.address, balance: "100000000" }],
    });
    expect((await get("/check?network=other")).status).toBe(404);
  });

  test("a stalled task makes /check 503 for a watcher, which is itself healthy", async () => {
    const { seed, get, cron } = await setScene({ network: "watch_only = true" });
    seed(1, { intervalRounds: 10n, dueIn: -100n });
    await cron();
    expect(await get("/check")).toMatchObject({
      status: 503,
      body: { networks: [{ stalled: [{ id: "0" }] }] },
    });
    expect((await get("/health")).status).toBe(200);
  });

  test("A14: a key that was never set is unhealthy, by name", async () => {
    const { get, cron } = await setScene({ variables: { KEY: undefined } });
    await cron();
    const { status, body } = await get("/health");
    expect([status, body.causes[0].text]).toEqual([503, expect.stringContaining("KEY is not set")]);
    expect((await get("/check")).status).toBe(200);
  });

  test("a bad config fails the cron trigger and shows its cause, until a variable mends it", async () => {
    const { ask, cron, events } = await setScene({ variables: { KEY: "hunter2 hunter2 hunter2" } });
    await expect(cron()).rejects.toThrow();
    expect(events).toMatchObject([{ event: "fatal", reason: expect.stringContaining("networks.local.key") }]);
    const answers = await Promise.all(
      ["/health", "/check", "/networks/local/tasks"].map((path) => ask(path)),
    );
    expect(answers.map(({ status }) => status)).toEqual([503, 502, 503]);
    expect(answers[0].body.causes[0].text).toContain("25 words");
    expect(JSON.stringify([answers, events])).not.toContain("hunter2");

    env.KEY = undefined;
    expect((await ask("/networks/local/tasks")).status).toBe(200);
  });

  test("neither a node's error nor the object's gives away the node's URL", async () => {
    const { get, cron, node, events } = await setScene();
    node.add(answer(403, `no quota for http://node.test/${NODE_SECRET}`));
    await cron();
    const answers = [await get("/health")];
    const broken = vi
      .spyOn(NetworkObject.prototype, "status")
      .mockRejectedValue(new Error(`lost ${NODE_SECRET}`));
    answers.push(await get("/health"), await get("/check"));
    broken.mockRestore();
    expect(answers.map(({ status }) => status)).toEqual([503, 503, 502]);
    expect(answers[0].body.causes[0].text).toContain("no quota");
    expect(answers[1].body.causes).toMatchObject([
      { kind: "unreachable", text: expect.stringContaining("lost") },
    ]);
    expect(JSON.stringify([answers, events])).not.toContain(NODE_SECRET);
  });
});

describe("lists", () => {
  async function allPages(get, path, list) {
    const { body } = await get(path);
    return [body[list], ...(body.next ? await allPages(get, body.next, list) : [])];
  }

  test("tasks are paged and filtered, with exact amounts", async () => {
    const { seed, get, cron } = await setScene();
    seed(4, { balance: 2n ** 53n + 1n });
    seed(3, { balance: 1n });
    await cron();
    const pages = (query) =>
      allPages(get, `/networks/local/tasks?${query}`, "tasks").then((all) => all.map(idsOf));
    expect(await pages("limit=4")).toEqual([
      ["0", "1", "2", "3"],
      ["4", "5", "6"],
    ]);
    expect(await pages("limit=2&state=starved")).toEqual([["4", "5"], ["6"]]);
    expect(await pages("offset=99")).toEqual([[]]);
    expect((await get("/networks/local/tasks/1")).body).toMatchObject({
      id: "1",
      source: "registry",
      state: "waiting",
      failures: 0,
      amounts: { balance: { value: "9007199254740993", symbol: "ALGO", decimals: 6 } },
    });
  });

  test("history is paged, newest first, and its last page has no next", async () => {
    const { seed, get, cron, events } = await setScene();
    seed(4, { dueIn: 0n });
    await cron();
    await vi.waitUntil(() => events.filter(({ event }) => event === "executed").length === 4, 30_000);
    const { history } = (await get("/networks/local/history")).body;
    expect(history.flatMap(({ tasks }) => tasks).sort()).toEqual(["0", "1", "2", "3"]);
    expect(history[0]).toMatchObject({ outcome: "executed", earned: expect.stringMatching(/^\d+000$/) });
    expect(await allPages(get, "/networks/local/history?limit=1", "history")).toEqual(
      history.map((one) => [one]),
    );
  });

  test("a wrong address or parameter is named in JSON", async () => {
    const { get } = await setScene();
    const refusals = [
      ["/networks/other/tasks", 404, "local"],
      ["/networks/__proto__/history", 404, "local"],
      ["/networks/local/tasks/99", 404, "no such task"],
      ["/networks/local/tasks/%E0%A4%A", 404, "no such task"],
      ["/networks/local/tasks?limit=0", 400, "limit"],
      ["/networks/local/tasks?limit=many", 400, "limit"],
      ["/networks/local/tasks?state=sad", 400, "starved"],
      ["/networks/local/history?before=-1", 400, "before"],
      ["/networks/local/totals?before=2027-02-30", 400, "before"],
      ["/nothing", 404, "openapi.json"],
      ["/networks/local/pause", 405, "POST"],
    ];
    for (const [path, status, text] of refusals) {
      expect(await get(path), path).toMatchObject({ status, body: { error: expect.stringContaining(text) } });
    }
  });
});

describe("commands", () => {
  test("need the whole token, and change nothing without it", async () => {
    const { ask, events } = await setScene();
    const wrong = [
      "",
      "Bearer",
      "Bearer ",
      TOKEN,
      `Basic ${TOKEN}`,
      `Bearer ${TOKEN}x`,
      `Bearer ${TOKEN.slice(0, -1)}`,
    ];
    for (const command of COMMANDS) {
      for (const authorization of wrong) {
        const { status, headers } = await ask(`/networks/local/${command}`, {
          method: "POST",
          headers: { authorization },
        });
        expect([status, headers.get("www-authenticate")], authorization).toEqual([401, "Bearer"]);
      }
    }
    expect(events).toEqual([]);
  });

  test.each([undefined, "", " "])("are all refused while ADMIN_TOKEN is %j", async (ADMIN_TOKEN) => {
    const { ask } = await setScene({ variables: { ADMIN_TOKEN } });
    for (const command of COMMANDS) {
      const init = { method: "POST", headers: { authorization: `Bearer ${ADMIN_TOKEN}` } };
      expect((await ask(`/networks/local/${command}`, init)).status).toBe(403);
    }
  });

  test("a large body is refused", async () => {
    const { ask } = await setScene();
    const init = { method: "POST", headers: { authorization: `bearer ${TOKEN}` } };
    expect((await ask("/networks/local/pause", { ...init, body: "x".repeat(20_000) })).status).toBe(413);
    expect((await ask("/networks/local/pause", { ...init, body: "{}" })).status).toBe(200);
  });

  test("retry-now fails, sends and conflicts as the task's state has it, and clear-backoff counts", async () => {
    const { seed, post, get, chain, refuser, object } = await setScene();
    seed(1);
    seed(1, { target: refuser, dueIn: 0n });
    // No alarm may get there first.
    await object().drain();
    await post("/networks/local/scan");
    const retry = (id) => post(`/networks/local/retry-now/${id}`);
    expect([(await retry(0)).status, (await retry(9)).status]).toEqual([409, 404]);
    expect(await retry(1)).toMatchObject({
      status: 200,
      body: { outcome: "failed", reason: expect.any(String) },
    });

    expect((await post("/networks/local/clear-backoff?task=0")).body).toEqual({ cleared: 0 });
    expect((await post("/networks/local/clear-backoff")).body).toEqual({ cleared: 1 });
    expect((await get("/networks/local/tasks/1")).body.failures).toBe(0);

    await chain.call(refuser, "set_refusing(bool)void", false);
    const { body } = await retry(1);
    expect([body.outcome, (await retry(1)).status]).toEqual(["sent", 409]);
    await chain.confirm(body.tx_id);
    expect(await chain.counter(refuser)).toBe(1n);
  });

  test("a paused network sends nothing until it is resumed", async () => {
    const { seed, post, chain, until } = await setScene();
    seed(1, { dueIn: 0n });
    await post("/networks/local/pause");
    await post("/networks/local/scan");
    chain.standIn.advance(3);
    expect(chain.standIn.executions()).toEqual([]);
    await post("/networks/local/resume");
    expect(await until("sent")).toMatchObject({ tasks: ["0"] });
  });

  test("one task is paused and resumed while the others run", async () => {
    const { seed, post, get, until, object } = await setScene();
    seed(2, { dueIn: 0n });
    await post("/networks/local/pause");
    await post("/networks/local/scan");
    expect((await post("/networks/local/pause?task=0")).body).toEqual({ ok: true });
    await post("/networks/local/resume");
    expect(await until("sent")).toMatchObject({ tasks: ["1"] });
    await object().drain();
    expect((await get("/networks/local/tasks/0")).body).toMatchObject({ state: "paused" });
    expect((await post("/networks/local/retry-now/0")).status).toBe(409);
    await post("/networks/local/resume?task=0");
    expect((await post("/networks/local/retry-now/0")).body.outcome).toBe("sent");
  });

  test("a parameter that is unknown or in the wrong place is refused, and pauses nothing", async () => {
    const { ask, post, get } = await setScene();
    for (const command of [...COMMANDS, "run/any"]) {
      expect(await post(`/networks/local/${command}?job=x`), command).toMatchObject({
        status: 400,
        body: { error: 'query: Unrecognized key: "job"' },
      });
    }
    for (const [query, status] of [
      ["task=9", 404],
      ["task=", 404],
      ["task", 404],
      ["task=1&task=2", 400],
    ]) {
      expect((await post(`/networks/local/pause?${query}`)).status, query).toBe(status);
    }
    for (const body of ["task=1", '{ "task": "1" }']) {
      const init = { method: "POST", headers: { authorization: `Bearer ${TOKEN}` }, body };
      expect((await ask("/networks/local/pause", init)).status, body).toBe(400);
    }
    expect((await get("/health")).body.networks[0].paused).toBe(false);
  });

  test("the public sees a command's effect at once", async () => {
    const { ask, post, cron } = await setScene();
    await cron();
    expect((await ask("/health")).body.networks[0].paused).toBe(false);
    await post("/networks/local/pause");
    expect((await ask("/health")).body.networks[0].paused).toBe(true);
  });
});

test("private_reads hides all but /check and /health", async () => {
  const { ask, get, seed, cron } = await setScene({ top: "private_reads = true" });
  seed(1);
  await cron();
  const lists = ["tasks", "tasks/0", "history"].map((list) => `/networks/local/${list}`);
  for (const path of ["/", "/metrics", "/openapi.json", ...lists]) {
    expect([(await ask(path)).status, (await get(path)).status], path).toEqual([401, 200]);
  }
  expect([(await ask("/check")).status, (await ask("/health")).status]).toEqual([200, 200]);
});

test("a flood reaches no node, and the object only within its ration", async () => {
  const { ask, get, seed, cron, node } = await setScene();
  seed(20);
  await cron();
  node.takeRequests();
  const reads = ["status", "tasks"].map((method) => vi.spyOn(NetworkObject.prototype, method));
  const flood = (pathOf) => Promise.all(Array.from({ length: 400 }, (_, index) => ask(pathOf(index))));
  const [checks, searches] = await Promise.all([
    flood((index) => `/check?bust=${index}`),
    flood((index) => `/networks/local/tasks?search=${index}`),
  ]);
  expect(new Set(checks.map(({ status }) => status))).toEqual(new Set([200]));
  expect(new Set(searches.map(({ status }) => status))).toEqual(new Set([200, 429]));
  expect(reads[0].mock.calls.length).toBeLessThan(10);
  expect(reads[1].mock.calls.length).toBeLessThan(220);
  expect(node.requests).toEqual([]);
  expect((await get("/networks/local/tasks?search=mine")).status).toBe(200);
});

test("/openapi.json lists every JSON route, and what the routes answer fits it", async () => {
  const { get, seed, cron, until, refuser } = await setScene();
  seed(1, { dueIn: 0n });
  seed(1, { target: refuser, dueIn: 0n });
  await cron();
  await until("executed");
  const { openapi, paths, components } = (await get("/openapi.json")).body;
  expect(openapi).toBe("3.1.0");
  const under = (rest) => `/networks/{network}/${rest}`;
  const networkPaths = [
    "tasks",
    "tasks/{id}",
    "history",
    "totals",
    "retry-now/{id}",
    "run/{job}",
    ...COMMANDS.slice(1),
  ].map(under);
  expect(Object.keys(paths).sort()).toEqual(
    ["/check", "/health", "/metrics", "/hooks/{network}/{job}", ...networkPaths].sort(),
  );

  const { z } = await import("zod");
  for (const [path, { get: operation }] of Object.entries(paths)) {
    const schema = operation?.responses[200].content["application/json"]?.schema;
    if (!schema) continue;
    const text = JSON.stringify({ ...schema, $defs: components.schemas }).replaceAll(
      "#/components/schemas",
      "#/$defs",
    );
    const { body } = await get(path.replace("{network}", "local").replace("{id}", "1"));
    expect(z.fromJSONSchema(JSON.parse(text)).safeParse(body).error, path).toBeUndefined();
  }
});
