import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { openCode } from "../../cli/project/open-code.ts";
import { readConfig } from "../../cli/support/config.ts";

export const TARGET = "0x1111111111111111111111111111111111111111";
export const KEEPER = "0x2222222222222222222222222222222222222222";
export const ALLOW = `allow = [{ to = "${TARGET}", call = "update(uint256)" }]`;

/** A folder with these files, which lasts for the test. */
export function writeFolder(files) {
  const folder = mkdtempSync(join(tmpdir(), "edgekeeper-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, text] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

/** A watching EVM network named `local`. Each job is given by the keys that it has beside its schedule and `allow`. */
export function evmToml(jobs, rpc = ["http://first.test"]) {
  const tables = Object.entries(jobs).map(
    ([name, keys]) => `[networks.local.jobs.${name}]\nevery = "1m"\n${ALLOW}\n${keys}`,
  );
  return `[networks.local]
    chain = "evm"
    chain_id = 31337
    rpc = ${JSON.stringify(rpc)}
    watch_only = true
    address = "${KEEPER}"
    ${tables.join("\n")}`;
}

/** Loads a project as a command does, and returns a function that asks one of its jobs. */
export async function openProject(files) {
  const folder = writeFolder({ ".dev.vars": "", ...files });
  const loaded = readConfig({ config: join(folder, "keeper.toml"), envFile: join(folder, ".dev.vars") });
  const runCode = (await openCode(loaded)).forNetwork("local");
  return (job, { trigger = { kind: "schedule" }, ...request } = {}) =>
    runCode({
      kind: "decide",
      job,
      run: { key: "60000", dueMs: 60_000, trigger },
      storage: new Map(),
      ...request,
    });
}

/** Answers every request from `hosts`, by host name, and returns the list of the requests that are made. */
export function serveHosts(hosts) {
  const requests = [];
  vi.stubGlobal("fetch", async (input, init) => {
    const request = new Request(input, init);
    requests.push(request);
    // The reply is kept, as a socket would keep it. Node would otherwise collect a waiting caller, with its signal.
    request.reply = hosts[new URL(request.url).hostname](request);
    return request.reply;
  });
  onTestFinished(() => void vi.unstubAllGlobals());
  return requests;
}

/** A JSON-RPC node for `serveHosts`. Each of `methods` returns a reply's `result` or `error` field. */
export function rpcNode(chainId, methods = {}) {
  const known = { eth_chainId: () => ({ result: `0x${chainId.toString(16)}` }), ...methods };
  const reply = ({ id, method, params }) => ({ jsonrpc: "2.0", id, ...known[method](params) });
  return async (request) => {
    const body = await request.json();
    return Response.json(Array.isArray(body) ? body.map(reply) : reply(body));
  };
}
