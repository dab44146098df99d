import { createExecutionContext, createScheduledController, reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { vi } from "vitest";
import { createStandIn } from "../../devnet/algod/stand-in.ts";
import { ALGO, AlgorandDevnet, abiCall, generateAccount } from "../../devnet/algorand.ts";
import { FaultProxy } from "../../devnet/fault-proxy.ts";
import { createKeeper } from "../../worker/src/create-keeper.ts";

export const TOKEN = "pass word/with!odd*characters";
export const NODE_SECRET = "n0de-t0ken-in-the-path";
const FAR_ROUNDS = 1_000_000n;

/** A fresh Worker and object inside workerd, with the stand-in for algod in place of the internet. */
export async function setScene({ top = "", network = "", variables = {}, devMode = true } = {}) {
  await reset();
  const standIn = createStandIn({
    devMode,
    clock: { nowMs: Date.now, sleep: (ms) => scheduler.wait(ms) },
  });
  const node = new FaultProxy(standIn.fetch);
  vi.stubGlobal("fetch", (url, init) => node.fetch(String(url).replace(`/${NODE_SECRET}`, ""), init));
  const events = [];
  vi.spyOn(console, "log").mockImplementation((line) => events.push(JSON.parse(line)));

  const funder = generateAccount();
  standIn.fund(funder.address, 10n ** 10n * ALGO);
  const chain = new AlgorandDevnet({ url: "http://node.test", token: "", funder, standIn });
  const [registry, target, refuser] = [
    await chain.deployRegistry(),
    await chain.deployDemoTarget(),
    await chain.deployDemoTarget(),
  ];
  await chain.call(refuser, "set_refusing(bool)void", true);
  const account = await chain.newAccount();
  node.takeRequests();

  const toml = `${top}
    [networks.local]
    chain = "algorand"
    genesis = "localnet"
    rpc = ["http://node.test/${NODE_SECRET}"]
    key = "\${KEY}"
    registry = ${registry}
    align_seconds = 86400
    ${typeof network === "function" ? network({ target, refuser }) : network}`;
  Object.assign(env, { EDGEKEEPER_TOML: toml, KEY: account.mnemonic, ADMIN_TOKEN: TOKEN, ...variables });
  // Its own Worker, so that no test meets another's cache.
  const worker = createKeeper("");

  async function ask(path, init = {}) {
    const request = new Request(`http://keeper.test${path}`, init);
    const response = await worker.fetch(request, env, createExecutionContext());
    const text = await response.text();
    const body = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
    return { status: response.status, headers: response.headers, body };
  }

  const headers = { authorization: `Bearer ${TOKEN}` };
  return {
    chain,
    node,
    events,
    account,
    refuser,
    ask,
    get: (path) => ask(path, { headers }),
    post: (path) => ask(path, { method: "POST", headers }),
    cron: () => worker.scheduled(createScheduledController(), env),
    object: () => env.KEEPER.getByName("algorand:localnet"),
    /** Upkeeps that run once in a very long while, due in `dueIn` rounds. */
    seed: (count, { dueIn = FAR_ROUNDS, ...terms } = {}) =>
      standIn.seedUpkeeps(registry, count, () => ({
        target,
        callArgs: abiCall("tick()uint64"),
        intervalRounds: FAR_ROUNDS,
        nextRound: BigInt(standIn.round) + dueIn,
        ...terms,
      })),
    until: (name) => vi.waitUntil(() => events.find(({ event }) => event === name), { timeout: 30_000 }),
  };
}
