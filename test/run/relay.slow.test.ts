import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { MAX_REPLY_BYTES } from "../../keeper/chains/http.ts";
import { startKeeper } from "../support/keeper.ts";

const MISBEHAVIOURS = {
  "/cut": (response) =>
    response.writeHead(200, { "content-length": 99 }).write("{", () => response.destroy()),
  "/reset": (response) => response.destroy(),
  "/zipped": (response) =>
    response.writeHead(403, { "content-encoding": "gzip" }).end(gzipSync("quota spent")),
  "/moved": (response) => response.writeHead(307, { location: "/zipped" }).end(),
  "/empty": (response) => response.writeHead(204).end(),
  "/huge": (response) => response.end(Buffer.alloc(MAX_REPLY_BYTES + 1)),
};

test("a node's misbehaviour reaches the keeper as it is, and the runtime lives on", async () => {
  const node = createServer((request, response) => MISBEHAVIOURS[request.url](response)).listen(
    0,
    "127.0.0.1",
  );
  await once(node, "listening");
  const rpc = Object.keys(MISBEHAVIOURS).map((path) => `http://127.0.0.1:${node.address().port}${path}`);
  const toml = `[networks.evm]\nchain = "evm"\nchain_id = 1\nwatch_only = true\nrpc = ${JSON.stringify(rpc)}`;
  const keeper = await startKeeper({ toml });
  onTestFinished(() => keeper.stop().then(() => node.close()));

  const reasonOf = async (number) => (await keeper.waitFor("node_fault", { node: `node ${number}` })).reason;
  expect(await Promise.all([1, 2, 3, 4, 5, 6].map(reasonOf))).toEqual([
    expect.stringContaining("other side closed"),
    expect.stringContaining("other side closed"),
    expect.stringContaining("HTTP 403 quota spent"),
    expect.stringContaining("HTTP 307"),
    expect.stringContaining("HTTP 204"),
    expect.stringContaining("a reply of over"),
  ]);
  expect((await keeper.get("/check")).status).toBe(502);

  for (const bytes of [20_000, 3_000_000, 20_000]) {
    const reply = await fetch(`${keeper.url}/hooks/evm/job`, { method: "POST", body: Buffer.alloc(bytes) });
    expect([bytes, reply.status]).toEqual([bytes, 413]);
  }
});
