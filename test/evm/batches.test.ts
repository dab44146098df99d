// How calls are batched, paced and kept apart, against a scripted node.
import { describe, expect, test } from "vitest";
import { EvmNode } from "../../keeper/chains/evm/node/node.ts";
import { ethCall, getNonce } from "../../keeper/chains/evm/node/queries.ts";
import { TimedOut } from "../../keeper/chains/http.ts";
import { NodeFault } from "../../keeper/core/errors.ts";
import { passes } from "../chains/context.ts";

const ADDRESS = `0x${"11".repeat(20)}`;
const numbers = (count) => Array.from({ length: count }, (_, index) => index);
const nonces = (count) => numbers(count).map((height) => getNonce(ADDRESS, height));
const check = (index) => ethCall({ to: ADDRESS, data: `0x${index.toString(16).padStart(2, "0")}` }, 1);
const served = ({ id, method, params }) => ({
  id,
  result: method === "eth_chainId" ? "0x1" : (params[0].data ?? params[1]),
});
const whole = (status, code, message) => () =>
  Response.json({ id: null, error: { code, message } }, { status });

/** `fault(calls, clock)` gives a Response, a list of replies, or undefined to serve every call. */
function nodeWith(fault, { nodes = 1 } = {}) {
  const requests = [];
  const { clock, newPass } = passes(async (url, { body }) => {
    const calls = [JSON.parse(body)].flat();
    requests.push({ url, calls });
    const reply = (await fault(calls, clock)) ?? calls.map(served);
    return reply instanceof Response ? reply : Response.json(calls.length > 1 ? reply : reply[0]);
  });
  const rpc = numbers(nodes).map((index) => ({ url: `http://127.0.0.1/${index}` }));
  return { clock, requests, open: () => new EvmNode({ rpc, chainId: 1, batchSize: 100 }, newPass()) };
}

/** Asks in one pass after another, as the keeper would, and returns the answers and the passes that it took. */
async function askUntilAnswered({ open, clock }, queries) {
  for (let pass = 1; pass <= 5; pass++) {
    const answers = await open()
      .all(queries)
      .catch(() => undefined);
    if (answers) return { answers, pass };
    clock.jump(1_000);
  }
  throw new Error("five passes got no answers");
}

describe("a provider that counts calls", () => {
  function metered(callsPerSecond, refuse) {
    const counts = { served: 0, refused: 0 };
    let timesMs = [];
    const node = nodeWith((calls, clock) => {
      timesMs = timesMs.filter((atMs) => atMs > clock.nowMs() - 1_000);
      const room = Math.min(calls.length, callsPerSecond - timesMs.length);
      const admitted = refuse || room === calls.length ? room : 0;
      timesMs.push(...Array(admitted).fill(clock.nowMs()));
      counts.served += admitted;
      counts.refused += calls.length - admitted;
      if (admitted === 0 && !refuse) return new Response("slow down", { status: 429 });
      return calls.map((call, index) => (index < admitted ? served(call) : refuse(call)));
    });
    return { ...node, counts };
  }
  const error = { code: -32005, message: "Too Many Requests" };

  test.each([
    ["with its id", ({ id }) => ({ id, error })],
    ["bare", () => error],
    ["by its code alone", ({ id }) => ({ id, error: { code: 429, message: "" } })],
  ])("is asked again only for each call that it refused %s", async (_, refuse) => {
    const { open, counts, clock } = metered(25, refuse);
    const startMs = clock.nowMs();
    expect(await open().all(nonces(300))).toEqual(numbers(300));
    expect(counts.served).toBe(301);
    expect(clock.nowMs() - startMs).toBeLessThan(15_000);
    // The first two rounds find the rate. Unpaced, the rounds would be refused about 1,600 calls.
    expect(counts.refused).toBeLessThan(600);
  });

  test("has later work sized by its rate", async () => {
    const { open } = metered(6, () => error);
    await open().all(nonces(20));
    expect(open().callsLeft(0)).toBe(45 * 6);
  });

  test("is answered in the same pass when it refuses a whole request that is over its rate", async () => {
    expect(await metered(25).open().all(nonces(80))).toEqual(numbers(80));
  });
});

describe("a cap on batches", () => {
  test.each([
    ["as a rate limit", whole(400, -32005, "Too many requests")],
    ["as a rate limit in plain text", () => new Response("Too many requests", { status: 400 })],
    ["with 429", () => new Response("", { status: 429 })],
    ["with a firewall's page", () => new Response("<h1>Forbidden</h1>", { status: 403 })],
    ["with 500", () => new Response("oops", { status: 500 })],
    ["in unknown words", whole(200, -32099, "nope")],
    ["under the first call's id", () => Response.json({ id: 0, error: { code: 1, message: "nope" } })],
    ["for each call", (calls) => calls.map(({ id }) => ({ id, error: { code: 1, message: "nope" } }))],
    ["by closing the connection", () => Promise.reject(new TypeError("fetch failed"))],
  ])("is found when it is given %s", async (_, refuse) => {
    const node = nodeWith((calls) => (calls.length > 3 ? refuse(calls) : undefined));
    const { answers, pass } = await askUntilAnswered(node, nonces(12));
    expect(answers).toEqual(numbers(12));
    expect(pass).toBeLessThanOrEqual(3);
    expect(node.open().limits.batchSize()).toBe(3);
  });

  test.each([403, 429, 503])("is not inferred from one %i", async (status) => {
    let batches = 0;
    const node = nodeWith((calls) =>
      calls.length > 1 && ++batches === 1 ? new Response("", { status }) : undefined,
    );
    await askUntilAnswered(node, nonces(12));
    expect(node.open().limits.batchSize()).toBe(100);
  });

  test("is not inferred from an outage", async () => {
    const node = nodeWith(() => (node.requests.length > 1 ? new Response("", { status: 503 }) : undefined));
    await expect(askUntilAnswered(node, nonces(12))).rejects.toThrow("five passes");
    expect(node.open().limits.batchSize()).toBe(100);
  });
});

test("a feature is off for longer each time that it is refused, and briefly again once it has worked", () => {
  const { open, clock } = nodeWith(() => undefined);
  function secondsOff() {
    const { limits } = open();
    limits.lacks("eth_simulateV1");
    let seconds = 0;
    for (; !limits.has("eth_simulateV1"); seconds++) clock.jump(1_000);
    return seconds;
  }
  expect(numbers(6).map(secondsOff)).toEqual([15, 60, 240, 960, 3_600, 3_600]);
  open().limits.works("eth_simulateV1");
  expect(secondsOff()).toBe(15);
});

test.each([
  { code: -32000, message: "header not found" },
  { code: -32602, message: "Block requested not found. Request might be querying historical state" },
])("a call that meets a lagging backend is asked again: %j", async (error) => {
  let lags = 1;
  const { open } = nodeWith(([{ id, method }]) =>
    method === "eth_call" && lags-- > 0 ? [{ id, error }] : undefined,
  );
  expect(await open().all([check(7)])).toEqual([{ returned: "0x07" }]);
});

describe("one check that gets no answer", () => {
  const isBad = ({ params }) => params[0]?.data === "0x07";
  const butBad = (replace) => (calls) =>
    calls.flatMap((call) => (isBad(call) ? replace(call) : served(call)));
  const withBad = (fail) => (calls, clock) => (calls.some(isBad) ? fail(clock) : undefined);
  const hang = (clock) => clock.sleep(8_000).then(() => Promise.reject(new TimedOut(8_000)));

  test.each([
    ["fails", butBad(({ id }) => ({ id, error: { code: -32603, message: "internal error" } }))],
    ["is left out", (calls) => Response.json(butBad(() => [])(calls))],
    ["crashes its request", withBad(() => new Response("oops", { status: 500 }))],
    ["hangs its request", withBad(hang)],
  ])("takes no other with it and rests no node, when it %s", async (_, fault) => {
    const { open, requests } = nodeWith(fault, { nodes: 2 });
    const answers = await open().each(numbers(12).map(check));
    expect(answers.map((answer) => answer instanceof NodeFault)).toEqual(
      numbers(12).map((index) => index === 7),
    );
    const node = open();
    await node.all(nonces(1));
    expect([requests.at(-1).url, node.limits.batchSize()]).toEqual(["http://127.0.0.1/0", 100]);
  });

  test("is asked alone from then on, if it hung its request", async () => {
    const { open, requests } = nodeWith(withBad(hang));
    await open().each(numbers(12).map(check));
    requests.length = 0;
    await open().each(numbers(12).map(check));
    expect(requests.map(({ calls }) => calls.length)).toEqual([11, 1]);
  });

  test("is not an outage, even when it is the only call", async () => {
    const { open } = nodeWith(
      butBad(({ id }) => ({ id, error: { code: -32000, message: "execution aborted" } })),
    );
    const node = open();
    for (const _ of numbers(5)) expect(await node.each([check(7)])).toEqual([expect.any(NodeFault)]);
    expect(await node.all(nonces(1))).toEqual([0]);
  });
});

test("a TypeError in a query's reader surfaces with its stack, and a malformed reply does not", async () => {
  const { open } = nodeWith(() => undefined);
  const [query] = nonces(1);
  await expect(open().each([{ ...query, read: (result) => result.no.such }])).rejects.toThrow(TypeError);
  await expect(open().each([{ ...query, params: [ADDRESS, "words"] }])).rejects.toThrow(NodeFault);
});
