// Which node is asked, and when. This is shared by every chain.
import { expect, test } from "vitest";
import { Endpoints } from "../../keeper/chains/endpoints.ts";
import { unexpectedStatus } from "../../keeper/chains/http.ts";
import { BudgetSpent, NodeFault } from "../../keeper/core/errors.ts";
import { EVM, load, refusal } from "../config/samples.ts";
import { passes } from "./context.ts";

const ok = () => new Response("ok");
const refuse = (status, headers = {}) => new Response("no", { status, headers });
const RULES = { identity: "test", identify: async () => {}, headers: () => ({}) };

async function get(exchange) {
  const reply = await exchange({});
  if (reply.status !== 200) throw unexpectedStatus(reply);
  return "answered";
}

/** Each node is a function of how many requests it has had, and of the clock. `asked` lists every request. */
function network(...nodes) {
  const asked = [];
  const { clock, newPass } = passes((url) => {
    const node = Number(new URL(url).pathname.slice(1));
    asked.push({ node, atMs: clock.nowMs() });
    return nodes[node](asked.filter((each) => each.node === node).length, clock);
  });
  const endpoints = nodes.map((_, node) => ({ url: `http://127.0.0.1/${node}` }));
  const open = (context = newPass()) => new Endpoints(endpoints, context, RULES);
  return {
    clock,
    asked,
    newPass,
    open,
    ask: () => open().ask(get),
    order: () => asked.map(({ node }) => node),
  };
}

test.each([403, 429])("a lone node that sheds 9%% of its requests with %i is asked again", async (status) => {
  const { ask } = network((count) => ((count * 9) % 100 < 9 ? refuse(status) : ok()));
  for (let pass = 0; pass < 100; pass++) expect(await ask()).toBe("answered");
});

test("a throttled request goes to the next node without a wait", async () => {
  const { ask, asked } = network(() => refuse(429), ok);
  await ask();
  expect(asked).toMatchObject([{ node: 0 }, { node: 1, atMs: asked[0].atMs }]);
});

test("a node whose quota is spent is given up, and then costs one request a pass", async () => {
  const { ask, asked } = network(() => refuse(403));
  await expect(ask()).rejects.toThrow("HTTP 403");
  expect(asked).toHaveLength(4);
  await expect(ask()).rejects.toThrow("HTTP 403");
  expect(asked).toHaveLength(5);
});

test("parallel requests that are throttled together all get their answers", async () => {
  const { open, asked } = network((_, clock) => (clock.nowMs() - asked[0].atMs < 2_000 ? refuse(429) : ok()));
  const endpoints = open();
  expect(await Promise.all(Array.from({ length: 6 }, () => endpoints.ask(get)))).toHaveLength(6);
});

test.each([
  { "retry-after": "5" },
  { "retry-after": "Mon, 01 Jan 2001 00:00:05 GMT", date: "Mon, 01 Jan 2001 00:00:00 GMT" },
])("%j is waited out within the pass", async (headers) => {
  const { ask, asked } = network((count) => (count === 1 ? refuse(503, headers) : ok()));
  await ask();
  expect(asked[1].atMs - asked[0].atMs).toBe(5_000);
});

test.each([
  [30, 30_000],
  [86_400, 45_000],
])("a Retry-After of %i s is left to a later pass, and holds for %i ms", async (seconds, holdsMs) => {
  const { ask, asked, clock } = network((count) =>
    count === 1 ? refuse(429, { "retry-after": seconds }) : ok(),
  );
  await expect(ask()).rejects.toThrow("HTTP 429");
  clock.jump(15_000);
  await expect(ask()).rejects.toThrow("Retry-After");
  clock.jump(holdsMs - 20_000);
  await ask();
  expect(asked.map(({ atMs }) => atMs - asked[0].atMs)).toEqual([0, holdsMs]);
});

test("no wait runs past the pass's deadline", async () => {
  const { open, newPass, clock } = network(() => refuse(429, { "retry-after": "5" }));
  const context = newPass();
  clock.jump(58_000);
  await expect(open(context).ask(get)).rejects.toThrow(BudgetSpent);
});

const answersIn = (ms) => (_, clock) => clock.sleep(ms).then(ok);

test("a slow first node gives way to a faster one, and is tried again after ten minutes", async () => {
  const { ask, order, clock } = network(answersIn(6_000), answersIn(300));
  for (const waitMs of [0, 0, 60_000, 600_000, 0]) {
    clock.jump(waitMs);
    await ask();
  }
  expect(order()).toEqual([0, 1, 1, 0, 1]);
});

test.each([
  ["the first, if both are quick", 600, 50, [0, 0, 0, 0]],
  ["the faster, if both are slow", 2_000, 5_000, [0, 1, 0, 0]],
])("of two nodes it keeps %s", async (_, firstMs, secondMs, expected) => {
  const { ask, order } = network(answersIn(firstMs), answersIn(secondMs));
  for (const _pass of expected) await ask();
  expect(order()).toEqual(expected);
});

test("a TypeError of ours surfaces, and one from fetch is the node's fault", async () => {
  const { open, order } = network(ok, ok);
  const bug = new TypeError("ours");
  await expect(open().ask((exchange) => get(exchange).then(() => Promise.reject(bug)))).rejects.toBe(bug);
  expect(order()).toEqual([0]);
  await expect(network(() => Promise.reject(new TypeError("fetch failed"))).ask()).rejects.toThrow(NodeFault);
});

const withHeaders = (headers) =>
  EVM.replace(/rpc = .*/, `rpc = [{ url = "http://127.0.0.1", headers = ${headers} }]`);

test("a node's headers go with each request, and are secrets", async () => {
  const config = load(withHeaders('{ X-Api-Key = "s3cr3t-value" }'));
  const { newPass } = passes((_, { headers }) => new Response(headers["x-api-key"]));
  const reply = await new Endpoints(config.networks[0].rpc, newPass(), RULES).ask((exchange) => exchange({}));
  expect(reply.body.toString()).toBe("s3cr3t-value");
  expect(config.secrets).toContain("s3cr3t-value");
});

test.each([
  ['{ "x key" = "a" }', "a header's name"],
  ['{ x-key = "a\\nb" }', "one line of ASCII"],
  ['{ x-key = "" }', "one line of ASCII"],
  ['{ Content-Type = "a" }', "sets this header itself"],
  ['"x-key: a"', "headers"],
])("headers = %s is refused", (headers, message) => {
  expect(refusal(withHeaders(headers))).toContain(message);
});
