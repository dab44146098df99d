import { encodeErrorResult, encodeFunctionData, numberToHex, parseAbi } from "viem";
import { expect, onTestFinished, test } from "vitest";
import { startAlgorandStandIn } from "../../devnet/algorand.ts";
import { evmToml, KEEPER, openProject, rpcNode, serveHosts, TARGET } from "./project.ts";

const SECRET = "sk-live-0123456789";
const word = (value) => numberToHex(value, { size: 32 });

async function openJob(source, keys = "", rpc = undefined) {
  const ask = await openProject({
    "keeper.toml": evmToml({ price: `run = "jobs/price.ts"\n${keys}` }, rpc),
    "jobs/price.ts": source,
    "jobs/lib.ts": 'export function check(): never {\n  throw new RangeError("too high");\n}',
    ".dev.vars": `API_KEY=${SECRET}\nOTHER=not-for-this-job`,
  });
  return (request) => ask("price", request);
}

test("a job gets its context, and its calls are encoded", async () => {
  const ask = await openJob(
    `import { defineJob } from "edgekeeper/jobs";
    import { parseAbi } from "viem";
    const abi = parseAbi(["function update(uint256)"]);
    export default defineJob(({ address, trigger, params, secrets }) => {
      console.log(address, trigger.key, trigger.dueMs, params, Object.keys(secrets), Object.keys(process.env));
      return { calls: [{ to: "${TARGET}", abi, functionName: "update", args: [trigger.body.amount] }, { to: address, value: 5n }] };
    });`,
    'params = { pair = "ETH/USD", depth = [3] }\nsecrets = ["API_KEY"]',
  );
  const abi = parseAbi(["function update(uint256)"]);
  expect(await ask({ trigger: { kind: "webhook", body: '{"amount":9007199254740993}' } })).toEqual({
    kind: "calls",
    calls: [
      {
        to: TARGET,
        data: encodeFunctionData({ abi, args: [9007199254740993n] }),
        value: 0n,
        signature: "update(uint256)",
      },
      { to: KEEPER, data: "0x", value: 5n },
    ],
    handlers: { onSuccess: false, onFailure: false },
    output: [`${KEEPER} 60000 60000 { pair: 'ETH/USD', depth: [ 3 ] } [ 'API_KEY' ] []`],
    storage: new Map(),
  });
});

test("storage passes from run to run and to the handlers, and a module's variables do not", async () => {
  const ask = await openJob(`let runs = 0;
    export default async ({ storage }) => {
      await storage.set("total", ((await storage.get("total")) ?? 0n) + 1n);
      console.log(++runs, await storage.get("total"));
      return { calls: [{ to: "${TARGET}" }] };
    };
    export const onFailure = async ({ storage, reason, txId }) => {
      console.log(reason, txId);
      await storage.delete("total");
    };`);
  const first = await ask();
  const second = await ask({ storage: first.storage });
  expect(second).toMatchObject({ output: ["1 2n"], handlers: { onSuccess: false, onFailure: true } });
  const failure = { kind: "reverted", cause: "target", reason: "paused", txId: "0xab" };
  expect(await ask({ kind: "failure", failure, calls: second.calls, storage: second.storage })).toEqual({
    kind: "done",
    output: ["paused 0xab"],
    storage: new Map(),
  });
  expect(second.storage.size).toBe(1);
});

test("each way to fail has its own message, file and line", async () => {
  const cases = [
    ["check()", "jobs/lib.ts:2: RangeError: too high"],
    ['parseAbi(["nonsense"])', /^jobs\/price.ts:5: /],
    ['{ throw "text" }', "jobs/price.ts: it threw 'text'"],
    ["new Promise(() => {})", /^jobs\/price.ts: it timed out after 1s/],
    ['fetch("http://slow.test/")', /^jobs\/price.ts:8: it timed out after 1s, and was waiting for slow.test/],
    ["new Promise(() => setTimeout(check))", "jobs/lib.ts:2: RangeError: too high"],
    ['{ for (;;) console.log("x") }', "jobs/price.ts:10: it logged 1000000 lines, which is the limit"],
    ['storage.set("big", "x".repeat(200_000))', /^jobs\/price.ts:11: storage would hold 200007 bytes/],
    ['{ for (let i = 0; ; i++) await storage.set("" + i, 1) }', /:12: storage has its limit of 1000 keys/],
    [
      'storage.set("k", { a: new URL("http://a") .searchParams, b: check })',
      /storage takes plain data, and "k"\.b/,
    ],
    ['{ for (;;) await fetch("http://fast.test/").catch(() => {}) }', /it made over 45 requests/],
    ["undefined", /it must return either/],
    ["({ calls: Array(65).fill({ to }) })", /it returned 65 calls, and the limit is 64/],
    ['({ calls: [{ to }, { to: "0x12" }] })', /calls\[1\]: to is 0x12, which is not an address/],
    ['({ calls: [{ to, callData: "0x12" }] })', /calls\[0\]: callData is not one of a call's keys/],
    ['({ calls: [{ to, data: "0x1" }] })', /data must be 0x and whole bytes/],
    ["({ calls: [{ to, value: -1n }] })", /value must be a whole number of wei/],
    ['({ calls: [{ to, data: "0x" + "00".repeat(200_000) }] })', /its calls take \d+ bytes/],
  ];
  const requests = serveHosts({
    "slow.test": () => new Promise(() => {}),
    "fast.test": () => new Response(),
  });
  const ask = await openJob(
    `import { parseAbi } from "viem";
    import { check } from "./lib.ts";
    const to = "${TARGET}", cases = [
    ${cases.map(([body]) => `async (storage) => ${body},`).join("\n")}
    ];
    export default ({ trigger, storage }) => cases[trigger.height](storage);`,
    'timeout = "1s"',
  );
  const waits = (body) => /Promise\(\(\) => \{|slow/.test(body);
  const run = async ([body, message], height) => {
    const answer = await ask({ trigger: { kind: "block", height } });
    expect(answer.message, body).toMatch(message);
    expect(answer.storage).toBeUndefined();
  };
  for (const [height, each] of cases.entries()) if (!waits(each[0])) await run(each, height);
  await Promise.all(cases.map((each, height) => waits(each[0]) && run(each, height)));
  expect(requests.filter(({ url }) => url.includes("fast"))).toHaveLength(45);
  expect(requests.find(({ url }) => url.includes("slow")).signal.aborted).toBe(true);
});

test("what the code logs, throws and skips with is redacted and bounded", async () => {
  const ask = await openJob(
    `export default ({ secrets, trigger }) => {
      console.error(secrets, btoa(secrets.API_KEY), "\\u001b[2J");
      console.log("x".repeat(290) + secrets.API_KEY + "y".repeat(999));
      for (let line = 0; line < 1000; line++) console.log(line);
      if (trigger.kind === "manual") throw new Error("refused " + secrets.API_KEY);
      return { skip: "with " + secrets.API_KEY };
    };`,
    'secrets = ["API_KEY"]',
  );
  const { note, output } = await ask();
  expect(note).toBe("with [redacted]");
  expect(output.slice(0, 2)).toEqual([
    "{ API_KEY: '[redacted]' } [redacted] [2J",
    `${"x".repeat(290)}[redacted…`,
  ]);
  expect(output.slice(49)).toEqual(["47", "… and 952 more lines"]);
  expect((await ask({ trigger: { kind: "manual" } })).message).toBe("jobs/price.ts:5: refused [redacted]");
});

test("runs that overlap keep their own output and globals, and leave the keeper's alone", async () => {
  serveHosts({ "api.test": () => new Response("real") });
  const ask =
    await openJob(`Object.defineProperty(BigInt.prototype, "toJSON", { value: () => "loaded", writable: true });
    export default async ({ trigger: { height } }) => {
      const loaded = JSON.stringify(1n);
      BigInt.prototype.toJSON = () => height;
      globalThis.fetch = async () => new Response("own");
      await new Promise((resolve) => setTimeout(resolve, 20));
      console.log(JSON.stringify(1n), await (await fetch("http://api.test")).text());
      return { skip: loaded };
    };`);
  const first = ask({ trigger: { kind: "block", height: 1 } });
  await new Promise((resolve) => setTimeout(resolve, 5));
  expect(() => JSON.stringify(1n)).toThrow(TypeError);
  expect(await (await fetch("http://api.test")).text()).toBe("real");
  expect(await Promise.all([first, ask({ trigger: { kind: "block", height: 2 } })])).toMatchObject([
    { note: '"loaded"', output: ["1 own"] },
    { note: '"loaded"', output: ["2 own"] },
  ]);
});

test("a run's timers end with it", async () => {
  const ask = await openJob(`export default ({ signal }) => {
    setInterval(() => globalThis.ticksAfterRun++, 1);
    signal.onabort = () => (globalThis.ticksAfterRun = 0);
    return { skip: "done" };
  };`);
  await ask();
  await new Promise((resolve) => setTimeout(resolve, 20));
  expect(globalThis.ticksAfterRun).toBe(0);
});

test("the client passes over a failed node and one on another chain, batches reads, and throws viem's own errors", async () => {
  const abi = parseAbi(["error Paused()"]);
  const requests = serveHosts({
    "down.test": () => new Response("busy", { status: 503 }),
    "other.test": rpcNode(1, { eth_call: () => ({ result: word(666) }) }),
    "good.test": rpcNode(31337, {
      eth_call: ([{ data }]) =>
        data.endsWith(word(0).slice(2))
          ? { error: { code: 3, message: "execution reverted", data: encodeErrorResult({ abi }) } }
          : { result: word(2) },
    }),
  });
  const ask = await openJob(
    `import { ContractFunctionRevertedError, parseAbi } from "viem";
    const abi = parseAbi(["function owed(uint256) view returns (uint256)", "error Paused()"]);
    export default async ({ client }) => {
      const owed = (id) => client.readContract({ address: "${TARGET}", abi, functionName: "owed", args: [id] });
      const amounts = await Promise.all(Array.from({ length: 80 }, (_, index) => owed(index + 1)));
      const { cause } = await owed(0).catch((error) => error);
      return { skip: [amounts.reduce((a, b) => a + b), cause instanceof ContractFunctionRevertedError, cause.data.errorName].join() };
    };`,
    "",
    ["http://down.test", "http://other.test", "http://good.test"],
  );
  expect(await ask()).toMatchObject({ note: "160,true,Paused" });
  requests.length = 0;
  await ask();
  expect(requests.map(({ url }) => url)).toEqual(["http://good.test/", "http://good.test/"]);
});

test("code that retries for ever while no node answers still times out", async () => {
  serveHosts({ "down.test": () => Promise.reject(new TypeError("refused")) });
  const ask = await openJob(
    `export default async ({ client, trigger }) => {
      if (trigger.kind === "manual") await fetch("http://down.test");
      for (;;) await fetch(client.transport.url, { method: "POST", body: '{"method":"eth_gasPrice"}' });
    };`,
    'timeout = "1s"',
    ["http://down.test"],
  );
  expect((await ask()).message).toContain("timed out");
  expect((await ask({ trigger: { kind: "manual" } })).message).toBe("jobs/price.ts:2: TypeError: refused");
});

test("on Algorand the client reads from algod, and calls are plain data", async () => {
  const chain = await startAlgorandStandIn({ devMode: true, token: "a-node-token-for-tests" });
  onTestFinished(() => chain.stop());
  const { address } = await chain.newAccount();
  const ask = await openProject({
    "keeper.toml": `[networks.local]
      chain = "algorand"
      genesis = "localnet"
      rpc = [{ url = "${chain.url}", token = "a-node-token-for-tests" }]
      watch_only = true
      address = "${address}"
      jobs.renew = { every = "1m", run = "renew.ts", allow = [] }`,
    "renew.ts": `import { decodeAddress, makePaymentTxnWithSuggestedParamsFromObject as payment } from "algosdk";
      export default async ({ client, address, trigger }) => {
        const { amount } = await client.accountInformation(address).do();
        const status = await client.getApplicationByID(999999).do().catch((error) => error.status);
        const suggestedParams = await client.getTransactionParams().do();
        if (trigger.kind === "manual") return { calls: [payment({ sender: address, receiver: address, amount, suggestedParams })] };
        return { calls: [{ to: 7, call: "f()void", args: [amount > 0n, status, decodeAddress(address), Buffer.from("a")] }] };
      };`,
  });
  expect((await ask("renew")).calls).toStrictEqual([
    { to: 7, call: "f()void", args: [true, 404, String(address), Uint8Array.of(97)] },
  ]);
  expect((await ask("renew", { trigger: { kind: "manual" } })).message).toMatch(
    /calls\[0\]: a \w*Transaction is not plain/,
  );
});

test("when no node answers, the error names the cause and hides the node's token", async () => {
  serveHosts({ "down.test": ({ url }) => new Response(`no route to ${url}`, { status: 502 }) });
  const source = "export default async ({ client }) => ({ skip: String(await client.getBlockNumber()) });";
  const { message } = await (await openJob(source, "", ["http://down.test/v2/a1b2c3d4e5f6a7b8"]))();
  expect(message).toMatch(/^jobs\/price.ts.*HTTP 502 no route to \[redacted\]/);
});
