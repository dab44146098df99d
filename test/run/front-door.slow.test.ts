import { get } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { openFrontDoor } from "../../cli/local/front-door.ts";
import { ConnectionLost, serveOnLoopback } from "../../devnet/serve.ts";

async function openDoorTo(handler) {
  const worker = await serveOnLoopback(handler);
  const door = await openFrontDoor("127.0.0.1", 0, async () => worker.url);
  onTestFinished(worker.stop);
  onTestFinished(door.close);
  return door.url;
}

test("a request passes without miniflare's headers, and only a POST keeps its body", async () => {
  const url = await openDoorTo(async (request) => {
    const seen = [
      request.url.replace(/.*:\d+/, ""),
      request.headers.get("x-a"),
      request.headers.has("mf-op"),
    ];
    return Response.json([...seen, await request.text()], { status: 202 });
  });
  const ask = (method) =>
    fetch(`${url}//a?b=1`, { method, body: "text", headers: { "x-a": "1", "mf-op": "1" } });
  expect((await ask("POST")).status).toBe(202);
  expect(await (await ask("POST")).json()).toEqual(["//a?b=1", "1", false, "text"]);
  expect(await (await ask("PUT")).json()).toEqual(["//a?b=1", "1", false, ""]);
});

test("a connection that breaks is a 502", async () => {
  const url = await openDoorTo(() => Promise.reject(new ConnectionLost()));
  expect((await fetch(url)).status).toBe(502);
});

test("reads past the queue's bound are refused, while a command still passes", async () => {
  const held = Promise.withResolvers();
  const url = await openDoorTo(
    async ({ method }) => new Response(method === "GET" ? await held.promise : "done"),
  );
  const statuses = Array.from(
    { length: 503 },
    () => new Promise((resolve) => get(url, { agent: false }, (reply) => resolve(reply.resume().statusCode))),
  );
  expect(await Promise.race(statuses)).toBe(503);
  expect(await (await fetch(url, { method: "POST" })).text()).toBe("done");
  held.resolve("read");
  expect((await Promise.all(statuses)).filter((status) => status === 200)).toHaveLength(502);
});
