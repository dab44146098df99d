import { expect, test } from "vitest";
import { evmToml, openProject, rpcNode, serveHosts, TARGET } from "./project.ts";

const SDK = 'import { Web3Function, Web3FunctionContext } from "@gelatonetwork/web3-functions-sdk";';
const OTHER_CHAIN = '[networks.op]\nchain = "evm"\nchain_id = 10\nrpc = "http://op.test"\nwatch_only = true';
const schema = (userArgs = {}) => JSON.stringify({ web3FunctionVersion: "2.0.0", timeout: 30, userArgs });

function serveNodes(hosts = {}) {
  const gasPrice = { eth_gasPrice: () => ({ result: "0x7" }) };
  return serveHosts({
    "first.test": rpcNode(31337, { ...gasPrice, eth_blockNumber: () => ({ result: "0x1" }) }),
    "op.test": rpcNode(10, { eth_blockNumber: () => ({ result: "0x2" }) }),
    ...hosts,
  });
}

async function openFunction(source, { keys = "", userArgs = {}, files = {} } = {}) {
  const ask = await openProject({
    "keeper.toml": `${evmToml({ fn: `web3_function = "fn/index.ts"\n${keys}` })}\n${OTHER_CHAIN}`,
    "fn/index.ts": `${SDK}\n${source}`,
    "fn/schema.json": schema(userArgs),
    ...files,
  });
  return (request) => ask("fn", request);
}

test("a function gets Gelato's context, and returns calls", async () => {
  serveNodes();
  const ask = await openFunction(
    `const seen = [];
    Web3Function.onRun(async (context: Web3FunctionContext) => {
      const { gelatoArgs, multiChainProvider: providers, userArgs, secrets, storage, log } = context;
      seen.push(require("./abi.json").name);
      await storage.set("a", "b");
      const byUrl = await fetch(providers.default().connection.url, { method: "POST", body: '{"id":1,"method":"eth_blockNumber"}' });
      console.log(seen, gelatoArgs.chainId, gelatoArgs.gasPrice.mul(2).toString(), userArgs, log.address);
      console.log(await providers.chainId(10).getBlockNumber(), (await byUrl.json()).result, await providers.nbRpcCallsRemaining());
      console.log((await secrets.get("KEY")).length, await secrets.get("OTHER"), await storage.getKeys(), await storage.getSize());
      return { canExec: true, callData: [{ to: log.address, data: "0x1234", value: "5" }] };
    });`,
    {
      keys: 'params = { depth = 3, pairs = ["a"] }\nsecrets = ["KEY"]',
      userArgs: { depth: "number", pairs: "string[]" },
      files: {
        "fn/abi.json": '{ "name": "oracle" }',
        ".dev.vars": "KEY=0123456789\nOTHER=x",
        "tsconfig.json": '{ "compilerOptions": { "verbatimModuleSyntax": true } }',
      },
    },
  );
  const trigger = { kind: "event", log: { address: TARGET } };
  expect(await ask({ trigger })).toMatchObject({
    calls: [{ to: TARGET, data: "0x1234", value: 5n }],
    output: [
      `[ 'oracle' ] 31337 14 { depth: 3, pairs: [ 'a' ] } ${TARGET}`,
      "2 0x1 40",
      "10 undefined [ 'a' ] 9",
    ],
  });
  expect((await ask({ trigger })).output[0]).toMatch(/^\[ 'oracle' \]/);
});

test("its callbacks hear how the calls ended", async () => {
  serveNodes();
  const ask = await openFunction(`Web3Function.onRun(async () => ({ canExec: true, callData: "0xabcd" }));
    Web3Function.onSuccess(async ({ transactionHash }) => console.log(transactionHash));
    Web3Function.onFail(async ({ reason, transactionHash, callData }) => console.log(reason, transactionHash, JSON.stringify(callData)));`);
  const { calls, handlers } = await ask();
  expect(calls, "version 1 calls the one allowed address").toEqual([
    { to: TARGET, data: "0xabcd", value: 0n },
  ]);
  expect(handlers).toEqual({ onSuccess: true, onFailure: true });
  expect((await ask({ kind: "success", txIds: ["0x01", "0x02"] })).output).toEqual(["0x02"]);
  const failWith = async (failure) => (await ask({ kind: "failure", failure, calls })).output[0];
  expect(await failWith({ kind: "reverted", txId: "0x03" })).toBe("ExecutionReverted 0x03 undefined");
  expect(await failWith({ kind: "not_sent", cause: "keeper" })).toBe("InsufficientFunds undefined undefined");
  expect(await failWith({ kind: "simulation_reverted" })).toBe(
    `SimulationFailed undefined [{"to":"${TARGET}","data":"0xabcd"}]`,
  );
});

test("it has XMLHttpRequest, and keeps its writes when it does not execute", async () => {
  serveNodes({
    "api.test": async (request) => new Response(request.headers.get("x-a") + (await request.text())),
  });
  const ask = await openFunction(`Web3Function.onRun(async ({ storage }) => {
    const request = new XMLHttpRequest();
    request.open("POST", "http://api.test/");
    request.setRequestHeader("x-a", "1");
    request.send("2");
    await new Promise((resolve) => (request.onloadend = resolve));
    await storage.set("seen", "yes");
    return { canExec: false, message: request.status + " " + request.responseText };
  });`);
  const { note, storage } = await ask();
  expect([note, [...storage.keys()]]).toEqual(["200 12", ["seen"]]);
});

test("several functions share a project, and each fails with its own line", async () => {
  serveNodes();
  const ask = await openProject({
    "keeper.toml": evmToml({ a: 'web3_function = "a/index.ts"', b: 'web3_function = "b/index.ts"' }),
    "a/index.ts": `${SDK}\nWeb3Function.onRun(({ multiChainProvider }) =>\n multiChainProvider.chainId(5));`,
    "b/index.ts": `${SDK}\nWeb3Function.onRun(({ storage }) => storage.set("n", 1));`,
    "a/schema.json": schema(),
    "b/schema.json": schema(),
  });
  const [a, b] = await Promise.all([ask("a"), ask("b")]);
  expect(a.message).toMatch(/^a\/index.ts:3: no network has chain_id = 5/);
  expect(b.message).toBe('b/index.ts:2: a Web3 Function stores only strings, and "n" is not one');
});

test("params are checked against schema.json", async () => {
  const userArgs = { oracle: "string", depth: "number[]" };
  const { message } = await openFunction("", {
    keys: 'params = { depth = ["3"], extra = 1 }',
    userArgs,
  }).catch((error) => error);
  expect(message.split("\n")).toEqual([
    "networks.local.jobs.fn.params.oracle: missing. schema.json declares it as a string",
    "networks.local.jobs.fn.params.depth: write a number[], as schema.json declares",
    "networks.local.jobs.fn.params.extra: unknown argument. schema.json declares oracle, depth",
  ]);
  await expect(openFunction("", { files: { "fn/schema.json": "{" } })).rejects.toThrow(
    "fn/schema.json is not JSON",
  );
});
