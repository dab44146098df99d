import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { NetworkObject } from "../../durable-objects/network-object.ts";
import { setScene, TOKEN } from "./scene.ts";

const SECRET = `whsec_${btoa("the secret of the order webhook")}`;
const HOOK = "/hooks/local/order";
const PAGE = "/dashboard/local";

async function setJobs({ top = "", order = "" } = {}) {
  const network = ({ target, refuser }) => `
    [networks.local.jobs.order]
    on = { webhook = "\${HOOK_SECRET}" }
    to = ${target}
    call = "tick()uint64"
    ${order}
    [networks.local.jobs.switch]
    on = { webhook = "\${HOOK_SECRET}" }
    to = ${refuser}
    call = "set_refusing(bool)void"
    args = ["{body.refuse}"]
    [networks.local.jobs.payout]
    on = "manual"
    to = ${target}
    call = "tick()uint64"
    [networks.local.jobs.brief]
    on = "manual"
    grace = "1s"
    to = ${refuser}
    call = "tick()uint64"`;
  const scene = await setScene({ top, network, variables: { HOOK_SECRET: SECRET } });
  const hook = (headers, body = "{}", path = HOOK) => scene.ask(path, { method: "POST", headers, body });
  const history = async (task) => (await scene.get(`/networks/local/history?task=${task}`)).body.history;
  const ended = (task, outcome, count = 1) =>
    vi.waitUntil(
      async () => {
        const entries = (await history(task)).filter((entry) => entry.outcome === outcome);
        return entries.length >= count && entries.map(({ run }) => run).sort();
      },
      { timeout: 30_000, interval: 100 },
    );
  return { ...scene, hook, ended };
}

const bearer = (key, secret = SECRET) => ({ authorization: `Bearer ${secret}`, "idempotency-key": key });

function signed(id, body, { secret = SECRET, at = new Date() } = {}) {
  return {
    "webhook-id": id,
    "webhook-timestamp": String(Math.floor(at.getTime() / 1_000)),
    "webhook-signature": new Webhook(secret).sign(id, at, body),
  };
}

test("a signed and a bearer request each run once, however often they are sent", async () => {
  const { hook, ended, get } = await setJobs();
  const body = '{"note": "é"}';
  const answers = [await hook(signed("a", body), body), await hook(bearer("b"), ""), await hook(bearer("a"))];
  expect(answers.map(({ status, body }) => [status, body.outcome, body.run])).toEqual([
    [202, "queued", "a"],
    [202, "queued", "b"],
    [202, "repeat", "a"],
  ]);
  expect(await ended("order", "executed", 2)).toEqual(["a", "b"]);
  expect((await hook(signed("a", body), body)).body.outcome).toBe("repeat");
  expect((await get("/networks/local/tasks/order")).body.facts.queued).toBe(0);
});

test("a bad request is refused before any object is asked", async () => {
  const { hook, ask } = await setJobs();
  const asked = ["assign", "submit"].map((method) => vi.spyOn(NetworkObject.prototype, method));
  const refusals = [
    [401, await hook({})],
    [401, await hook(bearer("k", TOKEN))],
    [401, await hook(signed("k", '{"a":1}'), '{"a":2}')],
    [401, await hook(signed("k", "{}", { secret: btoa("another secret") }))],
    [401, await hook(signed("k", "{}", { at: new Date(Date.now() - 600_000) }))],
    [401, await hook({ ...signed("k", "{}"), "webhook-id": "other" })],
    [400, await hook({ authorization: `Bearer ${SECRET}` })],
    [400, await hook(bearer("k".repeat(201)))],
    [400, await hook(bearer("k"), "a=1")],
    [400, await hook(bearer("k"), new Uint8Array([0x22, 0xff, 0x22]))],
    [413, await hook(bearer("k"), " ".repeat(20_000))],
    [404, await hook(bearer("k"), "{}", "/hooks/local/payout")],
    [404, await hook(bearer("k"), "{}", "/hooks/other/order")],
    [401, await hook(bearer("k"), "{}", "/networks/local/run/payout")],
    [409, await hook(bearer("k", TOKEN), "{}", "/networks/local/run/order")],
    [405, await ask(HOOK)],
  ];
  expect(refusals.map(([, { status }]) => status)).toEqual(refusals.map(([status]) => status));
  expect(JSON.stringify(refusals)).not.toContain(SECRET.slice(6));
  expect(asked.flatMap((spy) => spy.mock.calls)).toEqual([]);
});

test("a body that does not fit the call is refused by its field, and its key stays free", async () => {
  const { hook, ended } = await setJobs();
  const send = (body) => hook(bearer("k"), body, "/hooks/local/switch");
  for (const body of ["{}", '{"refuse": "perhaps"}']) {
    expect(await send(body)).toMatchObject({
      status: 400,
      body: { error: expect.stringContaining("body.refuse") },
    });
  }
  expect((await send('{"refuse": false}')).body.outcome).toBe("queued");
  expect(await ended("switch", "executed")).toEqual(["k"]);
});

test("a private keeper does not say which jobs exist, and an ended job says so", async () => {
  const { hook } = await setJobs({ top: "private_reads = true", order: 'until = "2020-01-01"' });
  expect((await hook(bearer("k"), "{}", "/hooks/local/nothing")).status).toBe(401);
  expect(await hook(bearer("k"))).toMatchObject({
    status: 410,
    body: { error: expect.stringContaining("2020") },
  });
});

test("a run is stored while a pass waits on a node, and a full queue answers 429", async () => {
  const { hook, cron, node, get, ended } = await setJobs({ order: "max_queued = 1" });
  let [isAsked, isHeld] = [false, true];
  const answer = node.fetch.bind(node);
  vi.stubGlobal("fetch", async (url, init) => {
    isAsked = true;
    while (isHeld) await scheduler.wait(20);
    return answer(String(url).replace(/node\.test\/[^/]+/, "node.test"), init);
  });
  const pass = cron();
  await vi.waitUntil(() => isAsked, { timeout: 30_000 });
  const [first, second] = [await hook(bearer("a")), await hook(bearer("b"))];
  expect([first.status, second.status, second.headers.has("retry-after")]).toEqual([202, 429, true]);
  expect((await get(`${PAGE}/order`)).body).toContain("<dt>Queued</dt><dd>1</dd>");
  isHeld = false;
  await pass;
  expect(await ended("order", "executed")).toEqual(["a"]);
});

test("an operator starts a manual job, and retries an expired run by its key", async () => {
  const { hook, post, get, ended, chain, refuser } = await setJobs();
  const { status, body } = await post("/networks/local/run/payout");
  expect([status, await ended("payout", "executed")]).toEqual([202, [body.run]]);
  expect((await post("/networks/local/run/nothing")).status).toBe(404);
  expect((await get(`${PAGE}/payout`)).body).toContain('data-post="/networks/local/run/payout"');
  expect((await get(`${PAGE}/order`)).body).not.toContain("Run now");

  await hook(bearer("june", TOKEN), "", "/networks/local/run/brief");
  // A run expires by the chain's clock, and this chain makes a round only for a transaction.
  async function isOver() {
    await chain.call(refuser, "set_refusing(bool)void", true);
    return (await get("/networks/local/tasks/brief")).body.facts.queued === 0;
  }
  await vi.waitUntil(isOver, { timeout: 50_000, interval: 1_000 });
  await chain.call(refuser, "set_refusing(bool)void", false);
  expect((await post("/networks/local/retry-now/brief?run=other")).status).toBe(409);
  expect((await post("/networks/local/retry-now/brief?run=manual-june")).body.outcome).toBe("sent");
  expect(await ended("brief", "executed")).toEqual(["manual-june"]);
  expect((await post("/networks/local/retry-now/brief?run=manual-june")).status).toBe(409);
});
